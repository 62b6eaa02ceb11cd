import { realpathSync } from "node:fs";
import { findPackage, readPackageJson } from "../../runtime/manifest/package-json.js";
import { SetupError } from "../../runtime/protocol/errors.js";

/** pnpm, Yarn and Bun write these, and npm cannot read them. */
export const WORKSPACE_SPEC = /^(workspace|catalog):/;

/** What npm calls the dependency that the project's own package manager has installed for such a spec. */
export function specForNpm(name: string, spec: string, project: string | undefined): string {
  const installed = project && findPackage(project, name);
  if (!installed) throw unreadableSpec(name, spec);
  if (spec.startsWith("workspace:")) return `file:${realpathSync(installed)}`;
  const { name: realName, version } = readPackageJson(installed) ?? {};
  return realName === name ? `${version}` : `npm:${realName}@${version}`;
}

export function unreadableSpec(name: string, spec: string, dependent?: string): SetupError {
  const fix = spec.startsWith("workspace:") ? 'a published version or a "file:" path' : "a version";
  const subject = dependent ? `${dependent} depends on ${name} as` : `its dependency ${name} is`;
  const otherFix = dependent ? "" : ", or install from the project's folder once its dependencies are installed";
  return new SetupError(`${subject} "${spec}", which npm cannot read. Change that to ${fix}${otherFix}.`);
}
