import { createHash } from "node:crypto";
import { TOOL_NAME_LENGTH, toolNameProblem } from "../../protocol/names.js";

const SUFFIX_LENGTH = 8;

/**
 * `<server>_<tool>`, made valid for model APIs. Where that loses anything, a hash of the real names is added, so the
 * result is distinct and does not depend on which other tools there are.
 */
export function importedName(server: string, tool: string): string {
  const name = `${server}_${tool}`;
  if (!toolNameProblem(name)) return name;
  const suffix = createHash("sha256")
    .update(JSON.stringify([server, tool]))
    .digest("hex")
    .slice(0, SUFFIX_LENGTH);
  const valid = name.replace(/[^\w-]+/g, "_").replace(/^(?=[\d-])/, "_");
  return `${valid.slice(0, TOOL_NAME_LENGTH - SUFFIX_LENGTH - 1)}_${suffix}`;
}
