import type { ToolError } from "../protocol/errors.js";
import { type Deferred, deferred } from "../util/waiting.js";

interface Cancellable {
  cancel(reason: ToolError): void;
}

/** The calls that a stop has to wait for. A tool that goes on after its caller was answered still counts. */
export class RunningCalls {
  readonly #running = new Set<Cancellable>();
  #idle: Deferred<void> | undefined;

  add(call: Cancellable): void {
    this.#running.add(call);
  }

  delete(call: Cancellable): void {
    this.#running.delete(call);
    if (this.#running.size > 0) return;
    this.#idle?.resolve();
    this.#idle = undefined;
  }

  cancelAll(reason: ToolError): void {
    for (const call of this.#running) call.cancel(reason);
  }

  /** Resolves when none is running. */
  async idle(): Promise<void> {
    if (this.#running.size === 0) return;
    this.#idle ??= deferred();
    await this.#idle.promise;
  }
}
