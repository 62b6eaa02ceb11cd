const FIRST_MS = 1000;
const LONGEST_MS = 30_000;
export const HEALTHY_MS = 60_000;

/** The host's restart schedule: 1 s, doubling to 30 s, and back to 1 s after a minute of health. */
export class Backoff {
  /** Exits in a row, each after less than a minute. */
  failures = 0;

  delayAfter(uptimeMs: number): number {
    if (uptimeMs >= HEALTHY_MS) this.failures = 0;
    return Math.min(FIRST_MS * 2 ** this.failures++, LONGEST_MS);
  }
}
