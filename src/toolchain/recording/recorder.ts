import type { TaskInfo } from "../../core/extension/events.js";
import { SetupError } from "../../core/protocol/errors.js";
import type { UserMessage } from "../../core/protocol/user.js";
import type { Message, ToolDef } from "../../core/protocol/wire.js";
import { TASK_TOOL_PURPOSE, taskIn } from "../../features/tasks/words.js";
import { type Ask, type HostCall, hostCallOf } from "../embedded-host/events.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import type { Turn, TurnRecord } from "../embedded-host/turn.js";
import { mapStrings, toStored } from "./json-text.js";
import { Mask } from "./mask.js";
import {
  FORMAT,
  type RecordedAsk,
  type RecordedCall,
  type RecordedQuestion,
  type RecordedTool,
  type RecordedTurn,
  type Recording,
} from "./recording.js";

/** A call as it happened. Nothing is hidden yet, since a secret may become known later. */
export interface SeenCall {
  name: string;
  args: string;
  /** The tool as the model saw it. Unset for a tool that the model was not offered. */
  definition: ToolDef | undefined;
  questions: RecordedQuestion[];
  asks: RecordedAsk[];
  text: string;
  hasFailed: boolean;
}

interface SeenTurn {
  record: TurnRecord;
  rounds: { text: string; calls: SeenCall[] }[];
}

/** Keeps what happens in a host's turns, from when it is made. */
export class Recorder {
  readonly #host: EmbeddedHost;
  readonly #turns: SeenTurn[] = [];
  /** The turns that are running, with the tools that the model was last offered. */
  readonly #running = new Map<Turn, { seen: SeenTurn; tools: ToolDef[] }>();
  readonly #calls = new Map<string, SeenCall>();
  readonly #tasks = new Map<string, TaskInfo>();

  constructor(host: EmbeddedHost) {
    this.#host = host;
    host.events.on("model-asked", ({ turn, tools }) => {
      this.#running.set(turn, { seen: this.#running.get(turn)?.seen ?? this.#begin(turn), tools });
    });
    host.events.on("model-answered", ({ turn }, response) => {
      if ("reply" in response && response.reply.tool_calls?.length)
        this.#running.get(turn)?.seen.rounds.push({ text: response.reply.content ?? "", calls: [] });
    });
    host.events.on("tool-called", (call) => this.#called(call));
    host.events.on("user-answered", ({ call, message, answer }) => {
      const question = questionOf(message, answer);
      if (question) this.#calls.get(hostCallOf(call))?.questions.push(question);
    });
    const asks = new WeakMap<Ask, RecordedAsk>();
    host.events.on("ask-began", (ask) => {
      asks.set(ask, { prompt: promptOf(ask.messages) });
      this.#calls.get(hostCallOf(ask.call))?.asks.push(asks.get(ask) as RecordedAsk);
    });
    host.events.on("ask-ended", (ask, answer, failed) => {
      if (!ask.signal.aborted) Object.assign(asks.get(ask) ?? {}, { failed, answer });
    });
    host.events.on("tool-answered", ({ id }, text, hasFailed) => {
      Object.assign(this.#calls.get(id) ?? {}, { text, hasFailed });
      // A task may yet ask questions.
      if (!taskIn(text)) this.#calls.delete(id);
    });
    host.events.on("task", (_extension, task) => this.#tasks.set(task.id, task));
  }

  /** The turns that have ended, of one conversation or of all, without secrets and this machine's paths. */
  recordingOf(conversation?: string): Recording {
    const turns = this.#turns.filter(
      ({ record }) =>
        (record.reply ?? record.error) !== undefined && (conversation ?? record.conversation) === record.conversation,
    );
    if (turns.length === 0) {
      const where = conversation === undefined ? "" : ` in the conversation ${JSON.stringify(conversation)}`;
      throw new SetupError(`there is nothing to record, because no turn has ended${where}. Send a message first.`);
    }
    const mask = new Mask(this.#host);
    const calls = turns
      .flatMap(({ rounds }) => rounds.flatMap((round) => round.calls))
      .filter((call) => !isForTasks(call));
    // A tool that changed meanwhile is kept as it was at its last call.
    const definitions = new Map(calls.flatMap(({ name, definition }) => (definition ? [[name, definition]] : [])));
    const names = [...definitions.keys()].sort();
    return {
      format: FORMAT,
      tools: Object.fromEntries(names.map((name) => [name, recordedTool(definitions.get(name) as ToolDef, mask)])),
      turns: turns.map((turn) => recordedTurn(turn, mask, this.#tasks)),
    };
  }

  #begin(turn: Turn): SeenTurn {
    const seen = { record: turn.record, rounds: [] };
    this.#turns.push(seen);
    void turn.ended.then(() => this.#running.delete(turn));
    return seen;
  }

  #called({ id, turn, name, args }: HostCall): void {
    const running = turn && this.#running.get(turn);
    if (!running) return;
    const definition = running.tools.find((tool) => tool.name === name);
    const call = { name, args, definition, questions: [], asks: [], text: "", hasFailed: false };
    running.seen.rounds.at(-1)?.calls.push(call);
    this.#calls.set(id, call);
  }
}

/** `undefined` for a message that takes no answer. */
export function questionOf(
  { kind, text, subject }: UserMessage,
  answer: string | undefined,
): RecordedQuestion | undefined {
  if (kind === "tell") return undefined;
  const words = kind === "approve" ? subject : text;
  return { kind, ...(words !== undefined && { text: words }), ...(answer !== undefined && { answer }) };
}

export function promptOf(messages: Message[]): string {
  return messages.map(({ content }) => content).join("\n\n");
}

export function recordedTool({ description, parameters }: ToolDef, { hide }: Mask): RecordedTool {
  return { description: hide(description), parameters: mapStrings(parameters, hide) };
}

export function recordedCall(call: SeenCall, { hide }: Mask): RecordedCall {
  const questions = call.questions.map(({ kind, text, answer }) => ({
    kind,
    ...(text !== undefined && { text: hide(text) }),
    ...(answer !== undefined && { answer: hide(answer) }),
  }));
  const asks = call.asks.map(({ prompt, failed, answer }) => ({
    prompt: hide(prompt),
    ...(failed && { failed }),
    ...(answer !== undefined && { answer: hide(answer) }),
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

/** A task's result or error, as the model would have got it from the call itself. */
export function outcomeOf({ state, text = "" }: TaskInfo): Pick<SeenCall, "text" | "hasFailed"> {
  return state === "done" ? { text, hasFailed: false } : { text: `error: ${text || state}`, hasFailed: true };
}

/** A replay runs each task to its end. So it leaves out one that did not get there, and the calls that only ask about one. */
function withItsTask(call: SeenCall, mask: Mask, tasks: Map<string, TaskInfo>): RecordedCall {
  const begun = taskIn(call.text);
  if (!begun && !isForTasks(call)) return recordedCall(call, mask);
  const task = begun && !begun.isJoined ? tasks.get(begun.id) : undefined;
  if (task?.state !== "done" && task?.state !== "failed") return { ...recordedCall(call, mask), mock: true };
  const { tool, arguments: args, ...ending } = recordedCall({ ...call, ...outcomeOf(task) }, mask);
  return { tool, arguments: args, task: mask.hide(call.text), ...ending };
}

function isForTasks({ definition }: SeenCall): boolean {
  return definition?.description?.startsWith(TASK_TOOL_PURPOSE) ?? false;
}

function recordedTurn({ record, rounds }: SeenTurn, mask: Mask, tasks: Map<string, TaskInfo>): RecordedTurn {
  const { hide } = mask;
  return {
    conversation: hide(record.conversation),
    channel: record.channel,
    user: hide(record.text),
    rounds: rounds.map(({ text, calls }) => ({
      ...(text && { text: hide(text) }),
      calls: calls.map((call) => withItsTask(call, mask, tasks)),
    })),
    ...(record.error === undefined ? { reply: hide(record.reply ?? "") } : { error: hide(record.error) }),
  };
}
