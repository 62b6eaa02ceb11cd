import { startRun } from "../core/call/tool-run.js";
import type { CallOptions, ToolSurface } from "../core/call/types.js";
import { Catalog, type ToolsetOptions } from "../core/catalog/catalog.js";
import { CATALOG } from "../core/catalog/collect.js";
import { type AnyFunction, DEFINITION } from "../core/catalog/definition.js";
import type { ListedTool } from "../core/catalog/resolve.js";
import { byName, isSearchName, SEARCH_NAME_RULE } from "../core/protocol/names.js";
import { byteCount, isFunction, milliseconds, option, optionsOf } from "../core/protocol/shape.js";
import { currentExtension } from "./ambient.js";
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

const readOptions = optionsOf({
  middleware: option("a list of functions", (value) => Array.isArray(value) && value.every(isFunction)),
  approve: option("a function", isFunction),
  approveTimeout: milliseconds,
  search: option(SEARCH_NAME_RULE, isSearchName),
  maxResult: byteCount,
});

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
  readOptions(options, "toolset()");
  const catalog = new Catalog(currentExtension(), options);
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
