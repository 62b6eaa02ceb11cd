import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isAbout, STRONGEST_FIRST } from "../core/call/rules.js";
import type { Catalog } from "../core/catalog/catalog.js";
import { SCRIPT } from "../core/environment/source-files.js";
import type { PermissionRules } from "../core/extension/extension.js";
import { LISTED_FUNCTION } from "../core/extension/signatures.js";
import { didYouMean, editDistance } from "../core/util/nearest.js";
import type { PreparedModules } from "./modules/prepare.js";

/** How code adds tools while it runs: by a tool set's `add`, or by the `reload` of `mcp()`. */
const ADDS_TOOLS = /\.(add|reload)\s*\(/;

/** Warns of each rule that matches no tool, and reports an `ask` or a `deny` that never will. */
export function reportUnmatchedRules(rules: PermissionRules, catalog: Catalog, modules: PreparedModules): void {
  const { log, events } = catalog.extension;
  const { tools, isWhole } = catalog.known();
  const names = tools.map(({ name }) => name);
  for (const list of STRONGEST_FIRST) {
    for (const pattern of rules[list] ?? []) {
      if (tools.some((tool) => isAbout(list, pattern, tool))) continue;
      const group = names.some((name) => name.startsWith(`${pattern}_`)) && ` Did you mean "${pattern}_*"?`;
      const problem = `the rule ${JSON.stringify(pattern)} in golem.permissions.${list} matches no tool.${group || didYouMean(pattern, names)}`;
      log.warn(problem);
      const isSlip = group || names.some((name) => editDistance(name.toLowerCase(), pattern.toLowerCase()) <= 1);
      if (list !== "allow" && isWhole && (isSlip || !(catalog.canGrow && mayAddTools(modules))))
        events.emit("useless-rule", problem);
    }
  }
}

function mayAddTools({ packages }: PreparedModules): boolean {
  const scripts = [...packages.values()].flatMap(({ folder }) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" }).flatMap((file) =>
      SCRIPT.test(file) ? join(folder, file) : [],
    ),
  );
  return scripts.some((file) => ADDS_TOOLS.test(readFileSync(file, "utf8").replace(LISTED_FUNCTION, "")));
}
