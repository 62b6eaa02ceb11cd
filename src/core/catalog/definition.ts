import type { ToolLookup } from "../call/tool.js";
import type { CallHandler } from "../call/tool-run.js";
import type { ToolContext, ToolOptions } from "../call/types.js";
import { runningExtension } from "../extension/extension.js";
import type { Signature } from "../extension/signatures.js";
import { SetupError } from "../protocol/errors.js";
import { isObject } from "../protocol/json.js";
import { isByteCount, LONGEST_TIMER_MS } from "../protocol/limits.js";
import type { JsonSchema } from "../protocol/wire.js";
import { unknownKeyProblem } from "../util/nearest.js";

export type AnyFunction = (...parameters: never[]) => unknown;

/** The options that limit how many tokens a set's tools cost. A tool's own `maxResult` wins over the set's. */
export interface Budget {
  /** Hides the tools from the model, and offers `<search>_search` and `<search>_call` to find and call them. */
  search?: string;
  /**
   * The most bytes of a result that the model gets. A longer one is saved to a file, and the model gets its start and
   * the file's path.
   */
  maxResult?: number;
}

/** A tool as its author gave it, before it has a place in a tool set. */
export interface Definition extends ToolOptions {
  input?: unknown;
  /** `input` is a JSON Schema of our own making, and needs no copy and no check. */
  isInputUsable?: boolean;
  /** Stands for the function's name, so a key overrides it. */
  defaultName?: string;
  /** The function whose signature describes the tool. */
  run: AnyFunction;
  /** For an instance's method, which other instances share and may type differently. */
  signature?: Signature;
  /** Runs the tool, given what its signature asks for. */
  invoke(parameters: unknown[], context: ToolContext): unknown;
  /** For a tool whose result has a schema but no return type. A function is for one that is costly to get. */
  output?: JsonSchema | (() => JsonSchema | undefined);
  /** The MCP server or the API that it comes from, how a message names that, and what that calls the tool. */
  source?: { name: string; label: string; tool: string };
  /** The name of the search that its source is behind. */
  search?: string;
  /** What holds when neither its source nor its tool set has a setting. */
  defaults?: Budget;
  /** The tool sets that its own `call` goes through. */
  listings?: Listing[];
}

/** A tool's place in a tool set. */
export interface Listing {
  catalog: ToolLookup & {
    readonly id: number;
    readonly isStandIn: boolean;
    has(name: string, definition?: Definition): boolean;
    handler(name: string): CallHandler;
  };
  name: string;
}

export const DEFINITION = Symbol.for("golem-agent-sdk.definition");

const isFunction = (value: unknown): boolean => typeof value === "function";
const isFlag = (value: unknown): boolean => typeof value === "boolean";
const isFlagOrFunction = (value: unknown): boolean => isFlag(value) || isFunction(value);
const isString = (value: unknown): boolean => typeof value === "string";

const OPTIONS: Record<string, [needs: string, accepts: (value: unknown) => boolean]> = {
  name: ["a string", isString],
  description: ["a string or a function", (value) => isString(value) || isFunction(value)],
  input: ["a schema", (value) => isObject(value) || isFunction(value)],
  errors: [
    "a list of classes from declareError",
    (value) => Array.isArray(value) && value.every((one) => one?.errorName),
  ],
  readOnly: ["a boolean or a function", isFlagOrFunction],
  title: ["a string", isString],
  destructive: ["a boolean", isFlag],
  idempotent: ["a boolean", isFlag],
  openWorld: ["a boolean", isFlag],
  maxResult: ["a number of bytes, such as 32000", isByteCount],
  concurrencySafe: ["a boolean or a function", isFlagOrFunction],
  enabled: ["a boolean or a function", isFlagOrFunction],
  timeout: [
    `a number of milliseconds from 1 to ${LONGEST_TIMER_MS}`,
    (value) => typeof value === "number" && value >= 1 && value <= LONGEST_TIMER_MS,
  ],
  validate: ["a function", isFunction],
  backfill: ["a function", isFunction],
  permission: [
    '"allow", "ask", "deny" or a function',
    (value) => isFunction(value) || ["allow", "ask", "deny"].includes(value as string),
  ],
  format: ["a function", isFunction],
  streams: [
    '{ stdin?: "required" | "optional", stdout?: boolean, stderr?: boolean }',
    (value) =>
      isObject(value) &&
      !unknownKeyProblem(value, ["stdin", "stdout", "stderr"]) &&
      [undefined, true, false, "required", "optional"].includes(value.stdin as string),
  ],
  run: ["a function", isFunction],
};

/** JavaScript authors get no type errors, and a misspelt `permission` would silently guard nothing. */
export function define(options: ToolOptions & { input?: unknown; run: AnyFunction }): Definition {
  const problem = isFunction(options?.run) ? optionsProblem(options) : "`run` must be a function.";
  if (!problem) return defineFunction(options.run, options, options);
  const signature = isFunction(options?.run) ? runningExtension.signatures.of(options.run) : undefined;
  const name = options?.name ?? signature?.name;
  throw new SetupError(`${signature ? `${signature.at}: ` : ""}${name ? `tool "${name}"` : "tool()"}: ${problem}`);
}

/** `holder` is the object that the function is a method of. */
export function defineFunction(run: AnyFunction, options: ToolOptions, holder?: object): Definition {
  return { ...options, run, invoke: (parameters) => Reflect.apply(run, holder, parameters) };
}

function optionsProblem(options: object): string | undefined {
  for (const [key, value] of Object.entries(options)) {
    const [needs, accepts] = OPTIONS[key] ?? [];
    if (value !== undefined && accepts?.(value) === false) return `\`${key}\` must be ${needs}.`;
  }
  return unknownKeyProblem(options, Object.keys(OPTIONS));
}
