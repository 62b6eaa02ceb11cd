import { readdirSync } from "node:fs";
import { join } from "node:path";
import { SDK_ROOT } from "../../../core/environment/own-package.js";
import { readPackageJson } from "../../../core/environment/package-json.js";
import { UsageError } from "../../../core/protocol/errors.js";
import { didYouMean } from "../../../core/util/nearest.js";

export const TEMPLATES = join(SDK_ROOT, "templates");
export const DEFAULT_TEMPLATE = "tools";

/** Every folder of `templates` that is a package, with the default first. */
export function listTemplates(): { name: string; description?: string }[] {
  const names = new Set([DEFAULT_TEMPLATE, ...readdirSync(TEMPLATES).sort()]);
  return [...names].flatMap((name) => {
    const packageJson = readPackageJson(join(TEMPLATES, name));
    return packageJson ? [{ name, description: packageJson.description }] : [];
  });
}

export function packageNameOf(template: string): string {
  return readPackageJson(join(TEMPLATES, template))?.name as string;
}

export function requireTemplate(given: string): string {
  const names = listTemplates().map(({ name }) => name);
  if (names.includes(given)) return given;
  throw new UsageError(
    `there is no template "${given}".${didYouMean(given, names)} The templates are ${names.join(", ")}.`,
  );
}
