import { randomBytes } from "node:crypto";
import { CANNOT_FIT, limitInRefusal } from "../../core/protocol/too-long.js";
import { firstConversationOf, freshConversation } from "../../core/protocol/user.js";
import { recapOf, withoutNotes, withoutRecap } from "../../core/protocol/wake.js";
import type { Message } from "../../core/protocol/wire.js";
import { shorten } from "../../core/util/text.js";
import type { ChatState } from "./store.js";

/** Of what a fresh conversation is told: how many exchanges, and how much of each text. */
const EXCHANGES = 4;
const TEXT_LENGTH = 1000;

/** Which of Golem's conversations each chat is in. The host can neither shorten one nor clear it. */
export class Conversations {
  readonly #channel: string;
  readonly #state: ChatState;

  constructor(channel: string, state: ChatState) {
    this.#channel = channel;
    this.#state = state;
  }

  firstOf(chat: string): string {
    return `${this.#channel}:${chat}`;
  }

  currentOf(chat: string): string {
    const id = this.#state.conversations.find((one) => one.chat === chat)?.id;
    // The channel may have been given another id since.
    return id && firstConversationOf(id) === this.firstOf(chat) ? id : this.firstOf(chat);
  }

  /** For any conversation that a chat has had. */
  chatOf(conversation: string): string {
    const [first, prefix] = [firstConversationOf(conversation), this.firstOf("")];
    if (first.startsWith(prefix) && first !== prefix) return first.slice(prefix.length);
    throw new Error(`the channel ${this.#channel} has no conversation ${JSON.stringify(conversation)}`);
  }

  /** Its first turn begins with the `recap`. The caller saves the store. */
  startFresh(chat: string, recap?: string): void {
    const state = this.#state;
    const id = freshConversation(this.firstOf(chat), randomBytes(6).toString("hex"));
    state.conversations = [...state.conversations.filter((one) => one.chat !== chat), { chat, id }];
    state.told = state.told.filter((one) => one.chat !== chat || withoutRecap(one.note));
    if (recap) state.told.unshift({ chat, note: recap });
  }
}

/** Whether a turn's error says that its conversation has outgrown the model. */
export function isOutgrown(error: string): boolean {
  return limitInRefusal(error) !== undefined && !error.includes(CANNOT_FIT);
}

/** The last few exchanges of a conversation, if it has any. */
export function recapFrom(messages: Message[]): string | undefined {
  const starts = [...messages.keys()].filter((index) => messages[index]?.role === "user").slice(-EXCHANGES);
  const exchanges = starts.map((start, index) => {
    const [asked, ...rest] = messages.slice(start, starts[index + 1]);
    const tools = new Set(rest.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => call.function.name)));
    return {
      user: shorten(withoutNotes(asked?.content ?? ""), TEXT_LENGTH),
      toolsThatRan: tools.size > 0 ? shorten([...tools].join(", "), TEXT_LENGTH) : undefined,
      you: shorten(rest.findLast(({ role }) => role === "assistant")?.content ?? "", TEXT_LENGTH),
    };
  });
  return exchanges.length > 0 ? recapOf(exchanges) : undefined;
}
