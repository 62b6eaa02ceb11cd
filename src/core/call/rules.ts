import type { PermissionRules } from "../extension/extension.js";
import { matchesAny } from "../protocol/names.js";
import type { Permission, ToolOptions } from "./types.js";

export const STRONGEST_FIRST = ["deny", "ask", "allow"] as const;

/** What the manifest's permission rules say about a tool, before any call. */
export interface ToolRules {
  mode: NonNullable<PermissionRules["mode"]>;
  rule: Permission | undefined;
  /** The verdict on every call, when neither the arguments nor the tool's code can change it. */
  always: Permission | undefined;
}

/** All that an author may know a tool by. */
export interface ToolNames {
  name: string;
  /** The name of the search that it is behind. */
  search?: string;
  /** The name of its MCP server or API, and what that calls the tool. */
  source?: { name: string; tool: string };
}

/**
 * Whether a rule is about a tool. `ask` and `deny` take every name that the author could mean. `allow` takes only those
 * that no other tool has, since a wrong guess there would open a tool up.
 */
export function isAbout(list: Permission, pattern: string, { name, search, source }: ToolNames): boolean {
  const names = [name, search && `${search}_${name}`, source && `${source.name}_${source.tool}`];
  if (list !== "allow") {
    // A pattern such as "shop_c*" is meant for some of the tools behind `shop_call`, and not for them all.
    names.push(source?.tool, search && pattern.endsWith("_call") ? `${search}_call` : undefined);
  }
  return names.some((one) => one !== undefined && matchesAny([pattern], one));
}

export function rulesFor(rules: PermissionRules, names: ToolNames, { readOnly, permission }: ToolOptions): ToolRules {
  const mode = rules.mode ?? "open";
  const rule = STRONGEST_FIRST.find((list) => rules[list]?.some((pattern) => isAbout(list, pattern, names)));
  const isOpen = typeof permission === "function" || typeof readOnly === "function";
  const mildest = decide({ mode, rule }, typeof permission === "function" ? "allow" : permission, Boolean(readOnly));
  return { mode, rule, always: mildest === "deny" || !isOpen ? mildest : undefined };
}

export function decide(
  { mode, rule }: Omit<ToolRules, "always">,
  own: Permission | undefined,
  readOnly: boolean,
): Permission {
  if (mode === "read-only" && !readOnly) return "deny";
  const strongest = STRONGEST_FIRST.find((opinion) => opinion === rule || opinion === own);
  return strongest ?? (mode === "ask" && !readOnly ? "ask" : "allow");
}
