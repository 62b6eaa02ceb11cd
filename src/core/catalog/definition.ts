import { STRONGEST_FIRST } from "../call/rules.js";
import type { ToolLookup } from "../call/tool.js";
import type { CallHandler } from "../call/tool-run.js";
import type { Permission, ToolContext, ToolOptions } from "../call/types.js";
import type { Extension } from "../extension/extension.js";
import type { Signature } from "../extension/signatures.js";
import { SetupError } from "../protocol/errors.js";
import { isObject } from "../protocol/json.js";
import { byteCount, isFunction, milliseconds, option, optionsOf } from "../protocol/shape.js";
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
  /** The heading under which its source lists it, such as an operation's tag. */
  group?: string;
  /** What its source says of itself: what the service is, and how to use its tools. */
  service?: { summary?: string; instructions?: string };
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
    readonly isImplicit: boolean;
    has(name: string, definition?: Definition): boolean;
    handler(name: string): CallHandler;
  };
  name: string;
}

export const DEFINITION = Symbol.for("golem-agent-sdk.definition");

const isFlag = (value: unknown): boolean => typeof value === "boolean";
const isString = (value: unknown): boolean => typeof value === "string";
const flag = option("a boolean", isFlag);
const text = option("a string", isString);
const flagOrFunction = option("a boolean or a function", isFlag, isFunction);
const hook = option("a function", isFunction);

const readOptions = optionsOf({
  name: text,
  description: option("a string or a function", isString, isFunction),
  input: option("a schema", isObject, isFunction),
  errors: option(
    "a list of classes from declareError",
    (value) => Array.isArray(value) && value.every((one) => one?.errorName),
  ),
  readOnly: flagOrFunction,
  title: text,
  destructive: flag,
  idempotent: flag,
  background: flag,
  openWorld: flag,
  maxResult: byteCount,
  concurrencySafe: flagOrFunction,
  enabled: flagOrFunction,
  timeout: milliseconds,
  validate: hook,
  backfill: hook,
  permission: option('"allow", "ask", "deny" or a function', isFunction, (value) =>
    STRONGEST_FIRST.includes(value as Permission),
  ),
  format: hook,
  streams: option(
    '{ stdin?: "required" | "optional", stdout?: boolean, stderr?: boolean }',
    (value) =>
      isObject(value) &&
      !unknownKeyProblem(value, ["stdin", "stdout", "stderr"]) &&
      [undefined, true, false, "required", "optional"].includes(value.stdin as string),
  ),
  run: hook,
});

/** JavaScript authors get no type errors, and a misspelt `permission` would silently guard nothing. */
export function define(
  { signatures }: Extension,
  options: ToolOptions & { input?: unknown; run: AnyFunction },
): Definition {
  const signature = isFunction(options?.run) ? signatures.of(options.run) : undefined;
  const name = options?.name ?? signature?.name;
  const place = `${signature ? `${signature.at}: ` : ""}${name ? `tool "${name}"` : "tool()"}`;
  if (!isFunction(options?.run)) throw new SetupError(`${place}: \`run\` must be a function.`);
  readOptions(options, place);
  return defineFunction(options.run, options, options);
}

/** `holder` is the object that the function is a method of. */
export function defineFunction(run: AnyFunction, options: ToolOptions, holder?: object): Definition {
  return { ...options, run, invoke: (parameters) => Reflect.apply(run, holder, parameters) };
}
