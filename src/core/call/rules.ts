import type { ToolAccess, ToolNames, Verdict } from "../extension/events.js";
import type { PermissionRules } from "../extension/extension.js";
import type { OwnerRule } from "../extension/owner-rules.js";
import { matchesAny } from "../protocol/names.js";
import type { Permission, ToolOptions } from "./types.js";

export const STRONGEST_FIRST = ["deny", "ask", "allow"] as const;
/** `undefined`, no rule, is stricter than `allow`: something else may still ask. */
export const STRICTEST_FIRST = ["deny", "ask", undefined, "allow"] as const;

/** What the manifest's permission rules say about a tool, before any call. */
export interface ToolRules {
  /** One entry for each place that lists the tool. */
  names: ToolNames[];
  mode: NonNullable<PermissionRules["mode"]>;
  rule: Permission | undefined;
  /** The author's verdict on every call, when neither the arguments nor the tool's code can change it. */
  always: Permission | undefined;
  /** Its API or MCP server says that it destroys, and no rule of the author's shows that anybody has read that. */
  isUnvetted: boolean;
}

/**
 * Whether a rule is about a tool. `ask` and `deny` take every name that a person could mean. `allow` takes only those
 * that no other tool has, since a wrong guess there would open a tool up.
 */
export function isAbout(list: Permission, pattern: string, { name, search, source, offers }: ToolNames): boolean {
  // A pattern such as "shop_*" is meant for the tools behind a search, and each of those is judged in its own name.
  if (offers && !pattern.endsWith("_search")) return false;
  const names = [name, search && `${search}_${name}`, source && `${source.name}_${source.tool}`];
  if (list !== "allow") {
    // A pattern such as "shop_c*" is meant for some of the tools behind `shop_call`, and not for them all.
    names.push(source?.tool, search && pattern.endsWith("_call") ? `${search}_call` : undefined);
  }
  return names.some((one) => one !== undefined && matchesAny([pattern], one));
}

export function rulesFor(rules: PermissionRules, names: ToolNames, options: ToolOptions): ToolRules {
  const { readOnly, permission, destructive } = options;
  const mode = rules.mode ?? "open";
  const rule = STRONGEST_FIRST.find((list) => rules[list]?.some((pattern) => isAbout(list, pattern, names)));
  const isOpen = typeof permission === "function" || typeof readOnly === "function";
  const mildest = mildestVerdict({ mode, rule }, options).permission;
  const isUnvetted = names.source !== undefined && destructive === true && !readOnly && !rule && mode === "open";
  return { names: [names], mode, rule, always: mildest === "deny" || !isOpen ? mildest : undefined, isUnvetted };
}

type AuthorsRules = Pick<ToolRules, "mode" | "rule">;

export function decide({ mode, rule }: AuthorsRules, own: Permission | undefined, readOnly: boolean): Verdict {
  const permission = STRONGEST_FIRST.find((opinion) => opinion === rule || opinion === own);
  if (mode === "read-only" && !readOnly && permission !== "deny") return { permission: "deny", cause: "mode" };
  if (permission) return { permission, cause: permission === rule ? "list" : "tool" };
  return mode === "ask" && !readOnly ? { permission: "ask", cause: "mode" } : { permission: "allow" };
}

function mildestVerdict(rules: AuthorsRules, { permission, readOnly }: ToolOptions): Verdict {
  return decide(rules, typeof permission === "function" ? "allow" : permission, Boolean(readOnly));
}

export const UNVETTED: Verdict = { permission: "ask", cause: "destructive" };

export function accessOf(rules: ToolRules, options: ToolOptions): ToolAccess {
  const names = rules.names[0] as ToolNames;
  const mildest = rules.isUnvetted ? UNVETTED : mildestVerdict(rules, options);
  if (rules.always) return { ...names, ...mildest };
  const own = typeof options.permission === "function" ? "deny" : options.permission;
  const atWorst = decide(rules, own, options.readOnly === true).permission;
  return { ...names, ...mildest, ...(atWorst !== mildest.permission && { atWorst }) };
}

/** The owner has the last word on all but what the author denies. */
export function withOwner(authors: Verdict, rule: OwnerRule | undefined): Verdict {
  return rule && authors.permission !== "deny" ? { permission: rule.permission, cause: "owner" } : authors;
}

/** A search asks about each of its tools at every query. */
const remembered = new WeakMap<ToolNames[], { rules: readonly OwnerRule[]; rule: OwnerRule | undefined }>();

/** The owner's rule that decides on a tool. One that is listed in several places takes the strictest. */
export function ownersRuleFor(rules: readonly OwnerRule[], names: ToolNames[]): OwnerRule | undefined {
  if (rules.length === 0) return undefined;
  const earlier = remembered.get(names);
  if (earlier?.rules === rules) return earlier.rule;
  const rule = strictestOf(names.map((one) => narrowestFor(rules, one)));
  remembered.set(names, { rules, rule });
  return rule;
}

/** A narrower rule is an exception to a wider one. Of two that overlap in any other way, the stricter holds. */
function narrowestFor(rules: readonly OwnerRule[], names: ToolNames): OwnerRule | undefined {
  const about = rules.filter(({ permission, pattern }) => isAbout(permission, pattern, names));
  const reachOf = ({ pattern }: OwnerRule): string =>
    names.search && pattern === `${names.search}_call` ? `${names.search}_*` : pattern;
  const covers = (wide: OwnerRule, narrow: OwnerRule): boolean => matchesAny([reachOf(wide)], reachOf(narrow));
  return (
    about.findLast((rule) => !reachOf(rule).includes("*")) ??
    strictestOf(about.filter((rule) => !about.some((other) => covers(rule, other) && !covers(other, rule))))
  );
}

function strictestOf(rules: (OwnerRule | undefined)[]): OwnerRule | undefined {
  const rank = (rule: OwnerRule | undefined): number => STRICTEST_FIRST.indexOf(rule?.permission);
  return rules.reduce((strictest, rule) => (rank(rule) <= rank(strictest) ? rule : strictest), rules[0]);
}

/** Whether every call of a tool would be denied, so that a model is not offered it. */
export function isDenied({ always, names }: ToolRules, owners: readonly OwnerRule[]): boolean {
  return always === "deny" || ownersRuleFor(owners, names)?.permission === "deny";
}
