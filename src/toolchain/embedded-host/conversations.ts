import { TURN_REPLAY_MS } from "../../core/protocol/limits.js";
import type { Conversation, ConversationSummary, Message } from "../../core/protocol/wire.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import { Refusal } from "./refusal.js";
import type { Turn } from "./turn.js";

const TITLE_LENGTH = 60;

/** Answers a turn, adding to the conversation's messages as it goes. The routes show them only after `save`. */
export type Agent = (turn: Turn, messages: Message[], save: () => void) => Promise<string>;

interface Entry {
  summary: ConversationSummary;
  messages: Message[];
  /** How many of the messages have been saved. */
  saved: number;
  queue: Queue;
}

/** Conversations in memory. Each runs its turns one at a time. */
export class Conversations {
  readonly #agent: Agent;
  /** In the order of their last saves. */
  readonly #conversations = new Map<string, Entry>();
  readonly #turns = new Map<string, Turn>();

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  post(turn: Turn): void {
    const { conversation: id, channel, text } = turn.record;
    const title = [...text.slice(0, TITLE_LENGTH * 2)].slice(0, TITLE_LENGTH).join("");
    const entry = this.#conversations.get(id) ?? {
      summary: { id, channel, title, updated_at: new Date().toISOString() },
      ...{ messages: [], saved: 0, queue: new Queue() },
    };
    if (entry.summary.channel !== channel) throw new Refusal(409, "the conversation belongs to another channel");
    this.#conversations.set(id, entry);
    this.#turns.set(turn.id, turn);
    void entry.queue.run(() => this.#run(turn, entry));
  }

  turn(id: string): Turn {
    const turn = this.#turns.get(id);
    if (!turn) throw new Refusal(404, "turn not found");
    return turn;
  }

  get(id: string): Conversation {
    const entry = this.#conversations.get(id);
    if (!entry) throw new Refusal(404, "conversation not found");
    return { ...entry.summary, messages: entry.messages.slice(0, entry.saved) };
  }

  channelOf(id: string): string | undefined {
    return this.#conversations.get(id)?.summary.channel;
  }

  /** Newest first. */
  list(channel: string | null): ConversationSummary[] {
    return [...this.#conversations.values()]
      .map(({ summary }) => summary)
      .filter((summary) => !channel || summary.channel === channel)
      .reverse();
  }

  async #run(turn: Turn, entry: Entry): Promise<void> {
    const ending = await this.#agent(turn, entry.messages, () => this.#save(entry)).then(
      (reply) => ({ reply }),
      (error) => ({ error: describeThrown(error) }),
    );
    if ("error" in ending) entry.messages.push({ role: "assistant", content: ending.error });
    this.#save(entry);
    turn.end(ending);
    setTimeout(() => this.#turns.delete(turn.id), TURN_REPLAY_MS).unref();
  }

  #save(entry: Entry): void {
    entry.saved = entry.messages.length;
    entry.summary.updated_at = new Date().toISOString();
    this.#conversations.delete(entry.summary.id);
    this.#conversations.set(entry.summary.id, entry);
  }
}
