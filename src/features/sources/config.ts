import type { Definition } from "../../core/catalog/definition.js";
import {
  isSearchName,
  matchesAny,
  SEARCH_NAME_LENGTH,
  SEARCH_NAME_RULE,
  withValidCharacters,
} from "../../core/protocol/names.js";
import { byteCount, listOf, option, optional, word } from "../../core/protocol/shape.js";

/** The options that an MCP server and an OpenAPI document have in common. */
export interface SourceOptions {
  /** The tools to bring in, by the source's own names for them, with `*` as a wildcard. Default: all. */
  include?: string[];
  /** The tools to leave out, named as in `include`. */
  exclude?: string[];
  /**
   * Hides the tools from the model, and offers `<search>_search` and `<search>_call` to find and call them. `true` uses
   * the name of the server or API.
   */
  search?: boolean | string;
  /**
   * The most bytes of a result that the model gets. A longer one is saved to a file, and the model gets its start and
   * the file's path.
   */
  maxResult?: number;
}

export const sourceOptions = {
  include: optional(listOf(word)),
  exclude: optional(listOf(word)),
  search: option<boolean | string>(
    `true, false or ${SEARCH_NAME_RULE}`,
    (value) => typeof value === "boolean",
    isSearchName,
  ),
  maxResult: byteCount,
};

/** Whether a tool that the source calls `name` is brought in. */
export function isIncluded({ include = ["*"], exclude }: SourceOptions, name: string): boolean {
  return matchesAny(include, name) && !matchesAny(exclude, name);
}

/** What a tool of a source takes from its options. `label` is how a message names the source. */
export function fromSource(
  name: string,
  label: string,
  tool: string,
  { search, maxResult }: SourceOptions,
): Pick<Definition, "source" | "search" | "maxResult"> {
  return { source: { name, label, tool }, search: searchNameOf(name, search), maxResult };
}

export function searchNameOf(source: string, search: SourceOptions["search"]): string | undefined {
  return search === true ? withValidCharacters(source).slice(0, SEARCH_NAME_LENGTH) : search || undefined;
}
