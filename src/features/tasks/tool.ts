import { asArguments, fitArguments } from "../../core/call/arguments.js";
import type { Call } from "../../core/call/call.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { isToolName, withSuffix, withValidCharacters } from "../../core/protocol/names.js";
import type { ToolDef } from "../../core/protocol/wire.js";
import { settlesWithin } from "../../core/util/waiting.js";
import { relationOf } from "./caller.js";
import { canWake } from "./report.js";
import type { Task } from "./task.js";
import { hasEnded, standingOf, TASK_TOOL_PURPOSE } from "./words.js";

const LISTED = 20;

const PARAMETERS = {
  type: "object",
  properties: { id: { type: "string" }, action: { type: "string", enum: ["wait", "cancel"] } },
  required: ["id", "action"],
};

/**
 * `<extension>_task`, by which a model waits for a task or cancels it. It is in no tool set: a set's lock, middleware and
 * rules have judged the task itself, and must not keep the model from its result.
 */
export class TaskTool {
  readonly name: string;
  readonly #extension: Extension;
  readonly #tasks: ReadonlyMap<string, Task>;

  constructor(catalog: Catalog, tasks: ReadonlyMap<string, Task>) {
    const name = `${withValidCharacters(catalog.extension.manifest.name)}_task`;
    this.name = isToolName(name) && !catalog.has(name) ? name : `${withSuffix(name.slice(0, 40), [name])}_task`;
    this.#extension = catalog.extension;
    this.#tasks = tasks;
  }

  /** Every conversation sees the description, and a change to it spoils a prompt cache. So it has no arguments or progress. */
  definitions(): ToolDef[] {
    const all = [...this.#tasks.values()].map(
      ({ record }) => `${record.id} (${record.tool}, ${hasEnded(record) ? "ended" : "not ended"})`,
    );
    const rest = all.length > LISTED ? `, and ${all.length - LISTED} older ones` : "";
    const description = `${TASK_TOOL_PURPOSE} The tasks: ${all.slice(-LISTED).join(", ")}${rest}.`;
    return [{ name: this.name, description, parameters: PARAMETERS }];
  }

  async answer(call: Call): Promise<string> {
    const { id, action } = fitArguments(
      this.name,
      structuredClone(PARAMETERS),
      asArguments(this.name, call.args),
      call,
      true,
    );
    const task = this.#tasks.get(String(id).replace(/^task\s+/i, ""));
    if (!task) {
      const problem = `there is no task ${JSON.stringify(id)}. If it has ended, its result is in its conversation, or is on its way there.`;
      throw new ToolError(problem, { kind: "not_found" });
    }
    const { is, isOnePerson } = await relationOf(call, task);
    if (!isOnePerson) {
      const why =
        is === "other"
          ? "belongs to another conversation"
          : "may belong to another conversation that is in a turn. Its own is woken when it ends";
      throw new ToolError(`task ${task.record.id} ${why}.`, { kind: "denied" });
    }
    if (action === "cancel" && task.isForeign && !hasEnded(task.record))
      throw new ToolError(
        `task ${task.record.id} runs in another copy of this extension, so it cannot be cancelled from here.`,
      );
    if (action === "cancel") task.cancel();
    await call.cancellation.race(settlesWithin(task.ended, this.#extension.limits.taskAfter));
    return this.standingOf(task);
  }

  /** What to tell a model that asks about a task, which has then collected it if it has ended. */
  async standingOf(task: Task): Promise<string> {
    const isWakeable = hasEnded(task.record) || (await canWake(this.#extension));
    task.refresh();
    task.wasGiven ||= hasEnded(task.record);
    return standingOf(task.record, this.name, isWakeable);
  }
}
