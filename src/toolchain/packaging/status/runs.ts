import type { Part } from "../../../core/extension/events.js";
import { HEALTHY_MS } from "../../../core/util/backoff.js";
import { CRASH_LOOP_FAILURES, describeFailure, KILLED, type Run } from "../../../installed/run-record.js";
import { isLasting, type Trouble } from "../../../installed/troubles.js";
import type { Problem } from "./extension-status.js";

// What the record of an extension's latest run shows to be wrong.

/** A start that takes longer than this is stuck, or slow enough to be worth knowing of. */
const STUCK_START_MS = 30_000;

/** Whether the latest failure still stands. A run that has got further, or has lasted a minute, is the end of it. */
export function isFailing(run: Run, isLive: boolean): boolean {
  if (run.failuresInARow === 0) return false;
  if (run.hasEnded || !run.capabilities) return true;
  const isHealthy = isLive && ageOf(run) > HEALTHY_MS;
  return run.failuresInARow >= CRASH_LOOP_FAILURES && Boolean(run.lastFailure?.hadRegistered) && !isHealthy;
}

/** A process that was killed has recorded nothing, so only its next start counts that failure. */
export function describeKill(name: string, run: Run): Problem {
  const failure = { time: run.startedAt, reason: KILLED, hadRegistered: run.capabilities !== undefined };
  return describeFailure(name, failure, run.failuresInARow + 1);
}

export function findStuckStart(name: string, run: Run): Problem[] {
  if (run.capabilities || ageOf(run) < STUCK_START_MS) return [];
  return [
    {
      problem: `${name} has run since ${run.startedAt} and has not registered, so Golem cannot use it.`,
      fix: `A start hook may be waiting, or Golem may be out of its reach. See which: golem logs ${name}`,
    },
  ];
}

export function findTroubles(name: string, { troubles = [] }: Run): Problem[] {
  return troubles.filter(isLasting).map((trouble) => {
    const [what, fix] = wordsFor(name, trouble);
    return { problem: `${what}: ${trouble.reason}`, fix: `${fix} To read more: golem logs ${name}` };
  });
}

function wordsFor(extension: string, { part, name, failures, time }: Trouble): [what: string, fix: string] {
  const config = `\`golem config ${extension}\``;
  const inARow = `in a row, the last at ${time}`;
  const words: Partial<Record<Part, [string, string]>> = {
    provider: [
      `The provider of ${extension} has failed ${failures} ${name} requests ${inARow}`,
      `Check its key and address with ${config}, and the model's name in Golem's settings.`,
    ],
    server: [
      `An MCP server of ${extension} ${failures > 0 ? "is not running, so its tools cannot be used" : "keeps stopping"}`,
      `Check that its program or address can be reached from Golem, and its settings with ${config}. To change its arguments, install it again with --force.`,
    ],
    size: [`${extension} lacks some of its tools`, "Change that in its package.json, and install it again."],
    registration: [
      `${extension} could not give Golem ${name}`,
      "If another extension has the same tool or provider, uninstall one of them. If not, restart `golem serve`.",
    ],
    channel: [
      `The channel ${name} of ${extension} keeps failing`,
      `Check the network, that no other program uses the same bot, and its settings with ${config}.`,
    ],
    users: [`Nobody can chat through ${extension}`, `Put that id in its list of users with ${config}.`],
    schedule: [
      `The schedule ${name} of ${extension} has failed ${failures} times ${inARow}`,
      `Check its settings with ${config}.`,
    ],
  };
  // The extension may be of a later release, which knows of more parts.
  return words[part] ?? [`The ${part} ${name} of ${extension} fails`, `Check its settings with ${config}.`];
}

function ageOf({ startedAt }: Run): number {
  return Date.now() - Date.parse(startedAt);
}
