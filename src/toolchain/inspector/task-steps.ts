import type { TaskInfo } from "../../core/extension/events.js";
import { describeTask, hasEnded } from "../../features/tasks/words.js";
import { stepAt } from "./reported-steps.js";
import type { Timeline } from "./timeline.js";
import type { Step } from "./wire.js";

const TASK_STATUSES: Record<TaskInfo["state"], Step["status"]> = {
  approval: "waiting",
  lock: "waiting",
  answer: "waiting",
  running: "running",
  done: "done",
  failed: "failed",
  interrupted: "interrupted",
  dropped: "interrupted",
  cancelled: "cancelled",
};

/** Puts on the timeline the tasks of one process, and ends those that it leaves behind. */
export class TaskSteps {
  readonly #timeline: Timeline;
  readonly #extension: string;
  readonly #unended = new Set<string>();

  constructor(timeline: Timeline, extension: string) {
    this.#timeline = timeline;
    this.#extension = extension;
  }

  /** `call` is the path of the task's call, unless an earlier process made that. */
  note(task: TaskInfo, call: string | undefined): void {
    const { id: name, startedAt, state, progress, text, tool } = task;
    const [id, status] = [`task.${name}`, TASK_STATUSES[state]];
    if (!this.#timeline.entry(id))
      this.#timeline.add({ id, parent: stepAt(call), kind: "task", name, source: this.#extension, startedAt }, tool);
    // An interrupted task may run again.
    this.#timeline.change(id, ({ step, details }) => {
      Object.assign(step, { progress, status, endedAt: undefined });
      details.output = status === "waiting" ? describeTask(task) : undefined;
    });
    this.#unended[hasEnded(task) ? "delete" : "add"](id);
    if (hasEnded(task)) this.#timeline.end(id, status, text ?? describeTask(task));
  }

  /** `ending` is such as `status 1`. */
  processEnded(ending: string): void {
    for (const id of this.#unended)
      this.#timeline.end(id, "interrupted", `${this.#extension} ended before its task did, with ${ending}`);
  }
}
