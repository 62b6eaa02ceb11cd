import { ownersRuleFor, withOwner } from "../../../core/call/rules.js";
import type { Permission } from "../../../core/call/types.js";
import type { ToolAccess, Verdict } from "../../../core/extension/events.js";
import type { OwnerRule } from "../../../core/extension/owner-rules.js";
import { byName } from "../../../core/protocol/names.js";
import { counted, printable } from "../../../core/util/text.js";
import { readableRun } from "../../../installed/run-record.js";
import { stateFolderOf } from "../../packaging/install/host-conf.js";
import type { InstalledExtension } from "../../packaging/install/installed.js";
import { flagOf, knownTools, readOwnerRules, readsRules } from "../../packaging/permissions.js";
import type { Problem } from "../../packaging/status/extension-status.js";
import { findUselessRules } from "../../packaging/status/rules.js";
import { describeCost, estimateTokens } from "../../packaging/tokens.js";

/** More tools than this are listed in groups, and not on a line each. */
const ROWS = 40;
const WIDTH = 100;

/** What a model's call of one tool needs. */
export interface ToolNeed {
  name: string;
  /** It `depends` where a function of the arguments decides. It is `null` for a copy that is too old to tell. */
  permission: Permission | "depends" | null;
  cause: NonNullable<Verdict["cause"]> | null;
  why: string;
  /** The search that it is behind. */
  search: string | null;
  /** What it adds to every request to the model. */
  tokens: number;
}

export interface ToolsReport {
  name: string;
  tools: ToolNeed[];
  /** False while there may be more, as when an MCP server has not listed its tools. */
  isWhole: boolean;
  tokens: number;
  /** The owner's rules that are in force, oldest first. */
  rules: OwnerRule[];
  problems: Problem[];
}

const NEEDS = { deny: "denied", ask: "needs approval", depends: "may ask or refuse", allow: "runs freely" };

/** The JSON form of `describeTools`. It starts nothing. */
export function reportTools(extension: InstalledExtension): ToolsReport {
  const { name, release, capabilities } = extension;
  const run = readableRun(stateFolderOf(name));
  const latest = (run?.release === release && run.capabilities) || capabilities;
  const offered = [...(capabilities?.tools ?? []), ...(latest?.tools ?? [])];
  const costs = new Map(offered.map((tool) => [tool.name, estimateTokens(tool)]));
  const known = knownTools(extension, run);
  const isRead = readsRules(extension);
  const rules = isRead ? readableRules(name) : [];
  const unread = { permission: "deny", cause: "owner", why: "your rules cannot be read" } as const;
  const needs = isRead
    ? known.tools.map((tool) => ({
        name: tool.name,
        ...(rules ? needOf(tool, rules, known.tools) : unread),
        search: tool.search ?? null,
      }))
    : (latest?.tools ?? []).map((tool) => ({ name: tool.name, permission: null, cause: null, why: "", search: null }));
  const tools = needs.sort(byName).map((tool) => ({
    ...tool,
    tokens: rules && tool.permission === "deny" ? 0 : (costs.get(tool.name) ?? 0),
  }));
  const tokens = tools.reduce((sum, tool) => sum + tool.tokens, 0);
  const isWhole = isRead ? known.isWhole : latest !== undefined;
  return { name, tools, isWhole, tokens, rules: rules ?? [], problems: findUselessRules(extension, run) };
}

/** `findUselessRules` says why they cannot be read. */
function readableRules(extension: string): OwnerRule[] | undefined {
  try {
    return readOwnerRules(extension);
  } catch {
    return undefined;
  }
}

/** `all` has the tools that are behind it, if it is a search. */
export function needOf(
  tool: ToolAccess,
  rules: OwnerRule[],
  all: ToolAccess[],
): Pick<ToolNeed, "permission" | "cause" | "why"> {
  const isLeft = (other: ToolAccess): boolean =>
    other.search === tool.offers && needOf(other, rules, all).permission !== "deny";
  if (tool.offers && !all.some(isLeft))
    return { permission: "deny", cause: "owner", why: "so is every tool behind it" };
  if (tool.name === `${tool.offers}_call`)
    return { permission: "allow", cause: null, why: "but the tool that it names is judged" };
  const rule = ownersRuleFor(rules, [tool]);
  const { permission, cause = null } = withOwner(tool, rule);
  if (cause === "owner") {
    const mayRefuse = permission !== "deny" && tool.atWorst === "deny";
    const hasApprover = permission !== "deny" && tool.hasApprover && (tool.permission === "ask" || tool.atWorst);
    const notes = [
      `your rule ${flagOf(rule as OwnerRule)}`,
      hasApprover && `${permission === "ask" ? "after" : "in place of"} the extension's own approver`,
      permission === "allow" && tool.cause === "destructive" && "though it is marked as destructive",
      mayRefuse && "but the extension may still deny a call",
    ];
    return { permission, cause, why: notes.filter(Boolean).join(", ") };
  }
  if (permission === "allow" && tool.atWorst)
    return { permission: "depends", cause: "tool", why: "the tool decides by its arguments" };
  const reasons = {
    list: `the author's ${permission} list`,
    tool: "the tool's own permission",
    mode: `the author's ${permission === "deny" ? "read-only" : "ask"} mode`,
    destructive: "its API or server marks it as destructive",
  };
  const approver = permission === "ask" && tool.hasApprover ? "; the extension's own approver answers" : "";
  return { permission, cause, why: cause ? reasons[cause] + approver : "" };
}

/**
 * The tools, their cost, and what each needs, as text that is safe for a terminal. Of a large set it names only some,
 * unless `namesGuarded` asks for all that do not run freely.
 */
export function describeTools(extension: InstalledExtension, { namesGuarded = false } = {}): string {
  const { name, tools, isWhole, tokens, rules } = reportTools(extension);
  const offered = tools.filter(({ search }) => !search);
  const rows = [tools, offered].find(({ length }) => length <= ROWS) ?? [];
  const hidden = tools.length - offered.length;
  const cost = `${name} has ${counted(tools.length, "tool")}: ${describeCost([tokens])} in every request to the model.`;
  const lines = [
    tools.length > 0 ? cost : `${name} has no ${isWhole ? "" : "known "}tools.`,
    hidden > 0 && `Behind a search, and so not sent in each request: ${counted(hidden, "tool")}.`,
    ...tableOf(rows),
    ...groupsOf(
      tools.filter((tool) => !rows.includes(tool)),
      namesGuarded,
    ),
    !isWhole && "It may have more, once it has started and its MCP servers have listed theirs.",
    rules.length > 0 && `Your rules: ${rules.map(flagOf).join(" ")}`,
    tools.length > 0 &&
      (readsRules(extension)
        ? `To change what a tool needs: golem permit ${name} --allow|--ask|--deny <tool>`
        : `It is too old to say which need approval, or to follow \`golem permit\`. Run: golem upgrade ${name}`),
  ];
  return printable(lines.filter(Boolean).join("\n"));
}

function describeNeed({ permission, why }: ToolNeed): string {
  return permission ? `${NEEDS[permission]}${why && ` (${why})`}` : "";
}

function tableOf(tools: ToolNeed[]): string[] {
  const costOf = ({ search, tokens }: ToolNeed): string => (search ? "by search" : counted(tokens, "token"));
  const nameWidth = Math.max(...tools.map(({ name }) => name.length));
  const costWidth = Math.max(...tools.map((tool) => costOf(tool).length));
  return tools.map((tool) =>
    `  ${tool.name.padEnd(nameWidth)}  ${costOf(tool).padStart(costWidth)}  ${describeNeed(tool)}`.trimEnd(),
  );
}

function groupsOf(tools: ToolNeed[], namesGuarded: boolean): string[] {
  const order = Object.keys(NEEDS);
  const sorted = tools.toSorted((a, b) => order.indexOf(a.permission ?? "") - order.indexOf(b.permission ?? ""));
  return [...new Set(sorted.map(describeNeed))].flatMap((need) => {
    const group = sorted.filter((tool) => describeNeed(tool) === need);
    const names = group.map(({ name }) => name);
    const text = namesGuarded && group[0]?.permission !== "allow" ? names.join(", ") : someOf(names);
    const wrapped = text.match(new RegExp(`\\S.{0,${WIDTH - 5}}(?= |$)`, "g")) ?? [];
    return [`  ${counted(group.length, "tool")}${need && `: ${need}`}`, ...wrapped.map((line) => `    ${line}`)];
  });
}

/** The first few of many names. */
export function someOf(names: string[], most = 10): string {
  const more = names.length - most;
  return `${names.slice(0, most).join(", ")}${more > 0 ? ` and ${more.toLocaleString("en")} more` : ""}`;
}
