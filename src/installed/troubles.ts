import type { Part } from "../core/extension/events.js";
import { HEALTHY_MS } from "../core/util/backoff.js";

/** One failure of a provider or a schedule may be a passing one, and a channel also warns of small things. */
const FAILURES: Partial<Record<Part, number>> = { provider: 3, schedule: 2, channel: 5 };
const RECOVERIES = 3;
/** These try again by themselves and need not say that they work again, so a silence this long shows it. */
const SILENCE_MS: Partial<Record<Part, number>> = { server: 3 * 60_000, channel: 3 * 60_000 };

/** A part of a running extension that has failed. */
export interface Trouble {
  part: Part;
  name: string;
  /** Of the latest failure. */
  time: string;
  reason: string;
  /** Those since it last worked. */
  failures: number;
  /** How often a server has come back, each time for less than a minute. */
  recoveries: number;
  /** When it is over unless it fails again, in milliseconds since 1970. */
  until?: number;
}

/** The troubles after a part has failed or, with no `reason`, has worked. It is the same list if nothing has changed. */
export function withOutcome(troubles: Trouble[], part: Part, name: string, reason: string | undefined): Trouble[] {
  const earlier = troubles.find((one) => one.part === part && one.name === name && !isOver(one));
  if (!earlier && reason === undefined) return troubles;
  const others = troubles.filter((one) => one !== earlier && !isOver(one));
  const { failures = 0, recoveries = 0 } = earlier ?? {};
  if (reason !== undefined) {
    const silence = SILENCE_MS[part];
    const [time, until] = [new Date().toISOString(), silence && Date.now() + silence];
    return [...others, { part, name, time, reason, failures: failures + 1, recoveries, until }];
  }
  // A server may start well each time, and die soon after.
  if (!earlier || part !== "server") return others;
  return [...others, { ...earlier, failures: 0, recoveries: recoveries + 1, until: Date.now() + HEALTHY_MS }];
}

export function isLasting(trouble: Trouble): boolean {
  return !isOver(trouble) && (trouble.failures >= (FAILURES[trouble.part] ?? 1) || trouble.recoveries >= RECOVERIES);
}

function isOver({ until = Infinity }: Trouble): boolean {
  return Date.now() > until;
}
