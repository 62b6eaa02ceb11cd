import type { Caller } from "../protocol/caller.js";
import type { Cancellation } from "./cancellation.js";
import type { Arguments, ToolCall } from "./types.js";

/** A call as middleware, permissions and approvers see it. Its signal is made only when it is read. */
export class CallView implements ToolCall {
  readonly name: string;
  args: Arguments;
  meta: ToolCall["meta"];
  readonly caller: Caller;
  readonly #cancellation: Cancellation;

  constructor(
    call: { name: string; caller: Caller; cancellation: Cancellation },
    attempt: Pick<ToolCall, "args" | "meta">,
  ) {
    this.name = call.name;
    this.args = attempt.args;
    this.meta = attempt.meta;
    this.caller = call.caller;
    this.#cancellation = call.cancellation;
    // `{ ...call }` copies only an object's own members.
    Object.defineProperty(this, "signal", OWN_SIGNAL);
  }

  get signal(): AbortSignal {
    return this.#cancellation.signal;
  }
}

const OWN_SIGNAL = { ...Object.getOwnPropertyDescriptor(CallView.prototype, "signal"), enumerable: true };
