import { Readable, type Writable } from "node:stream";
import type { ResolvedTool } from "../catalog/resolve.js";
import { Client } from "../client/client.js";
import type { Invocation } from "./call.js";
import type { Cancellation } from "./cancellation.js";
import type { Caller, Streams, ToolContext } from "./types.js";

/** Every member is made when it is first read, so a tool pays only for what it uses. */
export class Context implements ToolContext {
  readonly caller: Caller;
  readonly #tool: ResolvedTool;
  readonly #invocation: Invocation;
  readonly #cancellation: Cancellation;

  constructor(tool: ResolvedTool, invocation: Invocation, cancellation: Cancellation) {
    this.caller = invocation.caller;
    this.#tool = tool;
    this.#invocation = invocation;
    this.#cancellation = cancellation;
  }

  get signal(): AbortSignal {
    return this.#cancellation.signal;
  }

  get client(): Client {
    return Client.fromEnv();
  }

  get stdin(): Readable {
    this.#invocation.stdin ??= Readable.from([], { objectMode: false });
    return this.#declared("stdin") as Readable;
  }

  get stdout(): Writable {
    return this.#declared("stdout") as Writable;
  }

  get stderr(): Writable {
    return this.#declared("stderr") as Writable;
  }

  #declared(stream: keyof Streams): unknown {
    if (this.#tool.options.streams?.[stream]) return this.#invocation[stream];
    throw new Error(
      `${this.#tool.name} uses context.${stream}. Declare it: tool({ streams: { ${stream}: true }, … }).`,
    );
  }
}
