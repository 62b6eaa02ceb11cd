import type { TaskInfo } from "../../core/extension/events.js";
import type { Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import { counted } from "../../core/util/text.js";
import { filesSentBy } from "../../features/chat/links.js";
import { describeTask, hasEnded } from "../../features/tasks/words.js";
import { type Ask, hostCallOf, type Round } from "../embedded-host/events.js";
import { chatBody } from "../embedded-host/extension-calls.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { offersTool } from "../embedded-host/registrations.js";
import { addFile, stepAt } from "./reported-steps.js";
import type { Timeline } from "./timeline.js";
import type { Step } from "./wire.js";

const BUILT_IN = "built-in";

const TASK_STATUSES: Record<TaskInfo["state"], Step["status"]> = {
  approval: "waiting",
  lock: "waiting",
  answer: "waiting",
  running: "running",
  done: "done",
  failed: "failed",
  interrupted: "failed",
  dropped: "failed",
  cancelled: "cancelled",
};

/** Puts on the timeline what the host itself sees: turns, model requests, and its own calls. */
export function followHost(host: EmbeddedHost, timeline: Timeline, defaultModel: string | undefined): void {
  const requests = new Requests();
  const rounds = new WeakMap<Round | Ask, string>();
  let lastRound = 0;
  host.events
    .on("turn-posted", ({ id, record, options: { signal }, ended }) => {
      const isOwn = signal !== undefined;
      timeline.add({ id, kind: "turn", name: record.conversation, source: record.channel, isOwn }, record.text);
      void ended.then(({ reply, error }) => {
        for (const file of filesSentBy(reply ?? "")) timeline.change(id, (entry) => addFile(entry, file));
        timeline.end(id, error === undefined ? "done" : signal?.aborted ? "cancelled" : "failed", error ?? reply);
      });
    })
    .on("model-asked", (round) => {
      const { turn, messages, tools } = round;
      const id = `model.${++lastRound}`;
      const { model = defaultModel } = turn.options;
      const name = model ?? BUILT_IN;
      rounds.set(round, id);
      timeline.add(
        { id, parent: turn.id, kind: "model", name, wholeInput: requests.keep(round, name.replace(/^[^:]*:/, "")) },
        `${counted(messages.length, "message")}, ${counted(tools.length, "tool")}`,
      );
    })
    .on("model-answered", (round, response) => {
      const id = rounds.get(round) as string;
      if ("reply" in response) timeline.end(id, "done", textOf(response.reply));
      else timeline.end(id, round.turn.options.signal?.aborted ? "cancelled" : "failed", response.error);
    })
    .on("ask-began", (ask) => {
      const { call, model: name = BUILT_IN, messages } = ask;
      const id = `model.${++lastRound}`;
      const wholeInput = textMaker(name.replace(/^[^:]*:/, ""), { messages }, messages.length, []);
      rounds.set(ask, id);
      const parent = call && stepAt(call.split("/"));
      timeline.add({ id, parent, kind: "model", name, wholeInput }, messages.at(-1)?.content ?? "");
    })
    .on("ask-ended", (ask, text, hasFailed) => {
      const id = rounds.get(ask) as string;
      if (hasFailed) timeline.end(id, ask.signal.aborted ? "cancelled" : "failed", text);
      else timeline.end(id, "done", textOf({ content: text }));
    })
    .on("tool-called", ({ id, turn, name, args }) => {
      const source = host.registrations.list().find(offersTool(name))?.name;
      timeline.add({ id, parent: turn?.id, kind: "call", name, source, isOwn: !turn }, args);
    })
    .on("task", (source, task, call) => {
      const { id: number, startedAt, state, progress, text } = task;
      const id = `task.${number}`;
      const parent = hostCallOf(call) || undefined;
      if (!timeline.entry(id))
        timeline.add({ id, parent, kind: "call", name: `task ${number}`, source, startedAt }, task.tool);
      timeline.change(id, ({ step, details }) => {
        Object.assign(step, { progress, status: TASK_STATUSES[state] });
        details.isReported = true;
      });
      if (hasEnded(task)) timeline.end(id, TASK_STATUSES[state], text ?? describeTask(task));
    })
    .on("tool-answered", ({ id, signal }, text, hasFailed) =>
      timeline.end(id, !hasFailed ? "done" : signal.aborted ? "cancelled" : "failed", text),
    );
}

/** Each request repeats the conversation and the tools, so a copy of each would take quadratic memory. */
class Requests {
  /** The latest request of each conversation, by its first message after the system's. */
  readonly #histories = new WeakMap<Message, { messages: Message[] }>();
  #tools: ToolDef[] = [];

  /** Gives the way to make the request's text again. */
  keep({ messages, tools }: Round, model: string): () => string {
    const first = messages[1] as Message;
    const history = this.#histories.get(first) ?? { messages };
    history.messages = messages;
    this.#histories.set(first, history);
    if (!areSame(tools, this.#tools)) this.#tools = tools;
    return textMaker(model, history, messages.length, this.#tools);
  }
}

function textMaker(model: string, history: { messages: Message[] }, length: number, tools: ToolDef[]): () => string {
  return () => JSON.stringify(chatBody(model, history.messages.slice(0, length), tools));
}

/** Every registration brings new objects, so those of the parameters tell whether anything has changed. */
function areSame(tools: ToolDef[], others: ToolDef[]): boolean {
  return (
    tools.length === others.length && tools.every(({ parameters }, index) => parameters === others[index]?.parameters)
  );
}

function textOf({ content, tool_calls }: Reply): string {
  return JSON.stringify({ content: content || undefined, tool_calls: tool_calls?.length ? tool_calls : undefined });
}
