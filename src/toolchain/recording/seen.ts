import type { TaskInfo } from "../../core/extension/events.js";
import type { UserMessage } from "../../core/protocol/user.js";
import type { Message, ToolDef } from "../../core/protocol/wire.js";
import { TASK_TOOL_PURPOSE } from "../../features/tasks/words.js";
import type { TurnRecord } from "../embedded-host/turn.js";
import { mapStrings, toStored } from "./json-text.js";
import type { Mask } from "./mask.js";
import type { RecordedAsk, RecordedCall, RecordedQuestion, RecordedTool } from "./recording.js";

// What has happened in a host, and its form in a file. Nothing is hidden until then, since a secret may become known later.

export interface Outcome {
  text: string;
  hasFailed: boolean;
}

export interface SeenCall extends Outcome {
  name: string;
  args: string;
  /** The tool as the model saw it. Unset for a tool that the model was not offered. */
  definition: ToolDef | undefined;
  questions: RecordedQuestion[];
  asks: RecordedAsk[];
}

/** In milliseconds. No two moments are equal, and `ended` is `Infinity` until it comes. */
export interface Span {
  began: number;
  ended: number;
}

export interface TimedQuestion extends RecordedQuestion, Span {
  /** The path of the call that asks. */
  path: string;
  isFromChat?: boolean;
}

/** A call as the recorder knows it. A task's `text` is what the model got, and its span lasts until the task's end. */
export interface TimedCall extends SeenCall, Span {
  extension: string | undefined;
  questions: TimedQuestion[];
  asks: (RecordedAsk & Span)[];
  /** Set once its task has ended. */
  task?: TaskInfo;
  /** Its turn was stopped `before` it began, or `during` it. */
  stop?: "before" | "during";
  /** It began before the last reload. */
  isOutdated?: boolean;
}

export interface SeenTurn {
  record: TurnRecord;
  rounds: { text: string; calls: TimedCall[] }[];
}

export function questionOf({ kind, text, subject }: UserMessage): RecordedQuestion {
  return { kind: kind as RecordedQuestion["kind"], text: kind === "approve" ? subject : text };
}

export function promptOf(messages: Message[]): string {
  return messages.map(({ content }) => content).join("\n\n");
}

export function isTaskTool(tool: { description?: string } | undefined): boolean {
  return tool?.description?.startsWith(TASK_TOOL_PURPOSE) ?? false;
}

/** A task's result or error, as the model would have got it from the call itself. */
export function outcomeOf({ state, text = "" }: TaskInfo): Outcome {
  return state === "done" ? { text, hasFailed: false } : { text: `error: ${text || state}`, hasFailed: true };
}

export function recordedTool({ description, parameters }: ToolDef, { hide }: Mask): RecordedTool {
  return { description: hide(description), parameters: mapStrings(parameters, hide) };
}

export function recordedCall(call: SeenCall, { hide }: Mask): RecordedCall {
  const questions = call.questions.map(({ kind, text, answer, withdrawn, steps }) => ({
    kind,
    text: text && hide(text),
    answer: answer && hide(answer),
    withdrawn: withdrawn || undefined,
    steps,
  }));
  const asks = call.asks.map(({ prompt, failed, answer, steps }) => ({
    prompt: hide(prompt),
    failed: failed || undefined,
    answer: answer && hide(answer),
    steps,
  }));
  return {
    tool: call.definition ? call.name : hide(call.name ?? ""),
    arguments: toStored(hide(call.args)),
    ...(questions.length > 0 && { questions }),
    ...(asks.length > 0 && { asks }),
    ...(call.hasFailed && { failed: true }),
    result: toStored(hide(call.text)),
  };
}
