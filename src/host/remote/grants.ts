import { findUp } from "../../core/environment/package-json.js";
import { runningExtension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { matchesAny } from "../../core/protocol/names.js";
import { readPartialManifest } from "../../start/manifest/manifest.js";

/** A script that `golem` did not start goes by the package that it runs in. */
export function identity(): { name: string; uses?: string[] } {
  const { name, uses } = runningExtension;
  return name === undefined ? readPartialManifest(findUp(process.cwd(), "package.json") ?? ".") : { name, uses };
}

export function requireGrant(tool: string, uses: string[] | undefined): void {
  if (matchesAny(uses, tool)) return;
  const fix = `Add ${JSON.stringify(tool)} to "golem.uses" in package.json.`;
  throw new ToolError(`calling ${tool} was denied: this extension has no grant for it. ${fix}`, { kind: "denied" });
}
