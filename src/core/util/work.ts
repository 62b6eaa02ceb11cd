import type { Deferred } from "./waiting.js";
import { deferred } from "./waiting.js";

/** Work in progress that somebody may wait for the end of, such as calls or requests. */
export class Work<Item> {
  readonly #running = new Set<Item>();
  #idle: Deferred<void> | undefined;

  get isIdle(): boolean {
    return this.#running.size === 0;
  }

  /** Returns the way to say that the item has ended, which may be used more than once. */
  add(item: Item): () => void {
    this.#running.add(item);
    return () => {
      this.#running.delete(item);
      if (!this.isIdle) return;
      this.#idle?.resolve();
      this.#idle = undefined;
    };
  }

  list(): Item[] {
    return [...this.#running];
  }

  async idle(): Promise<void> {
    if (this.isIdle) return;
    this.#idle ??= deferred();
    await this.#idle.promise;
  }
}
