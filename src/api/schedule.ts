import type { Cron } from "croner";
import { SetupError } from "../core/protocol/errors.js";
import { fields, isFunction, optional, refuse, word } from "../core/protocol/shape.js";
import { lazyRequire } from "../core/util/lazy-require.js";
import { describeThrown } from "../core/util/thrown.js";
import { currentExtension } from "./ambient.js";

/**
 * Runs a function at the times that a cron pattern gives, while the extension serves a host. Call it at the top of a
 * module. The name keeps the last run, so one that was missed while the extension was down runs once. Two runs never
 * overlap. `signal` aborts at a stop or after an hour, and `timeZone` is the machine's by default.
 * @example
 * schedule("briefing", "0 8 * * *", () => agent.wake("Give me today's briefing."), { timeZone: "Europe/Lisbon" });
 */
export function schedule(
  name: string,
  cron: string,
  run: (context: { signal: AbortSignal }) => unknown,
  options: { timeZone?: string } = {},
): void {
  const { schedules, callbackUrl } = currentExtension();
  const place = `schedule ${JSON.stringify(word(name, "the name of a schedule"))}`;
  if (!isFunction(run)) refuse(`${place}: what it runs`, "a function", run);
  if (callbackUrl)
    throw new SetupError(`${place} was made after the extension had started. Make it at the top of a module.`);
  const { timeZone } = fields<typeof options>({ timeZone: optional(zone) })(options, `${place}: options`);
  const pattern = patternOf(word(cron, `${place}: its pattern`), timeZone, place);
  const nextAfter = (time: number): number | undefined => pattern.nextRun(new Date(time))?.getTime();
  if (nextAfter(Date.now()) === undefined)
    throw new SetupError(`${place}: "${cron}" names no time that is still to come.`);
  if (schedules.has(name)) throw new SetupError(`two schedules are named ${JSON.stringify(name)}. Rename one.`);
  schedules.set(name, { name, cron, timeZone, nextAfter, run });
}

function zone(value: unknown, place: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: word(value, place) }).resolvedOptions().timeZone;
  } catch {
    return refuse(place, 'the name of a time zone, such as "Europe/Lisbon"', value);
  }
}

function patternOf(cron: string, timezone: string | undefined, place: string): Cron {
  try {
    const pattern = new (lazyRequire<typeof import("croner")>("croner").Cron)(cron, { timezone });
    if (pattern.getOnce()) throw new Error("it is a single time");
    return pattern;
  } catch (error) {
    throw new SetupError(`${place} needs a cron pattern such as "0 8 * * mon-fri": ${describeThrown(error)}`);
  }
}
