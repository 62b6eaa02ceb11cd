import { jsonBytes } from "../../protocol/json.js";
import { RESULT_BYTES } from "../../protocol/limits.js";
import type { ToolDef } from "../../protocol/wire.js";
import { counted, shorten } from "../../util/text.js";
import { definitionOf, descriptionOf, type ListedTool } from "../resolve.js";
import { type Group, groupsOf, keyOf } from "./groups.js";
import { ToolIndex } from "./tool-index.js";

const MATCHES = 5;
/** For the contents, and for a group. */
const LISTING_BYTES = 16_000;
/** The names on one page of a listing, which leave room for what goes with them. */
const PAGE_BYTES = 13_500;
const PAGE = /^(.*?)\bpage (\d+)\W*$/i;
const QUERY_LENGTH = 2000;
const BRIEF_LENGTH = 200;
const TOO_LONG = { type: "object", description: "Too long to show here. Search for this tool's name to see them." };

interface Match extends ToolDef {
  /** On the first match, when the query names a group that has more tools than the matches show. */
  group?: { name: string; tools: string[]; more?: string };
}

/** The contents, or the matches. */
export type Answer = string | Match[];

/** What a `_search` tool answers. */
export class Finder {
  readonly #search: string;
  readonly #index: ToolIndex;

  constructor(search: string) {
    this.#search = search;
    this.#index = new ToolIndex(search);
  }

  answer(given: string, tools: ListedTool[]): Answer {
    const query = given.trim().slice(0, QUERY_LENGTH);
    const groups = groupsOf(this.#search, tools);
    const named = tools.filter(({ name }) => name === query || name === `${this.#search}_${query}`);
    named.sort((a, b) => a.name.length - b.name.length);
    const listing = (name: string, page: number): Answer | undefined => {
      const key = keyOf(name);
      if (!key) return contentsOf([...groups.values()])[page - 1];
      const group = groups.get(key);
      return group && this.#groupPage(group, page, named, tools);
    };
    const [, name = "", page] = PAGE.exec(query) ?? [];
    // A query such as "page 1" may as well be about a wiki.
    const answer = (Number(page) > 1 ? listing(name, Number(page)) : undefined) ?? listing(query, 1);
    if (answer) return answer;
    const best = bestOf(named, this.#index.rank(query, tools));
    return describe(best, RESULT_BYTES, best.slice(0, 1));
  }

  /** A group's name is an ordinary word too, so the answer is still a list of the best matches. */
  #groupPage({ name, tools }: Group, page: number, named: ListedTool[], all: ListedTool[]): Match[] | undefined {
    const pages = pagesOf(tools, (tool) => tool.name);
    const members = new Set(pages[page - 1]);
    if (members.size === 0) return undefined;
    const ranked = [...this.#index.rank(name, all), ...members];
    const best = bestOf(named, ranked.filter((tool) => members.has(tool)).slice(0, 1), ranked);
    if (tools.every((tool) => best.includes(tool))) return describe(best, RESULT_BYTES, best.slice(0, 1));
    const more = page < pages.length ? { more: `Search for "${name} page ${page + 1}".` } : {};
    const group = { name, tools: [...members].map((tool) => tool.name), ...more };
    const matches = describe(best, LISTING_BYTES - jsonBytes({ group }), named);
    return matches.map((match, index) => (index === 0 ? { ...match, group } : match));
  }
}

function bestOf(...lists: ListedTool[][]): ListedTool[] {
  return [...new Set(lists.flat())].slice(0, MATCHES);
}

/** Those that do not fit go without their parameters, except the `wanted`: a search for a name must give that tool. */
function describe(tools: ListedTool[], bytes: number, wanted: ListedTool[]): ToolDef[] {
  let matches: ToolDef[] = tools.map((tool) => ({
    name: tool.name,
    description: shorten(descriptionOf(tool), BRIEF_LENGTH),
    parameters: TOO_LONG,
  }));
  while (matches.length > 1 && jsonBytes(matches) > bytes) matches.pop();
  for (const [index, tool] of tools.slice(0, matches.length).entries()) {
    const fuller = matches.with(index, definitionOf(tool));
    if (wanted.includes(tool) || jsonBytes(fuller) <= bytes) matches = fuller;
  }
  return matches;
}

/** One page with every tool's name if that fits, and otherwise the pages of the groups' names. */
function contentsOf(groups: Group[]): string[] {
  if (groups.length === 0) return ["There are no tools at present."];
  const lines = groups.map(({ name, tools }) => `${name}: ${tools.map((tool) => tool.name).join(", ")}`);
  const whole = ["Every tool, by group. Search for a tool's name to see its parameters.", ...lines].join("\n");
  if (Buffer.byteLength(whole) <= LISTING_BYTES) return [whole];
  const lineOf = ({ name, tools }: Group): string => `${name}: ${counted(tools.length, "tool")}`;
  return pagesOf(groups, lineOf).map((page, index, { length }) => {
    const more = index + 1 < length ? [`For more groups, search for "page ${index + 2}".`] : [];
    return ["The groups. Search for a group's name to see its tools.", ...page.map(lineOf), ...more].join("\n");
  });
}

function pagesOf<Item>(items: Item[], textOf: (item: Item) => string): Item[][] {
  const pages: Item[][] = [];
  let room = 0;
  for (const item of items) {
    const bytes = jsonBytes(textOf(item)) + 1;
    if (bytes > room) {
      pages.push([]);
      room = PAGE_BYTES;
    }
    pages.at(-1)?.push(item);
    room -= bytes;
  }
  return pages;
}
