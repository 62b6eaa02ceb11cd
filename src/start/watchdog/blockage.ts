import { BLOCKING_MS } from "../../core/protocol/limits.js";
import type { Timed } from "./pulse.js";

/**
 * One stretch for which the main thread has given no pulse. Several calls may run one after another in it, so each is
 * charged only for the moments at which it was seen running.
 */
export class Blockage {
  milliseconds = 0;
  readonly #charged = new Map<number, number>();
  readonly #least: number;

  /** No blockage shorter than `least` milliseconds passes a limit. */
  constructor(least: number) {
    this.#least = least;
  }

  /** Gives the time limit that has now been passed, if any. */
  add(milliseconds: number, own: Timed, root: Timed): number | undefined {
    this.milliseconds += milliseconds;
    const limitOf = ({ id, timeLimit }: Timed): number => (id ? timeLimit : Math.max(BLOCKING_MS, own.timeLimit));
    let passed: number | undefined;
    for (const call of own.id === root.id ? [own] : [own, root]) {
      const charged = (this.#charged.get(call.id) ?? 0) + milliseconds;
      this.#charged.set(call.id, charged);
      if (charged >= Math.max(limitOf(call), this.#least)) passed ??= limitOf(call);
    }
    return passed;
  }
}
