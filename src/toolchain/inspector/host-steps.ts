import { withoutAttachedFiles } from "../../core/call/results/parts.js";
import { eventIn, withoutNotes } from "../../core/protocol/wake.js";
import type { Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import { counted } from "../../core/util/text.js";
import { filesSentBy } from "../../features/chat/links.js";
import type { Ask, Round } from "../embedded-host/events.js";
import { chatBody } from "../embedded-host/extension-calls.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { addAttachedFiles, addFile } from "./files.js";
import { stepAt } from "./reported-steps.js";
import type { Timeline } from "./timeline.js";
import type { Step } from "./wire.js";

const BUILT_IN = "built-in";

/** Puts on the timeline what the host itself sees: turns, model requests, and its own calls. */
export function followHost(host: EmbeddedHost, timeline: Timeline, defaultModel: string | undefined): void {
  const requests = new Requests();
  const rounds = new WeakMap<Round | Ask, string>();
  /** The calls whose turn was stopped before them. */
  const unsent = new Set<string>();
  let lastRound = 0;
  host.calls.notes = new WeakMap();
  function endRequest(request: Round | Ask, status: Step["status"], output: string, said?: string): void {
    const id = rounds.get(request) as string;
    timeline.change(id, ({ details }) => Object.assign(details, host.calls.notes?.get(request.messages), { said }));
    timeline.end(id, status, output);
  }
  host.events
    .on("turn-posted", ({ id, record, options: { signal }, ended }) => {
      const { conversation: name, channel: source, text } = record;
      timeline.add(
        { id, kind: "turn", name, source, isOwn: signal !== undefined, wokenBy: eventIn(text)?.source },
        text,
      );
      timeline.change(id, ({ details }) => {
        addAttachedFiles(details);
        const own = withoutAttachedFiles(withoutNotes(text));
        if (own !== text) details.ownInput = own;
      });
      void ended.then(({ reply, error }) => {
        for (const file of filesSentBy(reply ?? "")) timeline.change(id, ({ details }) => addFile(details, file));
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
      if ("error" in response)
        return endRequest(round, round.turn.options.signal?.aborted ? "cancelled" : "failed", response.error);
      const { content, tool_calls } = response.reply;
      endRequest(round, "done", textOf(response.reply), (tool_calls?.length && content?.trim()) || undefined);
    })
    .on("ask-began", (ask) => {
      const { call, model: name = "no model", messages } = ask;
      const id = `model.${++lastRound}`;
      const wholeInput = textMaker(name.replace(/^[^:]*:/, ""), { messages }, messages.length, []);
      rounds.set(ask, id);
      timeline.add({ id, parent: stepAt(call), kind: "model", name, wholeInput }, messages.at(-1)?.content ?? "");
      timeline.change(id, ({ details }) => addAttachedFiles(details));
    })
    .on("ask-ended", (ask, text, hasFailed) => {
      if (hasFailed) endRequest(ask, ask.signal.aborted ? "cancelled" : "failed", text);
      else endRequest(ask, "done", textOf({ content: text }));
    })
    .on("tool-called", ({ id, turn, name, args, signal }) => {
      const source = host.registrations.withTool(name)?.name;
      timeline.add({ id, parent: turn?.id, kind: "call", name, source, isOwn: !turn }, args);
      if (signal.aborted) unsent.add(id);
    })
    .on("tool-answered", ({ id, signal }, text, hasFailed) =>
      timeline.end(
        id,
        unsent.delete(id) ? "never began" : !hasFailed ? "done" : signal.aborted ? "cancelled" : "failed",
        text,
      ),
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
