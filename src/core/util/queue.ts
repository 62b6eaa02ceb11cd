import type { Awaitable } from "./waiting.js";

/** Runs tasks in order under one key, and side by side under different keys. A failure does not stop later tasks. */
export class Queue {
  readonly #last = new Map<string, Promise<unknown>>();

  run<Value>(task: () => Awaitable<Value>, key = ""): Promise<Value> {
    const result = Promise.resolve(this.#last.get(key)).then(task);
    const ended: Promise<unknown> = result
      .catch(() => {})
      .finally(() => this.#last.get(key) === ended && this.#last.delete(key));
    this.#last.set(key, ended);
    return result;
  }

  isBusy(key: string): boolean {
    return this.#last.has(key);
  }

  /** Resolves when no task is left. */
  async idle(): Promise<void> {
    while (this.#last.size > 0) await Promise.all(this.#last.values());
  }
}
