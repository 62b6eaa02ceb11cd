import { now } from "./clock.js";

const TICK_MS = 50;
const PAUSE_MS = 250;

/** Gives how often a debugger has paused this process so far, to every copy of this package in it. */
const COUNT_PAUSES: unique symbol = Symbol.for("golem-agent-sdk.count-pauses");
const slots = globalThis as { [COUNT_PAUSES]?: () => number };

/**
 * From now on, time limits allow for a debugger. A pause shows as a gap between ticks. Code that blocks for as long
 * counts too, which only makes a limit later.
 */
export function allowForPauses(): void {
  let last = now();
  let pauses = 0;
  slots[COUNT_PAUSES] = (): number => {
    if (now() - last > PAUSE_MS) pauses++;
    last = now();
    return pauses;
  };
  setInterval(slots[COUNT_PAUSES], TICK_MS).unref();
}

/** As `setTimeout`, but a limit during which a debugger paused the process starts afresh. */
export function setTimeLimit(onExpiry: () => void, milliseconds: number): NodeJS.Timeout {
  const count = slots[COUNT_PAUSES];
  if (!count) return setTimeout(onExpiry, milliseconds);
  let seen = count();
  const timer = setTimeout(() => {
    const before = seen;
    seen = count();
    if (seen === before) onExpiry();
    else timer.refresh();
  }, milliseconds);
  return timer;
}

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
