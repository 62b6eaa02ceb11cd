import semver from "semver";
import validatePackageName from "validate-npm-package-name";
import { SDK_NAME } from "../../core/environment/own-package.js";
import type { PackageJson } from "../../core/environment/package-json.js";
import { SetupError } from "../../core/protocol/errors.js";
import { extensionNameOf, extensionNameProblem } from "../../core/protocol/names.js";
import type { Manifest } from "../../start/manifest/manifest.js";

/** Throws unless both npm and the host take the package's name and version. */
export function requireNameAndVersion({ packageJson: { name = "", version } }: Manifest): void {
  const problem = packageNameProblem(name);
  if (problem) throw new SetupError(`${problem} Change "name" in package.json.`);
  if (!semver.valid(version)) throw new SetupError(`the package.json of ${name} needs a "version", such as "0.1.0".`);
}

/** What an extension's settings and data belong to: its package, or the server or API that was imported. */
export function ownerOfState({ imported, name }: PackageJson): string | undefined {
  return typeof imported === "string" ? imported : name;
}

export function packageNameProblem(name: string): string | undefined {
  const { errors = [], warnings = [] } = validatePackageName(name);
  const [reason] = [...errors, ...warnings];
  if (reason) return `npm refuses the name ${JSON.stringify(name)}: ${reason}.`;
  if (name === SDK_NAME) return `a project cannot be named ${SDK_NAME}, since it depends on that package.`;
  return extensionNameProblem(extensionNameOf(name));
}
