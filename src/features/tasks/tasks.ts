import { randomBytes } from "node:crypto";
import { Call } from "../../core/call/call.js";
import { directCaller, mockedFor } from "../../core/call/caller.js";
import { Cancellation } from "../../core/call/cancellation.js";
import { dispatch } from "../../core/call/dispatch.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import type { CallInfo } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { recordsIn } from "../../core/extension/state-files.js";
import { conversationsInTurn, isOpen } from "../../core/person/conversation.js";
import { jsonOf } from "../../core/protocol/digits.js";
import { ToolError } from "../../core/protocol/errors.js";
import { sortedJson } from "../../core/protocol/json.js";
import { TASK_MARGIN_MS } from "../../core/protocol/limits.js";
import type { ToolDef } from "../../core/protocol/wire.js";
import { hashOf } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";
import { settlesWithin } from "../../core/util/waiting.js";
import { findCaller, relationOf } from "./caller.js";
import { type HostTasks, isLate } from "./lazy.js";
import { readTask, type TaskRecord } from "./records.js";
import { canWake, isKnown, report } from "./report.js";
import { Task } from "./task.js";
import { TaskTool } from "./tool.js";
import { describeTask, hasEnded, joinedMark, mayBeJoined, standingOf, startMark } from "./words.js";

const REFRESH_MS = 500;
/** For each of the two steps that come before the host is answered. */
const STEP_MS = TASK_MARGIN_MS / 3;
/** How long after a task's end the same call may be a model's impatience, and not a wish for a fresh result. */
const JOIN_MS = 10 * 60_000;

/** The tasks of an extension, also those that another copy of it runs or has left. */
export class Tasks implements HostTasks {
  readonly #extension: Extension;
  readonly #catalog: Catalog;
  readonly #stop: AbortSignal;
  readonly #publish: () => Promise<unknown>;
  readonly #tool: TaskTool;
  readonly #tasks = new Map<string, Task>();
  /** Those whose report may not have reached the model yet. */
  readonly #reported = new Set<Task>();
  readonly #unreadable = new Set<string>();
  #published = "[]";

  /** `publish` tells the host of `definitions`. After `stop`, whatever has ended is left for the next start. */
  constructor(catalog: Catalog, publish: () => Promise<unknown>, stop: AbortSignal) {
    this.#extension = catalog.extension;
    this.#catalog = catalog;
    this.#publish = publish;
    this.#stop = stop;
    this.#tool = new TaskTool(catalog, this.#tasks);
    this.#extension.events
      .on("call-ended", (call, outcome) => this.#taskOf(call)?.noteOutcome(outcome))
      // The record must stop saying that the tool has not run before it does.
      .on("call-waited", (call) => this.#taskOf(call)?.refresh());
    const refreshing = setInterval(() => {
      for (const task of this.#tasks.values()) task.refresh();
    }, REFRESH_MS).unref();
    stop.addEventListener("abort", () => void this.idle().then(() => clearInterval(refreshing)));
  }

  definitions(): ToolDef[] {
    return this.#tasks.size > 0 ? this.#tool.definitions() : [];
  }

  /** Resolves when no task runs in this process. */
  async idle(): Promise<void> {
    for (const task of this.#tasks.values()) if (task.call) await task.ended;
  }

  cancel(id: string): void {
    this.#tasks.get(id)?.cancel();
  }

  answer(call: Call): Promise<string | undefined> | undefined {
    if (call.name === this.#tool.name) return this.#tool.answer(call);
    // A replay makes only the calls that ran, and its conversation has the ids of other tasks.
    if (mockedFor(call) !== undefined) return undefined;
    const alike = [...this.#reported, ...this.#tasks.values()].filter(({ record }) => record.tool === call.name);
    const key = alike.length > 0 ? keyOf(call) : undefined;
    const same = alike.filter(({ record }) => record.key === key);
    return same.length > 0 ? this.#join(call, same) : undefined;
  }

  async add(call: Call): Promise<string> {
    const { log } = this.#extension;
    const { name: tool, args, startDate: startedAt } = call;
    const record: TaskRecord = {
      id: randomBytes(4).toString("hex"),
      tool,
      startedAt,
      state: "running",
      key: keyOf(call),
    };
    // A record would hold a long number as a string, and so run another call.
    if (call.tool?.hints.idempotent && jsonOf(args) === JSON.stringify(args)) record.rerun = { args };
    // While the host waits for the call, its conversation is in a turn. Code that blocked may have let that turn end.
    const known = this.#extension.conversations.get(call);
    const looking = known
      ? Promise.resolve([known])
      : conversationsInTurn(this.#extension, isLate(call) ? startedAt : undefined);
    const waking = canWake(this.#extension);
    const inTime = async <Value>(work: Promise<Value>): Promise<Value | undefined> =>
      (await settlesWithin(work, STEP_MS)) ? work.catch(() => undefined) : undefined;
    const [callers, isWakeable = true] = await Promise.all([inTime(looking), inTime(waking)]);

    const task = new Task(this.#extension, { ...record, callers });
    this.#tasks.set(record.id, task);
    this.#run(task, call);
    log.about(call, "info", describeTask(task.record));
    if (call.outcome) task.noteOutcome(call.outcome);
    // The model's next round must have the tool.
    await inTime(this.#changed());
    return `${startMark(record)} ${standingOf(task.record, this.#tool.name, isWakeable)}`;
  }

  /** Takes over the tasks whose process has gone, and follows those of a copy that still runs. */
  look(): void {
    const folder = this.#extension.state.pathIn("tasks", []);
    for (const id of new Set([...recordsIn(folder), ...this.#tasks.keys()])) {
      const known = this.#tasks.get(id);
      if (known?.isOwn || known?.call || this.#unreadable.has(id) || this.#stop.aborted) continue;
      try {
        const record = readTask(folder, id);
        if (record) this.#lookAt(known ?? new Task(this.#extension, record), folder);
        else if (known?.isForeign) this.#forget(known);
      } catch (error) {
        this.#unreadable.add(id);
        this.#extension.log.warn(`task ${id} is passed over: ${describeThrown(error)}`);
      }
    }
    void this.#changed();
  }

  #lookAt(task: Task, folder: string): void {
    const { id } = task.record;
    task.isForeign = !task.claim();
    // Only a record that is read under the lock is the last that the other copy wrote.
    const record = readTask(folder, id);
    if (!record) {
      this.#forget(task);
      return;
    }
    this.#tasks.set(id, task);
    task.follow(record);
    if (task.isForeign) return;
    const { tool, rerun } = record;
    if (!hasEnded(record) && record.state !== "approval" && rerun && this.#catalog.has(tool)) {
      const request = { caller: directCaller("host"), cancellation: new Cancellation(), wantsText: true };
      const call = new Call(this.#catalog, tool, rerun.args, request);
      record.rerun = undefined;
      // The first run may have done work, so this one is never said not to have run.
      call.hasRun = true;
      this.#run(task, call);
      this.#extension.log.info(`task ${id} (${tool}) was interrupted, and runs again.`);
      dispatch(call).catch(() => {});
      return;
    }
    if (!hasEnded(record)) task.interrupt();
    this.#watch(task);
  }

  #run(task: Task, call: Call): void {
    task.call = call;
    call.findCallers = async (findsOut) => {
      await (findsOut ? task.found : settlesWithin(task.found, this.#extension.limits.chatStart));
      return task.record.callers;
    };
    task.refresh();
    this.#watch(task);
  }

  #watch(task: Task): void {
    if (isOpen(task.record.callers)) task.found = findCaller(this.#extension, task, this.#stop);
    const reporting = task.ended.then(async () => {
      void this.#changed();
      if (!(await report(this.#extension, task, this.#stop))) return task.release();
      this.#forget(task);
      this.#reported.add(task);
      setTimeout(() => this.#reported.delete(task), JOIN_MS).unref();
    });
    reporting.catch((error) => this.#extension.log.error(`task ${task.record.id} could not be removed`, error));
  }

  #forget(task: Task): void {
    this.#tasks.delete(task.record.id);
    task.remove();
    void this.#changed();
  }

  /** A call joins a task until its conversation has been told how that ended. */
  async #join(call: Call, same: Task[]): Promise<string | undefined> {
    for (const task of same) {
      const { record } = task;
      const { is, isOnePerson } = await relationOf(call, task);
      if (is === "other") continue;
      const isOld = Date.now() - (record.endedAt ?? Infinity) > JOIN_MS;
      if (hasEnded(record) && (isOld || task.wasGiven || (await isKnown(this.#extension, task)))) continue;
      if (!isOnePerson) throw new ToolError(mayBeJoined(record), { kind: "unavailable" });
      return `${joinedMark(record)} ${await this.#tool.standingOf(task)}`;
    }
    return undefined;
  }

  async #changed(): Promise<void> {
    const definitions = JSON.stringify(this.definitions());
    if (definitions === this.#published) return;
    this.#published = definitions;
    await this.#publish().catch((error) =>
      this.#extension.log.warn(`${this.#tool.name} is not offered: ${describeThrown(error)}`),
    );
  }

  #taskOf(call: CallInfo): Task | undefined {
    for (const task of this.#tasks.values()) if (task.call === call) return task;
    return undefined;
  }
}

function keyOf({ name, args }: Call): string {
  return hashOf(sortedJson([name, args ?? {}]));
}
