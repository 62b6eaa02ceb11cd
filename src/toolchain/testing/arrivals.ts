import { now } from "../../core/util/clock.js";
import { type Awaitable, type Deferred, deferred, settlesWithin } from "../../core/util/waiting.js";

/** Hands out what arrives, each once and in order, whether it is asked before or after it comes. */
export class Arrivals<Item> {
  readonly #arrivals: Deferred<Item>[] = [];
  #added = 0;
  #taken = 0;

  add(item: Awaitable<Item>): void {
    void Promise.resolve(item).then(this.#arrival(this.#added++).resolve);
  }

  /** `undefined` when it has not come in time, which leaves it for the next call. */
  async next(timeout: number): Promise<Item | undefined> {
    for (const deadline = now() + timeout; ; ) {
      const index = this.#taken;
      if (!(await settlesWithin(this.#arrival(index).promise, Math.max(deadline - now(), 0)))) return undefined;
      // A call that began to wait earlier may have taken it.
      if (index === this.#taken) return this.#arrival(this.#taken++).promise;
    }
  }

  #arrival(index: number): Deferred<Item> {
    this.#arrivals[index] ??= deferred();
    return this.#arrivals[index];
  }
}
