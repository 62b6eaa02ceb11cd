import type { TaskInfo } from "../../core/extension/events.js";
import { SetupError } from "../../core/protocol/errors.js";
import type { ToolDef } from "../../core/protocol/wire.js";
import { hasEnded, taskIn } from "../../features/tasks/words.js";
import { liveTools } from "../embedded-host/agent.js";
import { type Ask, type HostCall, hostCallOf, type UserExchange } from "../embedded-host/events.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import type { Turn } from "../embedded-host/turn.js";
import { Mask } from "./mask.js";
import { omissionsIn, type Selection, select } from "./omissions.js";
import type { RecordedAsk, RecordedQuestion, Recording } from "./recording.js";
import { isTaskTool, promptOf, questionOf, type SeenTurn, type Span, type TimedCall } from "./seen.js";
import { transcribe } from "./transcribe.js";

/** Keeps two moments apart, in milliseconds. */
const INSTANT = 0.001;

/** Keeps what happens in a host, from when it is made. */
export class Recorder {
  readonly #host: EmbeddedHost;
  /** In the order in which they began, or else were posted. `tools` is what the model of a running one was last offered. */
  readonly #turns = new Map<Turn, SeenTurn & { tools?: ToolDef[] }>();
  /** By id. Those that no turn made are here too, since they may change what a later call finds. */
  readonly #calls = new Map<string, TimedCall>();
  readonly #waits = new WeakMap<Ask | UserExchange, Span & (RecordedAsk | RecordedQuestion)>();
  /** The calls from before a reload that are not marked as outdated yet. */
  readonly #superseded = new Set<TimedCall>();
  #last = 0;

  /** With `keepsOldCode`, a reload outdates nothing until a turn calls the new code. Until then, the recording is a whole one of the old. */
  constructor(host: EmbeddedHost, { keepsOldCode = false } = {}) {
    this.#host = host;
    host.events
      .on("turn-posted", (turn) => {
        this.#turns.set(turn, { record: turn.record, rounds: [] });
        // One that was stopped in the queue takes its turn too, though it asks no model.
        void turn.ended.then(() => this.#offer(turn, undefined));
      })
      .on("model-asked", ({ turn, tools }) => this.#offer(turn, tools))
      .on("model-answered", ({ turn }, response) => {
        if ("reply" in response && response.reply.tool_calls?.length)
          this.#turns.get(turn)?.rounds.push({ text: response.reply.content ?? "", calls: [] });
      })
      .on("tool-called", (call) => this.#called(call))
      .on("tool-answered", ({ id, signal }, text, hasFailed) => {
        const call = this.#calls.get(id);
        if (!call) return;
        Object.assign(call, { text, hasFailed });
        if (hasFailed && signal.aborted) call.stop ??= "during";
        if (taskIn(text)?.isJoined !== false) call.ended = this.#now();
      })
      .on("task", (_extension, task, path) => hasEnded(task) && this.#taskEnded(task, path))
      .on("user-asked", (exchange) => this.#asked(exchange))
      .on("user-answered", (exchange, answer) => this.#end(exchange, { answer }))
      .on("ask-began", (ask) => {
        const wait = { prompt: promptOf(ask.messages), began: this.#now(), ended: Infinity };
        this.#calls.get(hostCallOf(ask.call))?.asks.push(wait);
        this.#follow(ask, wait);
      })
      .on("ask-ended", (ask, answer, failed) => this.#end(ask, { answer, failed }))
      .on("reloaded", (extension) => {
        // A tool that may call other extensions may have called one that changed. A provider or a channel changes no result.
        const hasTools = host.registrations.list().some(({ name, tools }) => name === extension && tools);
        for (const call of this.#calls.values()) {
          const mayReach = hasTools && host.folders.get(call.extension ?? "")?.uses.length !== 0;
          if (mayReach || call.extension === extension) this.#superseded.add(call);
        }
        if (!keepsOldCode) this.#outdate();
        for (const [turn, seen] of this.#turns) seen.tools &&= liveTools(host.agentContext(turn));
      });
  }

  /** The turns that have ended, of one conversation or of all, without secrets and this machine's paths. */
  recordingOf(conversation?: string): Recording {
    const selection = this.#select(conversation);
    if (selection.turns.length > 0) return transcribe(selection);
    const where = conversation === undefined ? "" : ` in the conversation ${JSON.stringify(conversation)}`;
    throw new SetupError(`there is nothing to record, because no turn has ended${where}. Send a message first.`);
  }

  /** Sentences for the user on what that recording leaves out, does not run or does not compare, and on what may differ. */
  omissionsOf(conversation?: string): string[] {
    return omissionsIn(this.#select(conversation));
  }

  #select(conversation: string | undefined): Selection {
    return select([...this.#turns.values()], [...this.#calls.values()], conversation, new Mask(this.#host));
  }

  #outdate(): void {
    for (const call of this.#superseded) call.isOutdated = true;
    this.#superseded.clear();
  }

  #now(): number {
    this.#last = Math.max(performance.now(), this.#last + INSTANT);
    return this.#last;
  }

  /** A turn that had no tools yet has only now left the queue, and so moves to the end. */
  #offer(turn: Turn, tools: ToolDef[] | undefined): void {
    const seen = this.#turns.get(turn);
    if (!seen) return;
    if (!seen.tools) this.#turns.delete(turn);
    this.#turns.set(turn, Object.assign(seen, { tools }));
  }

  #called({ id, turn, name, args, signal }: HostCall): void {
    const seen = turn && this.#turns.get(turn);
    if (seen) this.#outdate();
    const call: TimedCall = {
      ...{ name, args, questions: [], asks: [], text: "", hasFailed: false, began: this.#now(), ended: Infinity },
      definition: seen?.tools?.find((tool) => tool.name === name),
      extension: this.#host.registrations.withTool(name)?.name,
      stop: signal.aborted ? "before" : undefined,
    };
    seen?.rounds.at(-1)?.calls.push(call);
    this.#calls.set(id, call);
  }

  #taskEnded(task: TaskInfo, path: string | undefined): void {
    const calls = [...this.#calls.values()];
    const call = this.#calls.get(hostCallOf(path)) ?? calls.find(({ text }) => taskIn(text)?.id === task.id);
    // A task that the host had given up on ended for the model with the host's error.
    if (!call || call.ended < Infinity) return;
    // A cancelled task withdraws its questions before it ends, so it counts as ended when it was told to.
    const canceller = calls.findLast(
      ({ definition, args }) => (!definition || isTaskTool(definition)) && args.includes(task.id),
    );
    call.task = task;
    call.ended = task.state === "cancelled" && canceller ? canceller.began : this.#now();
  }

  #asked(exchange: UserExchange): void {
    const { call: path = "", message, signal } = exchange;
    const call = this.#calls.get(hostCallOf(path));
    if (!call || message.kind === "tell") return;
    const isPassedOn = (one: TimedCall["questions"][number]): boolean =>
      message.kind === "approve" && one.kind === "approve" && one.path === path && one.ended === Infinity;
    // Word of a chat's question may come after its call has timed out.
    const began = signal ? this.#now() : Math.min(this.#now(), call.ended - INSTANT / 2);
    const question = call.questions.find(isPassedOn) ?? { ...questionOf(message), path, began, ended: Infinity };
    if (!call.questions.includes(question) && began < call.ended) call.questions.push(question);
    question.isFromChat = !signal;
    this.#follow(exchange, question);
  }

  /** Whatever comes after a question was withdrawn is no answer, such as the "no" of a prompt that was closed. */
  #follow(request: Ask | UserExchange, wait: Span & (RecordedAsk | RecordedQuestion)): void {
    this.#waits.set(request, wait);
    const withdraw = (): void => this.#end(request, { withdrawn: true });
    if (request.signal?.aborted) withdraw();
    else request.signal?.addEventListener("abort", withdraw);
  }

  #end(request: Ask | UserExchange, ending: Partial<RecordedAsk & RecordedQuestion>): void {
    const wait = this.#waits.get(request);
    if (wait?.ended === Infinity) Object.assign(wait, ending, { ended: this.#now() });
  }
}
