import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import parseSpec from "npm-package-arg";
import { findPackage, type PackageJson, readPackageJson } from "../../core/environment/package-json.js";
import { SetupError } from "../../core/protocol/errors.js";

/** The kinds of dependency that an install gets. For a name under several, the last counts. */
export const PRODUCTION_KINDS = ["peerDependencies", "dependencies", "optionalDependencies"];

/** pnpm, Yarn and Bun write these, and npm cannot read them. */
export const WORKSPACE_SPEC = /^(workspace|catalog):/;

/** A tarball's path, which npm takes with no `./` or `file:` before it. */
export const TARBALL_PATH = /^[^:]*\.(tgz|tar\.gz)$/;

export function productionDependencies(packageJson: PackageJson): Record<string, string> {
  return Object.assign({}, ...PRODUCTION_KINDS.map((kind) => packageJson[kind]));
}

/** The path in a dependency on a local folder or tarball. */
export function localPathOf(spec: string): string | undefined {
  const path = /^(?:file:|link:|(?=\.{1,2}(?:\/|$)|~?\/))(.+)$/s.exec(spec)?.[1];
  return path?.replace(/^\/\/(?=\/)/, "").replace(/^~(?=\/)/, homedir);
}

/** Where npm gets a spec from. What it cannot read is left for it to refuse, as a name. */
export function kindOf(spec: string): "git" | "remote" | "local" | "registry" {
  if (localPathOf(spec)) return "local";
  try {
    const { type } = parseSpec(spec);
    return type === "git" || type === "remote" ? type : "registry";
  } catch {
    return "registry";
  }
}

/** What npm calls the dependency that the project's own package manager has installed for such a spec. */
export function specForNpm(name: string, spec: string, project: string | undefined): string {
  const installed = project && findPackage(project, name);
  if (!installed) {
    const fix = spec.startsWith("workspace:") ? 'a published version or a "file:" path' : "a version";
    throw new SetupError(
      `the dependency ${name} is "${spec}", which npm cannot read. Change that to ${fix}, or install from the project's folder once its dependencies are installed.`,
    );
  }
  if (spec.startsWith("workspace:")) return `file:${realpathSync(installed)}`;
  const { name: realName, version } = readPackageJson(installed) ?? {};
  return realName === name ? `${version}` : `npm:${realName}@${version}`;
}
