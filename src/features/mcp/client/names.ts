import { toolNameProblem, withSuffix } from "../../../core/protocol/names.js";

/**
 * `<server>_<tool>`, made valid for model APIs. Where that loses anything, a hash of the real names is added, so the
 * result is distinct and does not depend on which other tools there are.
 */
export function importedName(server: string, tool: string): string {
  const name = `${server}_${tool}`;
  if (!toolNameProblem(name)) return name;
  return withSuffix(name.replace(/[^\w-]+/g, "_").replace(/^(?=[\d-])/, "_"), [server, tool]);
}
