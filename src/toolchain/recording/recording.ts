import { isObject, parseJson } from "../../core/protocol/json.js";
import type { JsonSchema, MessageToolCall } from "../../core/protocol/wire.js";
import { shorten } from "../../core/util/text.js";

/** Format 1 lacks some optional fields, such as `task`, `asks` and `steps`, and is otherwise the same. */
export const FORMAT = 2;
const ARGUMENTS_SHOWN = 300;

/** What an author adds by hand, to a tool or to one call. */
export interface Marks {
  /**
   * What is not compared. `true` covers the whole result, and the words of questions and prompts. A list has JSON paths
   * such as `$.id`, whose values must still be there, and patterns such as `/\d+ ms/`.
   */
  varies?: boolean | string[];
  /** The recorded result is used, and the tool does not run. */
  mock?: boolean;
}

/** A tool as the model saw it at its last call. A description or a schema that is left out is not compared. */
export interface RecordedTool extends Marks {
  /** The extension that a replay needs for it. Format 1 names none. */
  extension?: string;
  description?: string;
  parameters?: JsonSchema;
}

/** Something that takes time. */
export interface Placed {
  /** The places of its start and its end among all `steps`. It is absent where the file shows the order by itself. */
  steps?: number[];
}

export interface RecordedQuestion extends Placed {
  kind: "ask" | "confirm" | "approve";
  /** For an approval, the tool and its arguments. Release 0.1.0 recorded none for an approval. */
  text?: string;
  /** Absent when nobody answered. */
  answer?: string;
  /** It was still open when the tool stopped waiting. */
  withdrawn?: boolean;
}

/** A request that a tool made with `model.ask`. */
export interface RecordedAsk extends Placed {
  /** The text of its messages. */
  prompt: string;
  failed?: boolean;
  /** The model's text, or the message of the failure. Absent when the tool stopped waiting. */
  answer?: string;
}

/** Text, or the JSON that it spells where parsing loses nothing. */
export type Stored = string | object;

export interface RecordedCall extends Marks, Placed {
  tool: string;
  /** A replay sends them as they are, with its own paths in place of labels such as `[golem:home]`. */
  arguments: Stored;
  /** What the model got when the call became a task. `failed` and `result` then say how the task ended. */
  task?: string;
  /** It was stopped while it waited for an answer, or it waits still. A replay stops it at the same point. */
  stopped?: boolean;
  /** The tools that it may use without asking, by an "always" in a call that a replay does not run. */
  always?: string[];
  /** Its questions to the user and its approvals. */
  questions?: RecordedQuestion[];
  asks?: RecordedAsk[];
  failed?: boolean;
  /** What the model got, which for a failure is the error's text. */
  result: Stored;
}

/** A reply of the model that called tools. */
export interface RecordedRound {
  /** What the model said beside its calls. */
  text?: string;
  calls: RecordedCall[];
}

/** One message, and the agent's work up to its reply. */
export interface RecordedTurn {
  conversation: string;
  channel: string;
  /** The text that began the turn. */
  user: string;
  rounds: RecordedRound[];
  reply?: string;
  /** Why the turn failed. It then has no `reply`. */
  error?: string;
}

/** A session's turns in the order in which they began, and the tools that they called. */
export interface Recording {
  format: typeof FORMAT;
  tools: Record<string, RecordedTool>;
  turns: RecordedTurn[];
}

export function textOf(stored: Stored): string {
  return typeof stored === "string" ? stored : JSON.stringify(stored);
}

export function callsOf({ turns }: Recording): RecordedCall[] {
  return turns.flatMap(({ rounds }) => rounds.flatMap(({ calls }) => calls));
}

/** The tool that was called and, when that is the `_call` of a set with `search`, the tool behind it. */
export function toolsOf(call: RecordedCall): string[] {
  const args = call.tool.endsWith("_call") ? parseJson(textOf(call.arguments)) : undefined;
  if (!isObject(args) || typeof args.name !== "string") return [call.tool];
  // A model may leave out the set's name.
  return [call.tool, args.name, call.tool.slice(0, -"call".length) + args.name];
}

/** A call's own marks, and those of its tools. */
export function marksOf({ tools }: Recording, call: RecordedCall): Marks[] {
  return [call, ...toolsOf(call).flatMap((name) => (Object.hasOwn(tools, name) ? (tools[name] ?? []) : []))];
}

/** What a call has waited for: the person and the model. */
export function waitsOf<Question, Ask>(call: { questions?: Question[]; asks?: Ask[] }): (Question | Ask)[] {
  return [...(call.questions ?? []), ...(call.asks ?? [])];
}

/** The tool that an approval is for. */
export function toolIn({ text = "" }: RecordedQuestion): string {
  return text.split(" ", 1)[0] as string;
}

export function isApproved({ answer }: RecordedQuestion): boolean {
  return answer === "yes" || answer === "always";
}

export function isMocked(recording: Recording, call: RecordedCall): boolean {
  return marksOf(recording, call).some(({ mock }) => mock);
}

export function describeCall({ tool, arguments: args }: Pick<RecordedCall, "tool" | "arguments">): string {
  return `${tool} ${shorten(textOf(args).replace(/\s*\n\s*/g, " "), ARGUMENTS_SHOWN)}`.trimEnd();
}

/** A model's ids are not recorded, since they differ every time. Some servers take only nine letters and digits. */
export function wireCall(count: number, { name, args }: { name: string; args: string }): MessageToolCall {
  return { id: `call${String(count).padStart(5, "0")}`, type: "function", function: { name, arguments: args } };
}
