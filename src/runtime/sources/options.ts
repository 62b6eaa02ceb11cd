import type { Definition } from "../catalog/definition.js";
import type { SourceOptions } from "../manifest/source-options.js";
import { matchesAny, SEARCH_NAME_LENGTH, withValidCharacters } from "../protocol/names.js";

/** Whether a tool that the source calls `name` is brought in. */
export function isIncluded({ include = ["*"], exclude }: SourceOptions, name: string): boolean {
  return matchesAny(include, name) && !matchesAny(exclude, name);
}

/** What each tool of a source takes from its options. `label` is how a message names the source. */
export function fromSource(
  name: string,
  label: string,
  { search, maxResult }: SourceOptions,
): Pick<Definition, "source" | "search" | "maxResult"> {
  const ownName = withValidCharacters(name).slice(0, SEARCH_NAME_LENGTH);
  return { source: { name, label }, search: search === true ? ownName : search || undefined, maxResult };
}
