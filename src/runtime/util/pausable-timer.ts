import { setTimeLimit } from "./time-limit.js";

/** A time limit that does not run while anything has paused it, and starts afresh afterwards. */
export class PausableTimer {
  readonly #milliseconds: number;
  readonly #onExpiry: () => void;
  #timer: NodeJS.Timeout | undefined;
  #pauses = 0;

  constructor(milliseconds: number, onExpiry: () => void) {
    this.#milliseconds = milliseconds;
    this.#onExpiry = onExpiry;
    this.#timer = setTimeLimit(onExpiry, milliseconds);
  }

  /** A pause that is never resumed stops it for good. */
  pause(): void {
    this.#pauses++;
    clearTimeout(this.#timer);
  }

  async pauseDuring<Value>(work: () => Promise<Value>): Promise<Value> {
    this.pause();
    try {
      return await work();
    } finally {
      if (--this.#pauses === 0) this.#timer = setTimeLimit(this.#onExpiry, this.#milliseconds);
    }
  }
}
