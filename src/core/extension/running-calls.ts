import type { ToolError } from "../protocol/errors.js";
import { Roster } from "../util/roster.js";
import { type Deferred, deferred } from "../util/waiting.js";

interface Cancellable {
  cancel(reason: ToolError): void;
}

/** The calls that a stop has to wait for. A tool that goes on after its caller was answered still counts. */
export class RunningCalls {
  readonly #running = new Roster<Cancellable>();
  #idle: Deferred<void> | undefined;

  /** Returns the way to say that it has ended. */
  add(call: Cancellable): () => void {
    const remove = this.#running.add(call);
    return () => {
      remove();
      if (!this.#running.isEmpty) return;
      this.#idle?.resolve();
      this.#idle = undefined;
    };
  }

  cancelAll(reason: ToolError): void {
    for (const call of this.#running.list()) call.cancel(reason);
  }

  /** Resolves when none is running. */
  async idle(): Promise<void> {
    if (this.#running.isEmpty) return;
    this.#idle ??= deferred();
    await this.#idle.promise;
  }
}
