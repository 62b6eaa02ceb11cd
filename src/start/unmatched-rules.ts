import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isAbout, STRONGEST_FIRST } from "../core/call/rules.js";
import type { Catalog } from "../core/catalog/catalog.js";
import { SCRIPT } from "../core/environment/source-files.js";
import { LISTED_FUNCTION } from "../core/extension/signatures.js";
import { didYouMean, editDistance } from "../core/util/nearest.js";
import type { PreparedModules } from "./modules/prepare.js";

/** How code adds tools while it runs: by a tool set's `add`, or by the `reload` of `mcp()`. */
const ADDS_TOOLS = /\.(add|reload)\s*\(/;

/** The author's rules that match no tool. One `isUseless` if it is an `ask` or a `deny` that never will. */
export function unmatchedRules(catalog: Catalog, modules: PreparedModules): { problem: string; isUseless: boolean }[] {
  const rules = catalog.extension.manifest.permissions;
  if (!rules) return [];
  const { tools, isWhole } = catalog.known();
  const names = tools.map(({ name }) => name);
  return STRONGEST_FIRST.flatMap((list) =>
    (rules[list] ?? []).flatMap((pattern) => {
      if (tools.some((tool) => isAbout(list, pattern, tool))) return [];
      const problem = `the rule ${JSON.stringify(pattern)} in golem.permissions.${list} matches no tool.${suggestPattern(pattern, names)}`;
      const isSlip = (name: string): boolean =>
        name.startsWith(`${pattern}_`) || editDistance(name.toLowerCase(), pattern.toLowerCase()) <= 1;
      const isUseless =
        list !== "allow" && isWhole && (names.some(isSlip) || !(catalog.canGrow && mayAddTools(modules)));
      return { problem, isUseless };
    }),
  );
}

/** ` Did you mean "x"?` for a pattern that matches none of the names, or nothing. */
export function suggestPattern(pattern: string, names: string[]): string {
  const isGroup = names.some((name) => name.startsWith(`${pattern}_`));
  return isGroup ? ` Did you mean "${pattern}_*"?` : didYouMean(pattern, names);
}

function mayAddTools({ packages }: PreparedModules): boolean {
  const scripts = [...packages.values()].flatMap(({ folder }) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" }).flatMap((file) =>
      SCRIPT.test(file) ? join(folder, file) : [],
    ),
  );
  return scripts.some((file) => ADDS_TOOLS.test(readFileSync(file, "utf8").replace(LISTED_FUNCTION, "")));
}
