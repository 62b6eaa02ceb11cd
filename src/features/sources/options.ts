import type { Definition } from "../../core/catalog/definition.js";
import { matchesAny, SEARCH_NAME_LENGTH, withValidCharacters } from "../../core/protocol/names.js";
import type { SourceOptions } from "./config.js";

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
