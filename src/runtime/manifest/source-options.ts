import { isByteCount } from "../protocol/limits.js";
import { isSearchName, SEARCH_NAME_RULE } from "../protocol/names.js";
import { listOf, optional, type Reader, refuse, word } from "./shape.js";

/** What an MCP server and an OpenAPI document both take. */
export interface SourceOptions {
  /** The tools to bring in, by the source's own names for them, with `*` as a wildcard. Default: all. */
  include?: string[];
  /** The tools to leave out. */
  exclude?: string[];
  /** Offers `<name>_search` and `<name>_call` in place of the tools. `true` uses the source's name. */
  search?: boolean | string;
  /** In bytes. A longer result is saved to a file, and the model gets its start and the path. */
  maxResult?: number;
}

const search: Reader<boolean | string> = (value, place) =>
  typeof value === "boolean" || isSearchName(value)
    ? value
    : refuse(place, `true, false or ${SEARCH_NAME_RULE}`, value);

const bytes: Reader<number> = (value, place) =>
  isByteCount(value) ? value : refuse(place, "a number of bytes, such as 32000", value);

export const sourceOptions = {
  include: optional(listOf(word)),
  exclude: optional(listOf(word)),
  search: optional(search),
  maxResult: optional(bytes),
};
