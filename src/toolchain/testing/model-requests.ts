import type { Message, ToolDef } from "../../core/protocol/wire.js";

/** What the model was sent in one round of a turn. */
export interface ModelRequest {
  /** The conversation so far, starting with the system message. */
  messages: Message[];
  /** The tools that it was offered. */
  tools: ToolDef[];
}

/** By the first message after the system's. */
const histories = new WeakMap<Message, { messages: Message[] }>();

/**
 * Each request of a conversation repeats the ones before it, so a copy of each would take quadratic memory. They share
 * the latest, and cut their own from it when it is first read.
 */
export function recordRequest(messages: Message[], tools: ToolDef[]): ModelRequest {
  const [, first] = messages;
  if (!first) return { messages, tools };
  const history = histories.get(first) ?? { messages };
  history.messages = messages;
  histories.set(first, history);
  return viewOf(history, messages.length, tools);
}

function viewOf(history: { messages: Message[] }, length: number, tools: ToolDef[]): ModelRequest {
  let own: Message[] | undefined;
  return {
    get messages() {
      own ??= history.messages.slice(0, length);
      return own;
    },
    set messages(given) {
      own = given;
    },
    tools,
  };
}
