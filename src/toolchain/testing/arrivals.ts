import { type Awaitable, type Deferred, deferred, settlesWithin } from "../../core/util/waiting.js";

/** Hands out what arrives, each once and in order, whether it is asked before or after it comes. */
export class Arrivals<Item> {
  readonly #arrivals: Deferred<Item>[] = [];
  #added = 0;
  #awaited = 0;

  add(item: Awaitable<Item>): void {
    void Promise.resolve(item).then(this.#arrival(this.#added++).resolve);
  }

  /** `undefined` when it has not come in time, which leaves it for the next call. */
  async next(timeout: number): Promise<Item | undefined> {
    const { promise } = this.#arrival(this.#awaited++);
    if (await settlesWithin(promise, timeout)) return promise;
    this.#awaited--;
    return undefined;
  }

  #arrival(index: number): Deferred<Item> {
    this.#arrivals[index] ??= deferred();
    return this.#arrivals[index];
  }
}
