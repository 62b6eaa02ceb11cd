import { TOOL_NAME_LENGTH, withSuffix, withValidCharacters } from "../../core/protocol/names.js";
import type { Operation } from "./operations.js";

/**
 * `<api>_<operationId>` for each operation, with a suffix where that is too long or is taken. An id that is valid as it
 * is goes before one that only becomes the same name.
 */
export function toolNamesOf(api: string, operations: Operation[], search: string | undefined): string[] {
  const taken = new Set(search ? [`${search}_search`, `${search}_call`] : []);
  const exact = new Set(operations.map(({ id }) => `${api}_${id}`));
  return operations.map(({ id, method, path }) => {
    const name = withValidCharacters(`${api}_${id}`);
    const isFree = !taken.has(name) && (name === `${api}_${id}` || !exact.has(name));
    if (!isFree || name.length > TOOL_NAME_LENGTH) return withSuffix(name, [api, method, path]);
    taken.add(name);
    return name;
  });
}
