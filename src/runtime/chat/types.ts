import type { ChatStatus } from "../protocol/user.js";

/** A message from a chat service. */
export interface Incoming {
  /** The same each time that the service delivers this message, and like no other in its chat. */
  id: string;
  /** Where to answer. Its conversation is `${channel.id}:${chat}`. */
  chat: string;
  /** The id of who wrote it, as the service vouches for it. */
  sender: string;
  text: string;
  /** Others can read this chat. */
  isGroup?: boolean;
  files?: IncomingFile[];
  /** It is a press of the button that has this id, from `SendOptions.buttonId`. Its `text` is not read. */
  button?: string;
  /** Markdown to answer with, in place of a turn: a greeting, say. */
  reply?: string;
}

/** A photo or file of a message. */
export interface IncomingFile {
  /** As the sender named it. It is made safe before it is used. */
  name: string;
  /** In bytes, if the service tells. */
  size?: number;
  /** Called only for a sender who is admitted. */
  download(signal: AbortSignal): Promise<Response>;
}

export interface SendOptions {
  /** The answers to a question, which may be shown as buttons. The text says how to type one. */
  choices?: string[];
  /** A short ASCII id for the button of `choices[index]`. Give it back as `button` when that is pressed. */
  buttonId(index: number): string;
  /** Aborts when the message is no longer wanted, or has taken too long. */
  signal: AbortSignal;
}

/** What a `ChatChannel`'s author writes. */
export interface Transport {
  id: string;
  users: readonly string[];
  maxLength: number;
  maxFileSize: number;
  listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal): unknown;
  send(chat: string, markdown: string, options: SendOptions): unknown;
  typing?(chat: string): unknown;
  privateChat?(user: string): string | Promise<string>;
}

/** What the callback server needs of a `ChatChannel`, which may come from another copy of this package. */
export interface ChatHandle {
  status(): ChatStatus;
  /** Resolves once the message is delivered. */
  deliver(message: unknown, signal: AbortSignal): Promise<{ answer?: Promise<string | undefined> }>;
}

export const CHAT: unique symbol = Symbol.for("golem-agent-sdk.chat");

export function chatOf(channel: object | undefined): ChatHandle | undefined {
  return (channel as { [CHAT]?: ChatHandle } | undefined)?.[CHAT];
}
