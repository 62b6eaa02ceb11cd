import { randomUUID } from "node:crypto";
import type { Catalog } from "../../core/catalog/catalog.js";
import type { Reply, ToolDef } from "../../core/protocol/wire.js";
import { deferred } from "../../core/util/waiting.js";

/** One tool call of a turn. */
export interface TurnCall {
  /** The name of the tool. */
  name: string;
  /** The arguments, as the JSON text that the model wrote. */
  args: string;
  /** What the model was told. A failure is `error: <message>`. */
  result: string;
  /** How long the call took. */
  milliseconds: number;
}

/** A message that was posted to the host, and what came of it. */
export interface TurnRecord {
  /** The id of the conversation. */
  conversation: string;
  /** The id of the channel that posted the message. */
  channel: string;
  /** The message. */
  text: string;
  /** The tool calls that the model made, in order. */
  calls: TurnCall[];
  /** The agent's reply, once the turn has succeeded. */
  reply?: string;
  /** Why the turn failed, if it did. */
  error?: string;
}

/** What holds for one turn alone. */
export interface TurnOptions {
  tools?: Catalog;
  /** As `provider:model`, or `null` for the built-in provider. Default: the host's. */
  model?: string | null;
  /** Ends the turn, which the real host cannot do. It must abort when the host closes too. */
  signal?: AbortSignal;
  /** Gives each reply in place of any model, as a replay does. */
  script?(tools: ToolDef[]): Promise<Reply>;
  /** Holds back each call until it is due, as a replay does. */
  beforeCall?(): Promise<{ isTask: boolean }>;
  /** The tools that must not run, whoever calls them. */
  mocked?: string[];
}

export interface WireEvent {
  name: "log" | "done" | "error";
  data: object;
}

/** A turn's events, kept so that any reader gets them from the first. */
export class Turn {
  readonly id = randomUUID();
  readonly record: TurnRecord;
  readonly options: TurnOptions;
  readonly #events: WireEvent[] = [];
  readonly #readers = new Set<(event: WireEvent) => void>();
  readonly #ended = deferred<TurnRecord>();

  constructor(posted: Omit<TurnRecord, "calls">, options: TurnOptions = {}) {
    this.record = { ...posted, calls: [] };
    this.options = options;
  }

  get ended(): Promise<TurnRecord> {
    return this.#ended.promise;
  }

  log(call: TurnCall): void {
    const { name, args, result } = call;
    this.record.calls.push(call);
    this.#emit({ name: "log", data: { line: `[${name}] ${args}`, name, args, result } });
  }

  end(ending: { reply: string } | { error: string }): void {
    Object.assign(this.record, ending);
    this.#emit("reply" in ending ? { name: "done", data: { text: ending.reply } } : { name: "error", data: ending });
    this.#ended.resolve(this.record);
  }

  /** Returns the way to stop reading. */
  read(reader: (event: WireEvent) => void): () => void {
    for (const event of this.#events) reader(event);
    this.#readers.add(reader);
    return () => this.#readers.delete(reader);
  }

  #emit(event: WireEvent): void {
    this.#events.push(event);
    for (const reader of this.#readers) reader(event);
  }
}
