import { Readable, type Writable } from "node:stream";
import type { Client } from "../../host/client/client.js";
import { LOG_LINE_LENGTH } from "../protocol/limits.js";
import type { Caller } from "../protocol/wire.js";
import { shorten } from "../util/text.js";
import type { Call } from "./call.js";
import type { Cancellation } from "./cancellation.js";
import type { Streams, ToolContext } from "./types.js";

const STREAMS = ["stdin", "stdout", "stderr"] as const;

/** Every member is made when it is first read, so a tool pays only for what it uses. */
export class Context implements ToolContext {
  readonly caller: Caller;
  readonly #call: Call;
  readonly #cancellation: Cancellation;

  constructor(call: Call, cancellation: Cancellation) {
    this.caller = call.caller;
    this.#call = call;
    this.#cancellation = cancellation;
    // `{ ...context }` copies only an object's own members. A stream that was not declared would throw, and stays out.
    Object.defineProperty(this, "signal", OWN_MEMBERS.signal);
    Object.defineProperty(this, "client", OWN_MEMBERS.client);
    Object.defineProperty(this, "conversation", OWN_MEMBERS.conversation);
    Object.defineProperty(this, "progress", OWN_MEMBERS.progress);
    const { streams } = call.tool.options;
    if (streams) for (const name of STREAMS) if (streams[name]) Object.defineProperty(this, name, OWN_MEMBERS[name]);
  }

  get signal(): AbortSignal {
    return this.#cancellation.signal;
  }

  get client(): Client {
    return this.#call.extension.client;
  }

  get conversation(): ToolContext["conversation"] {
    return async () => (await import("../person/reach.js")).callingConversation(this.#call.extension, this.#call);
  }

  get progress(): ToolContext["progress"] {
    return (done, total, message) => {
      // A count such as 0 / 0 is no reason to fail a call, and JSON cannot carry it.
      if (this.#call.finished || !Number.isFinite(done)) return;
      const { events, secrets } = this.#call.extension;
      this.#call.progress = {
        done,
        total: Number.isFinite(total) ? total : undefined,
        message: message === undefined ? undefined : shorten(secrets.redactData(String(message)), LOG_LINE_LENGTH),
      };
      events.emit("progress", this.#call, this.#call.progress);
    };
  }

  get stdin(): Readable {
    this.#call.stdin ??= Readable.from([], { objectMode: false });
    return this.#declared("stdin") as Readable;
  }

  get stdout(): Writable {
    return this.#declared("stdout") as Writable;
  }

  get stderr(): Writable {
    return this.#declared("stderr") as Writable;
  }

  #declared(stream: keyof Streams): unknown {
    if (this.#call.tool.options.streams?.[stream]) return this.#call[stream];
    throw new Error(
      `${this.#call.name} uses context.${stream}. Declare it: tool({ streams: { ${stream}: true }, … }).`,
    );
  }
}

const OWN_MEMBERS = Object.getOwnPropertyDescriptors(Context.prototype);
for (const descriptor of Object.values(OWN_MEMBERS)) descriptor.enumerable = true;
