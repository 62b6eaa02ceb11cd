import { isSearchName, SEARCH_NAME_RULE } from "../../core/protocol/names.js";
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
