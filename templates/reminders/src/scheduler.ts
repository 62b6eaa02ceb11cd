import { watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { dataDir, log, user } from "golem-agent-sdk";
import { replyTo } from "./prompt.js";
import { prepareUpdate, type Reminder, readAll, remove } from "./store.js";
import { nextOf, show } from "./times.js";

/** A timer does not count the time that a machine sleeps, so the clock is read this often. */
const LOOK_MS = 15_000;
const LATE_MS = 60_000;
const LONGEST_PAUSE_SECONDS = 60;
/** A long reply goes in many pieces. */
const TELL_MS = 10 * 60_000;
const LONGEST_REPLY = 50_000;

/** Delivers each reminder when it is due, and tries until that has worked. */
export class Scheduler {
  readonly #stop = new AbortController();
  readonly #delivering = new Map<string, { done: Promise<void>; cancelled: AbortController }>();
  readonly #failures = new Map<string, { reason: string; pause: number }>();
  #wake = new AbortController();

  /** Deliveries begin in this loop, and never in a tool's call, whose conversation they would be taken to belong to. */
  async run(): Promise<void> {
    for (const problem of readAll().problems) log.warn(problem);
    // Another copy on the same data folder may set a reminder.
    watch(dataDir(), { signal: this.#stop.signal }, () => this.wake()).on("error", () => {});
    while (!this.#stop.signal.aborted) {
      const now = Date.now();
      let wait = LOOK_MS;
      for (const reminder of readAll().reminders.filter(({ id }) => !this.#delivering.has(id))) {
        const left = Date.parse(reminder.due) - now;
        if (left > 0) wait = Math.min(wait, left);
        else this.#begin(reminder);
      }
      this.#wake = new AbortController();
      await sleep(wait, undefined, { signal: this.#wake.signal }).catch(() => {});
    }
  }

  /** Call it when a reminder has been added. */
  wake(): void {
    this.#wake.abort();
  }

  /** Ends a delivery that is under way. A turn that has been posted runs on, since the host cannot stop one. */
  cancel({ id }: Reminder): void {
    this.#delivering.get(id)?.cancelled.abort();
    this.#failures.delete(id);
  }

  /** Why the last attempt to deliver it failed. */
  failureOf({ id }: Reminder): string | undefined {
    return this.#failures.get(id)?.reason;
  }

  /** It waits for a message that is on its way, which would otherwise be sent again. */
  async stop(): Promise<void> {
    this.#stop.abort();
    this.wake();
    await Promise.all([...this.#delivering.values()].map(({ done }) => done));
  }

  #begin(reminder: Reminder): void {
    const cancelled = new AbortController();
    const done = this.#attempt(reminder, cancelled.signal).finally(() => {
      this.#delivering.delete(reminder.id);
      this.wake();
    });
    this.#delivering.set(reminder.id, { done, cancelled });
  }

  async #attempt(reminder: Reminder, cancelled: AbortSignal): Promise<void> {
    const { id } = reminder;
    const signal = AbortSignal.any([this.#stop.signal, cancelled]);
    try {
      await deliver(reminder, signal, cancelled);
      this.#failures.delete(id);
    } catch (error) {
      if (signal.aborted) return;
      const pause = Math.min((this.#failures.get(id)?.pause ?? 0.5) * 2, LONGEST_PAUSE_SECONDS);
      const reason = (error as Error).message;
      if (reason !== this.failureOf(reminder)) log.warn(`reminder ${id} stays due: ${reason}`);
      this.#failures.set(id, { reason, pause });
      await sleep(pause * 1000, undefined, { signal }).catch(() => {});
    }
  }
}

/** `signal` aborts at a stop too, which must not cut a message that is on its way. */
async function deliver(reminder: Reminder, signal: AbortSignal, cancelled: AbortSignal): Promise<void> {
  const { text, isPrompt, due, timeZone, cron, conversation } = reminder;
  // A prompt waits too, so that its reply is fresh when it arrives.
  if (!(await user.canReach(conversation))) throw new Error("no chat channel that can deliver it is running");
  const wasLate = Date.now() - Date.parse(due) > LATE_MS;
  const reply = isPrompt ? await replyTo(reminder, signal) : undefined;
  const heading = wasLate ? `Late reminder, due ${show(due, timeZone)}:\n\n` : isPrompt ? "" : "Reminder: ";
  const next = cron && nextOf(cron, timeZone);
  // It is written first, so that on a full disk nothing is sent that could not be marked as sent.
  const moveOn = next
    ? prepareUpdate({ ...reminder, due: next.toISOString(), run: undefined })
    : () => remove(reminder);
  await user.tell(heading + shortened(reply ?? text), { conversation, timeout: TELL_MS, signal: cancelled });
  moveOn();
}

function shortened(reply: string): string {
  if (reply.length <= LONGEST_REPLY) return reply;
  return `${reply.slice(0, LONGEST_REPLY).replace(/\p{Cs}$/u, "")}\n\n(The rest is in the conversation.)`;
}
