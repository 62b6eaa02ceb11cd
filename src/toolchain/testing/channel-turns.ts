import { type Deferred, deferred, settlesWithin } from "../../core/util/waiting.js";
import type { Turn, TurnRecord } from "../embedded-host/turn.js";

/** Hands out the turns that channels post, each once and in order, whether it is asked before or after they come. */
export class ChannelTurns {
  readonly #arrivals: Deferred<TurnRecord>[] = [];
  #posted = 0;
  #awaited = 0;

  add(turn: Turn): void {
    void turn.ended.then(this.#arrival(this.#posted++).resolve);
  }

  /** `undefined` when it has not ended in time, which leaves it for the next call. */
  async next(timeout: number): Promise<TurnRecord | undefined> {
    const { promise } = this.#arrival(this.#awaited++);
    if (await settlesWithin(promise, timeout)) return promise;
    this.#awaited--;
    return undefined;
  }

  #arrival(index: number): Deferred<TurnRecord> {
    this.#arrivals[index] ??= deferred();
    return this.#arrivals[index];
  }
}
