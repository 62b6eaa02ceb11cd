import { ToolError } from "../protocol/errors.js";

type Listener = (reason: ToolError) => void;

/** An `AbortController` costs a third of a whole call on Node 20, so one is made only when a signal is asked for. */
export class Cancellation {
  reason: ToolError | undefined;
  #controller: AbortController | undefined;
  #listeners: Set<Listener> | undefined;

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.reason) this.#controller.abort(this.reason);
    return this.#controller.signal;
  }

  cancel(reason: ToolError): void {
    if (this.reason) return;
    this.reason = reason;
    for (const listener of this.#listeners ?? []) listener(reason);
    this.#controller?.abort(reason);
  }

  /** Calls the listener at once if already cancelled. Returns the way to stop listening. */
  onCancel(listener: Listener): () => void {
    if (this.reason) listener(this.reason);
    this.#listeners ??= new Set();
    this.#listeners.add(listener);
    return () => this.#listeners?.delete(listener);
  }

  /** Cancels when the signal aborts. Returns the way to stop following it. */
  follow(signal: AbortSignal | undefined): () => void {
    if (!signal) return () => {};
    if (signal.aborted) this.cancel(callerCancelled());
    return followerOf(signal).onCancel(() => this.cancel(callerCancelled()));
  }

  /** Settles as the work does, or rejects on cancellation without waiting for it. */
  race<Value>(work: PromiseLike<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      const stopListening = this.onCancel(reject);
      work.then(
        (value) => {
          stopListening();
          resolve(value);
        },
        (error) => {
          stopListening();
          reject(error);
        },
      );
    });
  }
}

export function cancelled(message: string): ToolError {
  return new ToolError(message, { kind: "cancelled" });
}

export function callerCancelled(): ToolError {
  return cancelled("the caller cancelled the call");
}

const followers = new WeakMap<AbortSignal, Cancellation>();

/** Adding a listener to a signal takes longer with each one that it has, so all the calls that share it use one. */
function followerOf(signal: AbortSignal): Cancellation {
  const known = followers.get(signal);
  if (known) return known;
  const follower = new Cancellation();
  signal.addEventListener("abort", () => follower.cancel(callerCancelled()), { once: true });
  followers.set(signal, follower);
  return follower;
}
