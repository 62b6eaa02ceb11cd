import type { Readable, Writable } from "node:stream";
import type { Client } from "../../host/client/client.js";
import type { ToolError } from "../protocol/errors.js";
import type { Caller, JsonSchema } from "../protocol/wire.js";
import type { StdinSource } from "../streams/byte-stream.js";
import type { Awaitable } from "../util/waiting.js";

/** A whole number. To TypeScript it is a `number`, and in a tool's schema it is an `integer`. */
export type Integer = number & { readonly "~integer"?: never };

/**
 * What a tool can know about its call. Give the function a parameter of this type, and the SDK fills it in. The model
 * does not see that parameter.
 * @example
 * async function download(url: URL, { signal }: ToolContext) {
 *   return fetch(url, { signal });
 * }
 * export const tools = [download];
 */
export interface ToolContext {
  /** Aborts when the caller gives up, when the time limit passes, and at shutdown. */
  readonly signal: AbortSignal;
  /** Who made the call, and through which other tools. */
  readonly caller: Caller;
  /** A client for the host's API. */
  readonly client: Client;
  /**
   * Asks the host which conversation made the call. Gives `undefined` when that cannot be known for sure.
   * @example
   * const conversation = await context.conversation(); // { id: "telegram:1001", channel: "telegram" }
   */
  conversation(): Promise<{ id: string; channel: string } | undefined>;
  /**
   * Reports how far the call has come, to MCP clients and the terminal. The model is told only of a task's progress.
   * @example
   * context.progress(3, 10, "copying");
   */
  progress(done: number, total?: number, message?: string): void;
  /** The caller's input. Declare it with `streams.stdin`. It is empty if it is optional and the caller gave none. */
  readonly stdin: Readable;
  /** Output that the caller can read while the tool runs. Declare it with `streams.stdout`. */
  readonly stdout: Writable;
  /** A second output, for diagnostics. Declare it with `streams.stderr`. */
  readonly stderr: Writable;
  /** A marker by which the compiler recognises this type. It has no value at run time. */
  readonly "~context"?: never;
}

export type Arguments = Record<string, unknown>;

/** A call, as middleware, `permission` and `approve` see it. */
export interface ToolCall<Args = Arguments> {
  /** The name of the tool. */
  readonly name: string;
  /** The validated arguments. Middleware may pass others to `next`, and they are validated again. */
  args: Args;
  /** What the tool's `backfill` returned. */
  meta: Record<string, unknown>;
  /** Who made the call, and through which other tools. */
  readonly caller: Caller;
  /** Aborts when the call is cancelled. */
  readonly signal: AbortSignal;
}

/**
 * A function that wraps every call of a tool set. `next` runs the rest of the call, and rejects with a `ToolError` if
 * that fails. It may be called again to retry.
 * @example
 * const retryOnce: Middleware = (call, next) => next(call).catch(() => next(call));
 *
 * export const tools = toolset({ now: () => new Date() }, { middleware: [retryOnce] });
 */
export type Middleware = (call: ToolCall, next: (call?: ToolCall) => Promise<unknown>) => unknown;

/** Whether a call runs, runs only once a person has approved it, or is refused. */
export type Permission = "allow" | "ask" | "deny";
export type Approve = (call: ToolCall) => boolean | Promise<boolean>;
/** The byte streams that a tool uses. It gets them from its `ToolContext`. */
export interface Streams {
  /** Whether the tool reads an input, and whether a caller must give one. `true` means `"required"`. */
  stdin?: "required" | "optional" | boolean;
  /** Whether the tool writes to `context.stdout`. */
  stdout?: boolean;
  /** Whether the tool writes to `context.stderr`. */
  stderr?: boolean;
}

/** The options of `tool()` besides `input` and `run`. */
export interface ToolOptions<Args = Arguments, Result = unknown> {
  /** The name that the model calls it by. Default: its key in an object, or the name of its function or `const`. */
  name?: string;
  /**
   * What the model is told about the tool. Default: its JSDoc. If this is a function, it is called twice a second, and
   * the host is told when the text changes.
   */
  description?: string | (() => string);
  /** The classes from `declareError` that the tool may throw, for generated and discovered clients. */
  errors?: readonly { readonly errorName: string }[];
  /** Whether the call changes nothing. Default: whether the JSDoc has `@readonly`. */
  readOnly?: boolean | ((args: Args) => boolean);
  /** A name for people, which MCP clients and approval prompts show. */
  title?: string;
  /** A hint that a call may delete or overwrite something. It is shown to people, and decides nothing. */
  destructive?: boolean;
  /** A second call with the same arguments changes nothing more, so a task that a kill interrupts is run again, once. */
  idempotent?: boolean;
  /**
   * The model does not wait for a call: it becomes a task at once, and wakes the agent when it ends. Default: whether the
   * JSDoc has `@background`.
   */
  background?: boolean;
  /** A hint that the tool reaches other systems, as a web search does. It decides nothing. */
  openWorld?: boolean;
  /**
   * The most bytes of a result that the model gets. A longer one is saved to a file, and the model gets its start and
   * the file's path.
   */
  maxResult?: number;
  /** Set this to false, and no other call of the tool set runs at the same time as this one. Default: true. */
  concurrencySafe?: boolean | ((args: Args) => boolean);
  /**
   * A disabled tool is hidden from the model and refuses calls. If this is a function, it is called before each call
   * and twice a second.
   */
  enabled?: boolean | (() => boolean);
  /** How long a call may run, in milliseconds. Default: one hour. */
  timeout?: number;
  /** Checks what the schema cannot. Throw to refuse the call. Return new arguments, or nothing to keep them. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that only throws returns void
  validate?: (args: Args) => Awaitable<Args | void>;
  /** Works out facts about a call, which middleware and permissions get as `call.meta`. `run` does not get them. */
  backfill?: (args: Args) => Awaitable<Record<string, unknown> | undefined>;
  /**
   * Allows or denies a call, or asks the user to approve it. A function may give `undefined` to leave that to the rules
   * in the manifest.
   */
  permission?: Permission | ((call: ToolCall<Args>) => Awaitable<Permission | undefined>);
  /** Turns the result into the text that the model gets. Code that calls the tool still gets the value. */
  format?: (result: Result) => Awaitable<string>;
  /** The byte streams that the tool uses. */
  streams?: Streams;
}

/** The options of a call that code makes. */
export interface CallOptions {
  /** Cancels the call. */
  signal?: AbortSignal;
  /** The input of a tool that declares `streams.stdin`: text, bytes, or a stream. */
  stdin?: StdinSource;
}

/** The outcome of a call and of each of its outputs. Each has its own error, so one failure does not hide the rest. */
export interface Collected<Result> {
  result: Result | undefined;
  error: ToolError | undefined;
  stdout: Buffer;
  stdoutError: Error | undefined;
  stderr: Buffer;
  stderrError: Error | undefined;
}

/**
 * A call in progress. Once you use `stdout` or `stderr`, read it to its end or destroy it, or else the tool will wait
 * for you.
 */
export interface ToolRun<Result> {
  /** What the tool writes to `context.stdout`. */
  readonly stdout: Readable;
  /** What the tool writes to `context.stderr`. */
  readonly stderr: Readable;
  /** Waits for the result. An output that you have not used is discarded. */
  wait(): Promise<Result>;
  /**
   * Waits for the result, and reads both outputs. It never rejects: a failure is in `error`.
   * @example
   * const { stdout, error } = await remoteTool("gzip").start({}, { stdin: "hello" }).collect();
   */
  collect(): Promise<Collected<Result>>;
  /** Cancels the call, which aborts the tool's `signal`. */
  cancel(): void;
}

/** The arguments may be left out when none is required. */
type CallParameters<Args> =
  Record<never, never> extends Args ? [args?: Args, options?: CallOptions] : [args: Args, options?: CallOptions];

/** A tool that your code can call, whether it is in this extension or in another. */
export interface Callable<Args = Arguments, Result = unknown> {
  /**
   * Calls the tool and gives its result. It rejects with a `ToolError`.
   * @example
   * const double = tool({ run: ({ count }: { count: number }) => count * 2 });
   * await double.call({ count: 4 }); // 8
   */
  call(...parameters: CallParameters<Args>): Promise<Result>;
  /**
   * Starts a call without waiting for it, so that you can read its streams or cancel it.
   * @example
   * const run = remoteTool("tail").start({ file: "app.log" });
   * run.stdout.pipe(process.stdout);
   * await run.wait();
   */
  start(...parameters: CallParameters<Args>): ToolRun<Result>;
  /**
   * Gives a caller for the tool of another name, with the same types of arguments and result.
   * @example
   * const search = remoteTool<{ query: string }, string[]>("wiki_search");
   * await search.on("mail_search").call({ query: "invoice" });
   */
  on(name: string): Callable<Args, Result>;
}

/** A description of a tool, for code that calls it. */
export interface ToolSurface {
  /** The full name, such as `stock_show`. */
  name: string;
  /** The groups that hold the tool, and then its own name, such as `["stock", "show"]`. */
  path: string[];
  /** What the model is told about the tool. */
  description: string;
  /** The schema of the arguments. */
  input: JsonSchema;
  /** The schema of the result, from the function's return type. It is absent when that type is unknown. */
  output?: JsonSchema;
  /** The errors that the tool declares, each with the schema of its payload. */
  errors: { name: string; payload?: JsonSchema }[];
  /** True only when every call is read-only. */
  readOnly: boolean;
  /** The byte streams that the tool uses. */
  streams?: Streams;
}
