import { Cancellation } from "../../core/call/cancellation.js";
import { timedOut } from "../../core/call/failures.js";
import { runAs } from "../../core/extension/activity.js";
import { jobOf } from "../../core/extension/call-path.js";
import type { Extension, Schedule } from "../../core/extension/extension.js";
import { acquireLock } from "../../core/extension/process-lock.js";
import { readRecord, writeRecord } from "../../core/extension/state-files.js";
import { TOOL_TIMEOUT_MS } from "../../core/protocol/limits.js";
import { hexHash } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";
import { setTimeLimit } from "../../core/util/time-limit.js";
import { deferred, pause } from "../../core/util/waiting.js";

const FORMAT = 1;
/** A timer does not count the time that a machine sleeps, so the clock is read this often. */
const LOOK_MS = 15_000;

/** What is kept of a schedule, in `schedules/`. */
interface LastRun extends Pick<Schedule, "name" | "cron" | "timeZone"> {
  /** When it last began to run, or else when it was first seen, in milliseconds since 1970. */
  at: number;
  /** It is written before a run, so that a kill cannot repeat one. */
  isRunning?: boolean;
}

/** Runs a schedule whenever it is due, until `stop` aborts. Of several copies of the extension, the first to look does. */
export async function keepSchedule(extension: Extension, schedule: Schedule, stop: AbortSignal): Promise<void> {
  for (let due = 0; !stop.aborted; await pause(Math.min(due - Date.now(), LOOK_MS), stop)) {
    if (Date.now() < due) continue;
    try {
      due = await alone(extension, schedule, stop, (file) => runIfDue(extension, schedule, file));
    } catch (error) {
      if (!stop.aborted) extension.log.error(`schedule ${schedule.name} could not keep its last run`, error);
      due = Date.now() + LOOK_MS;
    }
  }
}

/** Runs a schedule out of its time, as a test does. It rejects as the function does. */
export function runNow(extension: Extension, schedule: Schedule, stop: AbortSignal): Promise<void> {
  return alone(extension, schedule, stop, () => run(extension, schedule));
}

async function alone<Value>(
  { state }: Extension,
  { name }: Schedule,
  signal: AbortSignal,
  work: (file: string) => Promise<Value>,
): Promise<Value> {
  const hash = hexHash(name, 16);
  const unlock = await acquireLock(state.pathIn("locks", [`schedule-${hash}`]), { signal });
  return work(state.pathIn("schedules", [`${hash}.json`])).finally(unlock);
}

/** Gives when it is next due. */
async function runIfDue(extension: Extension, schedule: Schedule, file: string): Promise<number> {
  const { log } = extension;
  const { name, cron, timeZone, nextAfter } = schedule;
  const save = (at: number, isRunning?: boolean): void =>
    writeRecord(file, FORMAT, { name, cron, timeZone, at, isRunning } satisfies LastRun, { flush: true });
  const last = readRecord<LastRun>(file, FORMAT);
  if (last?.isRunning)
    log.warn(
      `schedule ${name} was interrupted in its run of ${new Date(last.at).toISOString()}, which is not repeated.`,
    );
  // Under another pattern nothing was missed, and a last run in the future is from a clock that was wrong.
  const isSame = last?.cron === cron && last.timeZone === timeZone && last.at <= Date.now();
  let at = isSame ? last.at : Date.now();
  if ((nextAfter(at) ?? Infinity) <= Date.now()) {
    save(Date.now(), true);
    const failure = await run(extension, schedule).then(
      () => undefined,
      (error) => {
        log.error(`schedule ${name} failed`, error);
        return describeThrown(error);
      },
    );
    extension.events.emit("health", "schedule", name, failure);
    // A time that came during the run is left out, or a slow function would run without a break.
    at = Date.now();
  }
  if (at !== last?.at || last.isRunning) save(at);
  return nextAfter(at) ?? Infinity;
}

/** A run counts as a call does: an upgrade waits for it, and a stop or its time limit aborts its signal. */
async function run(extension: Extension, { name, cron, run: work }: Schedule): Promise<void> {
  const label = `schedule ${name}`;
  const cancellation = new Cancellation();
  const noteEnd = extension.calls.add(cancellation);
  const timer = setTimeLimit(() => {
    const error = timedOut(label, TOOL_TIMEOUT_MS);
    extension.log.warn(`${error.message}. It runs again only once this run has ended.`);
    cancellation.cancel(error);
    noteEnd();
  }, TOOL_TIMEOUT_MS).unref();
  try {
    await runAs(extension, label, () => {
      const ended = deferred<unknown>();
      extension.events.emit("job-began", jobOf("schedule", name, cron), ended.promise);
      ended.resolve((async () => work({ signal: cancellation.signal }))());
      return ended.promise;
    });
  } finally {
    clearTimeout(timer);
    noteEnd();
  }
}
