import { rmSync } from "node:fs";
import type { Call } from "../../core/call/call.js";
import { cancelled } from "../../core/call/cancellation.js";
import { shuttingDown } from "../../core/call/failures.js";
import { pathOf } from "../../core/extension/call-path.js";
import type { Outcome, TaskInfo } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { tryLock } from "../../core/extension/process-lock.js";
import { describeThrown } from "../../core/util/thrown.js";
import { deferred } from "../../core/util/waiting.js";
import { removeTask, type TaskRecord, writeTask } from "./records.js";
import { describeTask, hasEnded } from "./words.js";

/** One task and its record. The copy of the extension that holds its lock runs it and reports it. */
export class Task {
  record: TaskRecord;
  /** While it runs in this process. */
  call: Call | undefined;
  /** Resolves when no more can be learnt of which conversation called. */
  found: Promise<void> = Promise.resolve();
  /** A call has been answered with how it ended. */
  wasGiven = false;
  wasReported = false;
  /** Another copy of the extension has it. */
  isForeign = false;
  readonly #extension: Extension;
  readonly #ended = deferred();
  readonly #cancel = cancelled("the task was cancelled");
  #unlock: (() => void) | undefined;
  #saved: string | undefined;
  #hasWarned = false;

  constructor(extension: Extension, record: TaskRecord) {
    this.#extension = extension;
    this.record = record;
  }

  /** Resolves when the task has ended, or when this copy has no more to do with it. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  get isOwn(): boolean {
    return this.#unlock !== undefined;
  }

  /** False while another copy has it. */
  claim(): boolean {
    this.#unlock ??= tryLock(this.#lock);
    return this.isOwn;
  }

  /** Leaves the record for another copy, or for the next start. */
  release(): void {
    this.#unlock?.();
    this.#unlock = undefined;
  }

  remove(): void {
    removeTask(this.#folder, this.record.id);
    this.release();
    rmSync(this.#lock, { recursive: true, force: true });
    this.#ended.resolve();
  }

  cancel(): void {
    this.call?.cancellation.cancel(this.#cancel);
  }

  /** Brings the record up to date with the running call. */
  refresh(): void {
    // A stop ends the wait for an approval, and the record must not say that the tool then ran.
    if (!this.call || this.call.cancellation.reason) return;
    const { waitsFor, openQuestions, hasRun, progress } = this.call;
    this.record.progress = progress;
    this.record.state = (!hasRun && waitsFor) || (openQuestions > 0 ? "answer" : "running");
    this.save();
  }

  noteOutcome(outcome: Outcome): void {
    const { secrets } = this.#extension;
    const reason = this.call?.cancellation.reason;
    if (!("error" in outcome)) this.#end("done", outcome.text ?? "");
    else if (reason === this.#cancel) this.#end("cancelled");
    else if (reason?.message !== shuttingDown().message) this.#end("failed", secrets.redact(outcome.error.message));
    else {
      // A stop is no ending: the next start deals with it as with a kill.
      this.call = undefined;
      this.release();
      this.#ended.resolve();
    }
  }

  /** For a task whose process has gone. */
  interrupt(): void {
    const { state } = this.record;
    this.#end(state === "approval" || state === "lock" ? "dropped" : "interrupted");
  }

  /** Takes a newer record that another copy has written. */
  follow(record: TaskRecord): void {
    this.record = record;
    if (hasEnded(record)) this.#ended.resolve();
  }

  /** On a full disk the task goes on, and is lost only if the process is killed too. */
  save(): void {
    const { id, tool, startedAt, state, progress, text } = this.record;
    const json = JSON.stringify(this.record);
    if (json === this.#saved) return;
    try {
      if (this.claim()) writeTask(this.#folder, this.record);
      this.#saved = json;
    } catch (error) {
      if (!this.#hasWarned) this.#extension.log.warn(`task ${id} cannot be saved: ${describeThrown(error)}`);
      this.#hasWarned = true;
    }
    const info: TaskInfo = { id, tool, startedAt, state, progress, text };
    this.#extension.events.emit("task", info, this.call && pathOf(this.call));
  }

  #end(state: TaskInfo["state"], text?: string): void {
    Object.assign(this.record, { state, text, endedAt: Date.now(), rerun: undefined });
    this.save();
    this.#extension.log.about(this.call, "info", describeTask(this.record));
    this.call = undefined;
    this.#ended.resolve();
  }

  get #folder(): string {
    return this.#extension.state.pathIn("tasks", []);
  }

  get #lock(): string {
    return this.#extension.state.pathIn("locks", [`task-${this.record.id}`]);
  }
}
