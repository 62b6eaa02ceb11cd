import { isDeepStrictEqual } from "node:util";
import type { Capabilities } from "../../core/protocol/wire.js";

/** The names of the tools that differ between two registrations. */
function toolChanges(before: Capabilities, after: Capabilities): Record<"added" | "removed" | "changed", string[]> {
  const [old, fresh] = [before, after].map(({ tools = [] }) => new Map(tools.map((tool) => [tool.name, tool]))) as [
    Map<string, unknown>,
    Map<string, unknown>,
  ];
  return {
    added: [...fresh.keys()].filter((name) => !old.has(name)),
    removed: [...old.keys()].filter((name) => !fresh.has(name)),
    changed: [...fresh.keys()].filter((name) => old.has(name) && !isDeepStrictEqual(old.get(name), fresh.get(name))),
  };
}

/** Such as `added a, b; removed c`. Empty when nothing differs. */
export function describeToolChanges(before: Capabilities, after: Capabilities): string {
  return Object.entries(toolChanges(before, after))
    .flatMap(([change, names]) => (names.length > 0 ? [`${change} ${names.join(", ")}`] : []))
    .join("; ");
}
