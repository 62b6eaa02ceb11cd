import type { Target } from "../../call/tool.js";
import type { Extension } from "../../extension/extension.js";
import { parseArguments, withDigits } from "../../protocol/digits.js";
import { ToolError } from "../../protocol/errors.js";
import { isPlainObject } from "../../protocol/json.js";
import { matchesAny } from "../../protocol/names.js";
import type { ToolDef } from "../../protocol/wire.js";
import { OF_API } from "../../schema/walk.js";
import { didYouMean } from "../../util/nearest.js";
import { wordsOf } from "../../util/text.js";
import { defineFunction } from "../definition.js";
import type { ToolsByName } from "../live-set.js";
import { type ListedTool, resolveTool } from "../resolve.js";
import type { ToolIndex } from "./tool-index.js";

const TOPICS = 20;
const NO_TOPIC = /^(.{1,3}|list|create|update|delete|remove|with|from)$/;

const SEARCH_INPUT = {
  type: "object",
  properties: { query: { type: "string", description: "What you want to do, in a few English words." } },
  required: ["query"],
};

const CALL_INPUT = {
  type: "object",
  properties: {
    name: { type: "string" },
    arguments: { type: "object", additionalProperties: true, description: "As the tool's parameters describe them." },
  },
  required: ["name"],
};

type Change = [remove: ListedTool[], add: ListedTool[]];

/** The change, with new `_search` and `_call` tools for each search whose tools it changes. */
export function withSearchTools(
  extension: Extension,
  current: ToolsByName,
  [remove, add]: Change,
  usable: () => ListedTool[],
): Change {
  const searches = new Set([...remove, ...add].flatMap(({ search }) => search ?? []));
  if (searches.size === 0) return [remove, add];
  const leaving = new Set(remove);
  const after = [...current.values(), ...add].filter((tool) => !leaving.has(tool));
  const outdated = after.filter(({ offers }) => offers !== undefined && searches.has(offers));
  const fresh = [...searches].flatMap((name) => {
    const behind = (tools: ListedTool[]): ListedTool[] => tools.filter(({ search }) => search === name);
    const allowed = behind(after).filter(({ rules }) => rules.always !== "deny");
    return allowed.length > 0 ? searchTools(extension, name, allowed, () => behind(usable())) : [];
  });
  return [
    [...remove, ...outdated],
    [...add, ...fresh],
  ];
}

function searchTools(extension: Extension, name: string, all: ListedTool[], usable: () => ListedTool[]): ListedTool[] {
  let index: ToolIndex | undefined;
  async function search({ query }: { query: string }): Promise<ToolDef[]> {
    const { describeHits, ToolIndex } = await import("./tool-index.js");
    index ??= new ToolIndex(name);
    return describeHits(index.find(query, usable()));
  }
  // `targetOf` has taken every call that names one of the tools.
  function refuse(call: { name: string }): never {
    const names = usable().map((tool) => tool.name);
    const hint = didYouMean(call.name, names) || ` Find its name with ${name}_search.`;
    throw new ToolError(`unknown tool: ${call.name.slice(0, 100)}.${hint}`, { kind: "not_found" });
  }
  const searching = resolveTool(extension, {
    ...defineFunction(search, { name: `${name}_search`, readOnly: true }),
    description: `Search the ${all.length} tools of ${name}${topicsOf(name, all)}. Gives the best five, with their parameters. Run one with ${name}_call.`,
    input: SEARCH_INPUT,
  });
  const calling = resolveTool(extension, {
    ...defineFunction(refuse, { name: `${name}_call`, readOnly: all.every(({ hints }) => hints.readOnly) }),
    description: `Run a tool that ${name}_search has found.`,
    input: CALL_INPUT,
  });
  // A pattern such as "api_s*" is meant for the tools behind these two, and each of those is judged in its own name.
  const { deny, ask } = extension.manifest.permissions ?? {};
  const names = (patterns: string[] = []): boolean =>
    matchesAny(
      patterns.filter((pattern) => pattern.endsWith("_search")),
      searching.name,
    );
  const verdict = names(deny) ? "deny" : names(ask) ? "ask" : "allow";
  return [
    { ...searching, offers: name, rules: { ...searching.rules, rule: verdict, always: verdict } },
    { ...calling, offers: name, rules: { ...calling.rules, always: "allow" } },
  ];
}

/** The commonest words of the names, by which a model knows when to search. */
function topicsOf(name: string, tools: ListedTool[]): string {
  const counts = new Map<string, number>();
  for (const word of wordsOf(tools.map((tool) => tool.name).join(" "))) counts.set(word, (counts.get(word) ?? 0) + 1);
  const own = wordsOf(name);
  const topics = [...counts].filter(([word]) => !NO_TOPIC.test(word) && !own.includes(word));
  const commonest = topics.sort((a, b) => b[1] - a[1]).slice(0, TOPICS);
  return commonest.length > 0 ? ` (${commonest.map(([word]) => word).join(", ")})` : "";
}

/** What a call of a `_call` tool stands for. It is `undefined` for any other call, and for one that names no tool. */
export function targetOf(tools: ToolsByName, called: string, input: unknown): Target | undefined {
  const { offers } = tools.get(called) ?? {};
  if (offers === undefined || called !== `${offers}_call`) return undefined;
  const { name, arguments: given, ...beside } = isPlainObject(input) ? input : ({} as Record<string, unknown>);
  const tool = [name, `${offers}_${name}`].map((one) => tools.get(one as string)).find((one) => one?.search === offers);
  if (!tool) return undefined;
  // Models also send the arguments as JSON text, or beside the name.
  const parsed = typeof given === "string" ? (parseArguments(given || "{}") ?? given) : (given ?? {});
  const args = tool.input[OF_API] ? withDigits(parsed) : parsed;
  return { name: tool.name, args: isPlainObject(args) ? { ...beside, ...args } : args };
}
