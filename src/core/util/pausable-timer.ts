import { setTimeLimit } from "./time-limit.js";

/** A time limit that does not run while anything has paused it, and starts afresh afterwards. */
export class PausableTimer {
  readonly #timer: NodeJS.Timeout;
  #pauses = 0;

  constructor(milliseconds: number, onExpiry: () => void) {
    this.#timer = setTimeLimit(() => this.#pauses === 0 && onExpiry(), milliseconds);
  }

  readonly stop = (): void => {
    this.#pauses = Number.POSITIVE_INFINITY;
    clearTimeout(this.#timer);
  };

  pauseDuring<Value>(work: () => Promise<Value>): Promise<Value> {
    const resume = (): void => void (--this.#pauses === 0 && this.#timer.refresh());
    this.#pauses++;
    try {
      const working = work();
      working.then(resume, resume);
      return working;
    } catch (error) {
      resume();
      throw error;
    }
  }
}
