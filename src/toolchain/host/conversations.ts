import { TURN_REPLAY_MS } from "../../runtime/protocol/limits.js";
import type { Conversation, ConversationSummary, Message } from "../../runtime/protocol/wire.js";
import { Queue } from "../../runtime/util/queue.js";
import { describeThrown } from "../../runtime/util/thrown.js";
import { Refusal } from "./refusal.js";
import type { Turn } from "./turn.js";

const TITLE_LENGTH = 60;

/** Answers a turn, adding to the conversation's messages as it goes. */
export type Agent = (turn: Turn, messages: Message[]) => Promise<string>;

/** Conversations in memory. Each runs its turns one at a time. */
export class Conversations {
  readonly #agent: Agent;
  readonly #conversations = new Map<string, { conversation: Conversation; queue: Queue }>();
  readonly #turns = new Map<string, Turn>();

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  post(turn: Turn): void {
    const { conversation: id, channel, text } = turn.record;
    const title = [...text.slice(0, TITLE_LENGTH * 2)].slice(0, TITLE_LENGTH).join("");
    const entry = this.#conversations.get(id) ?? {
      conversation: { id, channel, title, updated_at: new Date().toISOString(), messages: [] },
      queue: new Queue(),
    };
    if (entry.conversation.channel !== channel) throw new Refusal(409, "the conversation belongs to another channel");
    this.#conversations.set(id, entry);
    this.#turns.set(turn.id, turn);
    void entry.queue.run(() => this.#run(turn, entry.conversation));
  }

  turn(id: string): Turn {
    const turn = this.#turns.get(id);
    if (!turn) throw new Refusal(404, "turn not found");
    return turn;
  }

  get(id: string): Conversation {
    const entry = this.#conversations.get(id);
    if (!entry) throw new Refusal(404, "conversation not found");
    return entry.conversation;
  }

  list(channel: string | null): ConversationSummary[] {
    return [...this.#conversations.values()]
      .map(({ conversation: { messages, ...summary } }) => summary)
      .filter((summary) => !channel || summary.channel === channel)
      .sort((a, b) => b.updated_at.localeCompare(a.updated_at));
  }

  async #run(turn: Turn, conversation: Conversation): Promise<void> {
    const outcome = await this.#agent(turn, conversation.messages).then(
      (reply) => ({ reply }),
      (error) => ({ error: describeThrown(error) }),
    );
    conversation.updated_at = new Date().toISOString();
    turn.end(outcome);
    setTimeout(() => this.#turns.delete(turn.id), TURN_REPLAY_MS).unref();
  }
}
