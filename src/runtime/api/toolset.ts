import { startRun } from "../call/tool-run.js";
import type { CallOptions, ToolSurface } from "../call/types.js";
import { Catalog, type ToolsetOptions } from "../catalog/catalog.js";
import { CATALOG } from "../catalog/collect.js";
import { type AnyFunction, DEFINITION } from "../catalog/definition.js";
import type { ListedTool } from "../catalog/resolve.js";
import { unknownKeyProblem } from "../manifest/nearest.js";
import { SetupError } from "../protocol/errors.js";
import { isByteCount, LONGEST_TIMER_MS } from "../protocol/limits.js";
import { byName, isSearchName, SEARCH_NAME_RULE } from "../protocol/names.js";
import type { Introspected } from "./introspected.js";

/** A type cannot ask for a class instance, so this is any object but a list, a promise and a remote tool. */
type Instance = object & { flatMap?: never; then?: never } & ({ call?: never } | { start?: never } | { on?: never });

/**
 * A function, a `tool()`, an `mcp()`, an `openapi()`, a class instance, or an array or object of them. Keys are names; nested objects are
 * groups.
 */
export type Tools =
  | Introspected<unknown[], unknown>
  | { readonly "~tool": true }
  | readonly Tools[]
  | { readonly [name: string]: Tools }
  | Instance;

/** Tools with one pipeline and one lock, which can change while the extension runs. */
export interface Toolset {
  /** Resolves when the host has the change. If the host refuses it, it rejects and the earlier set stands. */
  add(tools: Tools): Promise<void>;
  /** Removes a tool or a group by name, or the very function or `tool()`. Settles as `add` does. */
  remove(tool: string | AnyFunction | { readonly "~tool": true }): Promise<void>;
  /** The names that the model sees, sorted. */
  names(): string[];
  /** The tools that can be called, sorted by name. Those behind a search are among them. */
  surface(): ToolSurface[];
  call<Result = unknown>(name: string, args?: object, options?: CallOptions): Promise<Result>;
}

/**
 * Groups tools under shared middleware, approval and limits, in a set that can change while the extension runs.
 * @example export const tools = toolset(crm, { search: "crm", maxResult: 32_000 });
 */
export function toolset(tools: Tools = [], options: ToolsetOptions = {}): Toolset {
  const problem = optionsProblem(options);
  if (problem) throw new SetupError(`toolset(): ${problem}`);
  const catalog = new Catalog(options);
  void catalog.add(tools);
  const view: Toolset = {
    add: (more) => rejectInsteadOfThrow(() => catalog.add(more)),
    remove: (which) => {
      const label = typeof which === "string" ? which : "that tool";
      return rejectInsteadOfThrow(() => catalog.remove((tool) => isMeant(tool, which), label));
    },
    names: () =>
      catalog
        .advertised()
        .sort(byName)
        .map(({ name }) => name),
    surface: () => structuredClone(catalog.surface()),
    call: <Result>(name: string, args?: object, callOptions?: CallOptions) =>
      startRun<Result>(catalog.handler(name), args, callOptions).wait(),
  };
  return Object.assign(view, { [CATALOG]: catalog });
}

function isMeant({ name, path, options }: ListedTool, which: unknown): boolean {
  if (typeof which === "string") return which === name || (path.length > 1 && which === path[0]);
  return which === options.run || Object(which)[DEFINITION] === options;
}

/** Not an async function, whose own promise would be an unhandled rejection for a caller who does not wait for the host. */
function rejectInsteadOfThrow(change: () => Promise<void>): Promise<void> {
  try {
    return change();
  } catch (error) {
    return Promise.reject(error);
  }
}

function optionsProblem(options: ToolsetOptions): string | undefined {
  const { middleware = [], approve = () => true, approveTimeout = 1, search, maxResult = 1 } = options;
  if (!Array.isArray(middleware) || middleware.some((one) => typeof one !== "function")) {
    return "`middleware` must be a list of functions.";
  }
  if (typeof approve !== "function") return "`approve` must be a function.";
  if (!(approveTimeout >= 1 && approveTimeout <= LONGEST_TIMER_MS)) {
    return `\`approveTimeout\` must be a number of milliseconds from 1 to ${LONGEST_TIMER_MS}.`;
  }
  if (search !== undefined && !isSearchName(search)) return `\`search\` must be ${SEARCH_NAME_RULE}.`;
  if (!isByteCount(maxResult)) return "`maxResult` must be a number of bytes, such as 32000.";
  return unknownKeyProblem(options, ["middleware", "approve", "approveTimeout", "search", "maxResult"]);
}
