import type { PermissionRules } from "../manifest/manifest.js";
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

/** A tool behind a `search` is run through that search's `_call`, so a rule that names that guards it too. */
export function rulesFor(
  rules: PermissionRules,
  name: string,
  { readOnly, permission }: ToolOptions,
  search?: string,
): ToolRules {
  const mode = rules.mode ?? "open";
  const rule = STRONGEST_FIRST.find(
    (opinion) =>
      matchesAny(rules[opinion], name) || (search && opinion !== "allow" && rules[opinion]?.includes(`${search}_call`)),
  );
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

export function unmatchedRules(rules: PermissionRules, names: string[]): string[] {
  return STRONGEST_FIRST.flatMap((list) =>
    (rules[list] ?? [])
      .filter((pattern) => !names.some((name) => matchesAny([pattern], name)))
      .map((pattern) => `the rule ${JSON.stringify(pattern)} in golem.permissions.${list} matches no tool.`),
  );
}
