import { watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { dataDir, log, user } from "golem-agent-sdk";
import { deliver } from "./deliver.js";
import { isSet, type Reminder, readAll } from "./store.js";

/** A timer does not count the time that a machine sleeps, so the clock is read this often. */
const LOOK_MS = 15_000;
/** Each look reads every file, so the changes of a moment share one. */
const GATHER_MS = 100;
const LONGEST_PAUSE_SECONDS = 60;

/** Delivers each reminder when it is due, and tries until that has worked. Those of one conversation go in order. */
export class Scheduler {
  readonly #stop = new AbortController();
  /** By conversation. */
  readonly #delivering = new Map<string | undefined, Promise<void>>();
  readonly #cancellers = new Map<string, AbortController>();
  readonly #failures = new Map<string, { reason: string; pause: number; retryAt: number }>();
  #wake = new AbortController();

  /** Deliveries begin in this loop, and never in a tool's call, whose conversation they would be taken to belong to. */
  async run(): Promise<void> {
    const { signal } = this.#stop;
    for (const problem of readAll().problems) log.warn(problem);
    // Another copy on the same data folder may set a reminder.
    watch(dataDir(), { signal }, (_event, name) => name?.endsWith(".new") || this.wake()).on("error", () => {});
    while (!signal.aborted) {
      this.#wake = new AbortController();
      const woken = AbortSignal.any([signal, this.#wake.signal]);
      await sleep(this.#beginDue(), undefined, { signal: woken }).catch(() => sleep(GATHER_MS));
    }
  }

  /** Call it when a reminder has been added. */
  wake(): void {
    this.#wake.abort();
  }

  /** Ends a delivery that is under way. A prompt that has been handed to the agent runs on. */
  cancel({ id }: Reminder): void {
    this.#cancellers.get(id)?.abort();
    this.#failures.delete(id);
  }

  /** Why the last attempt to deliver it failed. */
  failureOf({ id }: Reminder): string | undefined {
    return this.#failures.get(id)?.reason;
  }

  /** It waits for a message that is on its way, which would otherwise be sent again. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#delivering.values());
  }

  /** Gives the milliseconds until the next is due. */
  #beginDue(): number {
    const now = Date.now();
    const dueIn = new Map<string | undefined, Reminder[]>();
    let wait = LOOK_MS;
    for (const reminder of readAll().reminders) {
      const conversation = reminder.conversation?.id;
      const left = Math.max(Date.parse(reminder.due), this.#failures.get(reminder.id)?.retryAt ?? 0) - now;
      if (left > 0) wait = Math.min(wait, left);
      else if (!this.#delivering.has(conversation))
        dueIn.set(conversation, [...(dueIn.get(conversation) ?? []), reminder]);
    }
    for (const [conversation, due] of dueIn) {
      const done = this.#deliverAll(due).finally(() => {
        this.#delivering.delete(conversation);
        this.wake();
      });
      this.#delivering.set(conversation, done);
    }
    return wait;
  }

  async #deliverAll(due: Reminder[]): Promise<void> {
    for (const [index, reminder] of due.entries()) {
      if (this.#stop.signal.aborted) return;
      const cancelled = new AbortController();
      this.#cancellers.set(reminder.id, cancelled);
      try {
        if (isSet(reminder)) await deliver(reminder, cancelled.signal);
        this.#failures.delete(reminder.id);
      } catch (error) {
        if (cancelled.signal.aborted) continue;
        // With no channel running, each of the others would take seconds to fail in the same way.
        const isOutage = !(await user.canReach(reminder.conversation));
        this.#noteFailure(isOutage ? due.slice(index) : [reminder], (error as Error).message);
        if (isOutage) return;
      } finally {
        this.#cancellers.delete(reminder.id);
      }
    }
  }

  #noteFailure(reminders: Reminder[], reason: string): void {
    for (const { id } of reminders) {
      const last = this.#failures.get(id);
      const pause = Math.min((last?.pause ?? 0.5) * 2, LONGEST_PAUSE_SECONDS);
      if (reason !== last?.reason) log.warn(`reminder ${id} stays due: ${reason}`);
      this.#failures.set(id, { reason, pause, retryAt: Date.now() + pause * 1000 });
    }
  }
}
