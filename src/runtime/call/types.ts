import type { Readable, Writable } from "node:stream";
import type { Client } from "../client/client.js";
import type { Caller } from "../protocol/caller.js";
import type { ToolError } from "../protocol/errors.js";
import type { JsonSchema } from "../protocol/wire.js";
import type { StdinSource } from "../streams/byte-stream.js";

/** A `number` that the schema calls `integer`. */
export type Integer = number & { readonly "~integer"?: never };

/** A parameter of this type is supplied by the runtime and hidden from the model. */
export interface ToolContext {
  /** Aborts when the caller gives up, when the time limit passes, and at shutdown. */
  readonly signal: AbortSignal;
  readonly caller: Caller;
  /** The host's API. */
  readonly client: Client;
  /**
   * The conversation that made the call, or `undefined` when that cannot be known for sure. It asks the host.
   * @example const conversation = await context.conversation(); // { id: "telegram:1001", channel: "telegram" }
   */
  conversation(): Promise<{ id: string; channel: string } | undefined>;
  /**
   * Says how far the call is, to MCP clients and the terminal. The model is not told.
   * @example context.progress(3, files.length, "copying");
   */
  progress(done: number, total?: number, message?: string): void;
  /** Needs `streams.stdin`. Empty when an optional one was not given. */
  readonly stdin: Readable;
  /** Needs `streams.stdout`. */
  readonly stdout: Writable;
  /** Needs `streams.stderr`. */
  readonly stderr: Writable;
  /** Never set: it is how the compiler knows this type. */
  readonly "~context"?: never;
}

export type Arguments = Record<string, unknown>;

/** A call on its way through the pipeline. */
export interface ToolCall<Args = Arguments> {
  readonly name: string;
  args: Args;
  /** What the tool's `backfill` returned. */
  meta: Record<string, unknown>;
  readonly caller: Caller;
  readonly signal: AbortSignal;
}

/** Wraps every call of a tool set. `next` rejects with a `ToolError`, and may be called again to retry. */
export type Middleware = (call: ToolCall, next: (call?: ToolCall) => Promise<unknown>) => unknown;

export type Permission = "allow" | "ask" | "deny";
export type Approve = (call: ToolCall) => boolean | Promise<boolean>;
export type Awaitable<Value> = Value | Promise<Value>;

export interface Streams {
  /** `true` is `"required"`. */
  stdin?: "required" | "optional" | boolean;
  stdout?: boolean;
  stderr?: boolean;
}

/** The options of `tool()` besides `input` and `run`. */
export interface ToolOptions<Args = Arguments, Result = unknown> {
  /** Default: the tool's key in an object, or its function's name. */
  name?: string;
  /** Default: the JSDoc. A function is asked twice a second, and a change goes to the host. */
  description?: string | (() => string);
  /** Classes from `declareError` that callers can expect. */
  errors?: readonly { readonly errorName: string }[];
  /** Whether the call changes nothing. Default: whether the JSDoc has `@readonly`. */
  readOnly?: boolean | ((args: Args) => boolean);
  /** A name for people, which MCP clients and approval prompts show. */
  title?: string;
  /** A hint that a call may delete or overwrite something. Like the next two, it is only shown, and decides nothing. */
  destructive?: boolean;
  /** A hint that a second call with the same arguments changes nothing more. */
  idempotent?: boolean;
  /** A hint that the tool reaches other systems, as a web search does. */
  openWorld?: boolean;
  /** In bytes. A longer result is saved to a file, and the model gets its start and the path. */
  maxResult?: number;
  /** When false, the call runs alone among its tool set's calls. Default: true. */
  concurrencySafe?: boolean | ((args: Args) => boolean);
  /** A disabled tool is hidden and refuses calls. Asked before each call, and twice a second. */
  enabled?: boolean | (() => boolean);
  /** In milliseconds. Default: 600 s. */
  timeout?: number;
  /** Returns normalised arguments, or nothing to keep them; throws to reject the call. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that only throws returns void
  validate?: (args: Args) => Awaitable<Args | void>;
  /** Facts for middleware and permissions, as `call.meta`. `run` never sees them. */
  backfill?: (args: Args) => Awaitable<Record<string, unknown> | undefined>;
  /** The tool's own say on a call; `undefined` for no opinion. */
  permission?: Permission | ((call: ToolCall<Args>) => Awaitable<Permission | undefined>);
  /** The text for the model. Typed callers still get the value. */
  format?: (result: Result) => Awaitable<string>;
  streams?: Streams;
}

export interface CallOptions {
  signal?: AbortSignal;
  stdin?: StdinSource;
}

// An alias, since an author's declaration file can spell one out, and cannot name an interface that is not exported.
/** Everything that a call gave, so that no failure hides the rest. */
type Collected<Result> = {
  result: Result | undefined;
  error: ToolError | undefined;
  stdout: Buffer;
  stdoutError: Error | undefined;
  stderr: Buffer;
  stderrError: Error | undefined;
};

/** A call in progress. An output that you take must be read or destroyed, or the tool waits for you. */
export interface ToolRun<Result> {
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** The result. Discards any output that was not taken. */
  wait(): Promise<Result>;
  /** Reads both outputs while it waits. Never rejects. */
  collect(): Promise<Collected<Result>>;
  /** Aborts the tool. */
  cancel(): void;
}

/** The arguments may be left out when none is required. */
type CallParameters<Args> =
  Record<never, never> extends Args ? [args?: Args, options?: CallOptions] : [args: Args, options?: CallOptions];

/** A tool that code can call, wherever it runs. Failures are `ToolError`s. */
export interface Callable<Args = Arguments, Result = unknown> {
  call(...parameters: CallParameters<Args>): Promise<Result>;
  start(...parameters: CallParameters<Args>): ToolRun<Result>;
  /** The same shape under another name. */
  on(name: string): Callable<Args, Result>;
}

/** All that a typed caller can know about a tool. */
export interface ToolSurface {
  name: string;
  /** The groups that hold it, then its own name. */
  path: string[];
  description: string;
  input: JsonSchema;
  /** From the return type; absent when that is unknown. */
  output?: JsonSchema;
  errors: { name: string; payload?: JsonSchema }[];
  /** True only when every call is read-only. */
  readOnly: boolean;
  streams?: Streams;
}
