export const HEALTHY_MS = 60_000;

/** By default the host's restart schedule: 1 s, doubling to 30 s, and back to 1 s after a minute of health. */
export class Backoff {
  /** Exits in a row, each after less than a minute. */
  failures = 0;
  readonly #first: number;
  readonly #longest: number;

  constructor({ first = 1000, longest = 30_000 } = {}) {
    this.#first = first;
    this.#longest = longest;
  }

  delayAfter(uptimeMs: number): number {
    if (uptimeMs >= HEALTHY_MS) this.failures = 0;
    return Math.min(this.#first * 2 ** this.failures++, this.#longest);
  }
}
