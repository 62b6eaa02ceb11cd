import { isDenied, rulesFor } from "../../call/rules.js";
import type { Target } from "../../call/tool.js";
import type { Extension } from "../../extension/extension.js";
import { parseWithDigits, withDigits } from "../../protocol/digits.js";
import { ToolError } from "../../protocol/errors.js";
import { isPlainObject, parseJson } from "../../protocol/json.js";
import { KEEPS_DIGITS } from "../../schema/walk.js";
import { didYouMean } from "../../util/nearest.js";
import { shorten } from "../../util/text.js";
import { defineFunction } from "../definition.js";
import type { ToolsByName } from "../live-set.js";
import { type ListedTool, resolveTool } from "../resolve.js";
import type { Answer, Finder } from "./finder.js";
import { groupsOf } from "./groups.js";

/** In characters of the search tool's description, which is in every request. */
const SUMMARY_LENGTH = 200;
const GROUPS_LENGTH = 600;

const SEARCH_INPUT = {
  type: "object",
  properties: { query: { type: "string", description: "What you want to do, in a few English words." } },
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
  let finder: Finder | undefined;
  async function search({ query = "" }: { query?: string }): Promise<Answer> {
    const { Finder } = await import("./finder.js");
    finder ??= new Finder(name);
    return finder.answer(query, usable());
  }
  const canSwitch = all.some(({ options }) => options.enabled !== undefined);
  // `targetOf` has taken every call that names one of the tools.
  function refuse(call: { name: string }): never {
    const names = usable().map((tool) => tool.name);
    const hint = didYouMean(call.name, names) || ` Find its name with ${name}_search.`;
    throw new ToolError(`unknown tool: ${call.name.slice(0, 100)}.${hint}`, { kind: "not_found" });
  }
  // Both tools are asked twice a second, and a search may have thousands behind it.
  let left: { under: unknown; tools: ListedTool[]; description?: string } | undefined;
  function leftByOwner(): NonNullable<typeof left> {
    const under = extension.ownerRules.current();
    if (left?.under !== under) left = { under, tools: all.filter(({ rules }) => !isDenied(rules, under)) };
    return left;
  }
  function description(): string {
    const now = leftByOwner();
    if (canSwitch || !now.description) now.description = describe(extension, name, canSwitch ? usable() : now.tools);
    return now.description;
  }
  const enabled = (): boolean => leftByOwner().tools.length > 0;
  const searching = resolveTool(extension, {
    ...defineFunction(search, { name: `${name}_search`, readOnly: true, enabled, description }),
    input: SEARCH_INPUT,
  });
  const readOnly = all.every(({ hints }) => hints.readOnly);
  const calling = resolveTool(extension, {
    ...defineFunction(refuse, { name: `${name}_call`, readOnly, enabled }),
    description: `Run a tool that ${name}_search has found.`,
    input: CALL_INPUT,
  });
  // The mode is for the tools behind these two.
  const lists = { ...extension.manifest.permissions, mode: undefined };
  return [searching, calling].map((tool) => ({
    ...tool,
    offers: name,
    rules: rulesFor(lists, { name: tool.name, offers: name }, {}),
  }));
}

/** The service and the groups are how a model knows when to search. */
function describe({ secrets }: Extension, name: string, tools: ListedTool[]): string {
  const summaries = [...new Set(tools.map(({ options }) => options.service?.summary))].filter((text) => text);
  const each = Math.max(SUMMARY_LENGTH / summaries.length, 40);
  const about = summaries.map((text = "") => shorten(secrets.redactData(text), each)).join("; ");
  const groups = [...groupsOf(name, tools).values()];
  let room = GROUPS_LENGTH;
  const named = groups.flatMap((group) => {
    room -= group.name.length + 2;
    return room >= 0 ? group.name : [];
  });
  const more = groups.length - named.length;
  return (
    `Search the ${tools.length} tools of ${name}${about && ` (${shorten(about, 2 * SUMMARY_LENGTH)})`}. ` +
    `Gives the best five, with their parameters. Run one with ${name}_call. ` +
    "After a miss, give no query to see the contents, or a group's name to see its tools. " +
    `Groups: ${named.join(", ") || "none"}${more > 0 ? ` and ${more} more` : ""}.`
  );
}

/**
 * What a call stands for, where that is not its name and input as they were parsed: the tool that a `_call` tool names,
 * and the arguments with their digits for a tool that keeps them.
 */
export function targetOf(tools: ToolsByName, called: string, input: unknown): Target | undefined {
  const { offers, input: schema } = tools.get(called) ?? {};
  if (schema?.[KEEPS_DIGITS]) return { name: called, args: withDigits(input) };
  if (offers === undefined || called !== `${offers}_call` || !isPlainObject(input)) return undefined;
  const named = [input.name, `${offers}_${input.name}`].map((one) => tools.get(one as string));
  const tool = named.find((one) => one?.search === offers);
  if (!tool) return undefined;
  const keepsDigits = tool.input[KEEPS_DIGITS];
  const { name, arguments: given, ...beside } = keepsDigits ? (withDigits(input) as typeof input) : input;
  // Models also send the arguments as JSON text, or beside the name.
  const parse = keepsDigits ? parseWithDigits : parseJson;
  const args = typeof given === "string" ? (parse(given || "{}") ?? given) : (given ?? {});
  return { name: tool.name, args: isPlainObject(args) ? { ...beside, ...args } : args };
}
