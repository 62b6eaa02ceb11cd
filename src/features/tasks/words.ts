import type { TaskInfo } from "../../core/extension/events.js";
import { escapeRegExp } from "../../core/util/text.js";

// What the model is told of a task. The saved conversations and recordings are searched for how a task's start and
// end are worded, so those words must stay.

const STATES: Record<TaskInfo["state"], string> = {
  approval: "waits for the user's approval",
  lock: "waits for another call to finish",
  running: "is running",
  answer: "waits for the user to answer a question",
  done: "has ended with a result",
  failed: "has ended with an error",
  cancelled: "has ended: it was cancelled, and may have done part of its work",
  interrupted: "has ended: it was interrupted when its extension stopped, and may have done part of its work",
  dropped: "has ended: it was still waiting when its extension stopped, so it did not run",
};

/** Begins the description of `<extension>_task`. */
export const TASK_TOOL_PURPOSE = "Wait for a task and get its result, or cancel it.";

const BEGUN = /^This call goes on as task (\w+)\./;
const JOINED = /^This call was made before, as task (\w+),/;

/** Begins the result of the call that became the task, and no other. */
export function startMark({ id }: TaskInfo): string {
  return `This call goes on as task ${id}.`;
}

/** Whether a text holds `standingOf` or `reportOf` a task that has ended. A log and `golem status` lack its result. */
export function tellsOfEnd(text: string, id: string): boolean {
  return new RegExp(`(Now|Your) task ${escapeRegExp(id)} \\([\\w-]+\\) has ended`).test(text);
}

/** How a task ended, with its result, if a tool's result is `standingOf` one that has. */
export function endingIn(result: string): string | undefined {
  return /^(?:This call [^\n]*?\. )?Now (task \w+ \([\w-]+\) has ended.*)/s.exec(result)?.[1];
}

/** The task that a call has begun or joined, by what the model got. */
export function taskIn(result: string): { id: string; isJoined: boolean } | undefined {
  const [, id] = BEGUN.exec(result) ?? JOINED.exec(result) ?? [];
  return id === undefined ? undefined : { id, isJoined: JOINED.test(result) };
}

export function hasEnded({ state }: TaskInfo): boolean {
  return !["approval", "lock", "running", "answer"].includes(state);
}

/** Such as `task 3f9a1c2e (mirror) is running: 3/10, copying`. */
export function describeTask(task: TaskInfo): string {
  const { id, tool, state, progress } = task;
  const line = `task ${id} (${tool}) ${STATES[state]}`;
  if (!progress || hasEnded(task)) return line;
  const { done, total, message } = progress;
  return `${line}: ${done}${total === undefined ? "" : `/${total}`}${message ? `, ${message}` : ""}`;
}

/** How a task stands, with its result or with what to do meanwhile. `tool` is the one that waits for it. */
export function standingOf(task: TaskInfo, tool: string, canWake: boolean): string {
  const standing = `Now ${describeTask(task)}`;
  if (hasEnded(task)) return task.text === undefined ? `${standing}.` : `${standing}:\n${task.text}`;
  const advice = canWake
    ? `Tell the user, and end your turn: you will be woken when it ends. ${tool} can wait for it or cancel it.`
    : `Nothing can wake you when it ends, so get its result with ${tool}, which can also cancel it.`;
  return `${standing}. Do not call ${task.tool} again for this. ${advice}`;
}

export function joinedMark({ id }: TaskInfo): string {
  return `This call was made before, as task ${id}, so it does not run again.`;
}

/** The text of the event that reports a task. Its result goes beside this, as data. */
export function reportOf(task: TaskInfo): string {
  return `Your ${describeTask(task)}. Tell the user how it went.`;
}

/** For a call that repeats a task which may be another person's. The model knows from its history whether it began that. */
export function mayBeJoined({ id, tool }: TaskInfo): string {
  return `This call did not run, since task ${id} is the same call. If this conversation began that, wait for it. Otherwise call ${tool} again in a moment.`;
}
