import { startRun } from "../core/call/tool-run.js";
import type { CallOptions, ToolSurface } from "../core/call/types.js";
import { Catalog, type ToolsetOptions } from "../core/catalog/catalog.js";
import { CATALOG } from "../core/catalog/collect.js";
import { type AnyFunction, DEFINITION } from "../core/catalog/definition.js";
import type { ListedTool } from "../core/catalog/resolve.js";
import { SetupError } from "../core/protocol/errors.js";
import { isByteCount, LONGEST_TIMER_MS } from "../core/protocol/limits.js";
import { byName, isSearchName, SEARCH_NAME_RULE } from "../core/protocol/names.js";
import { unknownKeyProblem } from "../core/util/nearest.js";
import type { Introspected } from "./introspected.js";

/** TypeScript has no type for "a class instance", so this is any object except an array, a promise or a remote tool. */
type Instance = object & { flatMap?: never; then?: never } & ({ call?: never } | { start?: never } | { on?: never });

/**
 * Anything that can be listed as tools: a function, a `tool()`, an `mcp()`, an `openapi()`, a class instance, or an
 * array or object of them. In an object, each key is a tool's name, and a nested object is a group: `{ stock: { show }
 * }` gives `stock_show`.
 */
export type Tools =
  | Introspected<unknown[], unknown>
  | { readonly "~tool": true }
  | readonly Tools[]
  | { readonly [name: string]: Tools }
  | Instance;

/** Tools that share middleware, an approver and a lock. The set can change while the extension runs. */
export interface Toolset {
  /**
   * Adds tools, and resolves once the host knows of them. If the host refuses the change, this rejects and the set
   * stays as it was.
   * @example
   * export const tools = toolset();
   * await tools.add({ double: (count: number) => count * 2 });
   */
  add(tools: Tools): Promise<void>;
  /**
   * Removes a tool or a group. Give its name, or the function or `tool()` itself. It resolves or rejects as `add` does.
   * @example
   * export const tools = toolset({ start: () => "Started.", stop: () => "Stopped." });
   * await tools.remove("start");
   */
  remove(tool: string | AnyFunction | { readonly "~tool": true }): Promise<void>;
  /**
   * Gives the names of the tools that the model sees, sorted.
   * @example
   * toolset({ stock: { count: () => 7 } }).names(); // ["stock_count"]
   */
  names(): string[];
  /**
   * Describes every tool that can be called, sorted by name. That includes the tools that `search` hides from the
   * model.
   * @example
   * const set = toolset({ double: (count: number) => count * 2 });
   * for (const { name, input } of set.surface()) console.log(name, input);
   */
  surface(): ToolSurface[];
  /**
   * Calls a tool by its name, through the set's middleware and permissions. It rejects with a `ToolError`.
   * @example
   * const set = toolset({ double: (count: number) => count * 2 });
   * await set.call<number>("double", { count: 4 }); // 8
   */
  call<Result = unknown>(name: string, args?: object, options?: CallOptions): Promise<Result>;
}

/**
 * Makes a set of tools that share middleware, approval and limits. The set can change while the extension runs.
 * @example
 * const logCalls: Middleware = (call, next) => {
 *   log.info(`calling ${call.name}`);
 *   return next();
 * };
 *
 * export const tools = toolset({ double: (count: number) => count * 2 }, { middleware: [logCalls] });
 */
export function toolset(tools: Tools = [], options: ToolsetOptions = {}): Toolset {
  const problem = optionsProblem(options);
  if (problem) throw new SetupError(`toolset(): ${problem}`);
  const catalog = new Catalog(options);
  catalog.canGrow = true;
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

function isMeant({ path, options }: ListedTool, which: unknown): boolean {
  if (typeof which === "string") return path.some((_, index) => which === path.slice(0, index + 1).join("_"));
  return which === options.run || Object(which)[DEFINITION] === options;
}

/**
 * This is not `async`, because that would make a new promise, whose rejection would be unhandled if the caller does not
 * await the change.
 */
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
