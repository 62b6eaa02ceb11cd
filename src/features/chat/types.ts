import type { ChatStatus, Screen, UserAnswer } from "../../core/protocol/user.js";

/** A message from a chat service. */
export interface Incoming {
  /** The message's id. It must be unique in its chat, and the same if the service delivers the message again. */
  id: string;
  /** The id of the chat, to which the reply is sent. The conversation's id is `${channel.id}:${chat}`. */
  chat: string;
  /** The id of the person who wrote it, which is checked against `users`. Use an id that a sender cannot choose. */
  sender: string;
  /** What they wrote. */
  text: string;
  /** Whether other people can read this chat. */
  isGroup?: boolean;
  /** The text of the message that this one replies to. */
  quote?: string;
  /** The photos and files of that message. */
  quotedFiles?: IncomingFile[];
  /** Set for a forwarded message, to the name of its author. `text` and `files` are then theirs, and no request. */
  forwardedFrom?: string;
  /**
   * Set if the service may deliver what was sent at once, such as an album, as several messages. Those that have the same
   * value and come within a moment are one turn.
   */
  batch?: string;
  /** A thread within the chat's one conversation. The reply gets it as `SendOptions.thread`. */
  thread?: string;
  /** The photos and files that came with the message. */
  files?: IncomingFile[];
  /** If this is a press of a button, the id that `SendOptions.buttonId` gave that button. `text` is then ignored. */
  button?: string;
  /** Markdown to answer with, such as a greeting. If it is set, the agent does not get the message. */
  reply?: string;
}

/** A photo or file of a message. */
export interface IncomingFile {
  /** The name that the sender gave the file. It is made safe before it is used in a path. */
  name: string;
  /** The size in bytes, if the service gives it. */
  size?: number;
  /** Whether the sender spoke this themselves, as a voice note. Its words then become the text of the message. */
  isVoice?: boolean;
  /** Fetches the file. It is called only if the sender is one of the channel's `users`. */
  download(signal: AbortSignal): Promise<Response>;
}

/** What a `ChatChannel`'s `send` gets beside the text. */
export interface SendOptions {
  /**
   * If the message is a question, its possible answers. You may show them as buttons, but need not, since the text says
   * how to type one.
   */
  choices?: string[];
  /**
   * Gives a short ASCII id for the button of `choices[index]`. When it is pressed, pass the id as `Incoming.button`.
   */
  buttonId(index: number): string;
  /** The `thread` of the message that is being answered. */
  thread?: string;
  /** The message only shows progress, so it should notify nobody. */
  isQuiet?: boolean;
  /** Aborts when the message is no longer wanted, or has taken too long. */
  signal: AbortSignal;
}

/** What a `ChatChannel`'s author writes. */
export interface Transport {
  id: string;
  users: readonly string[];
  maxLength: number;
  maxFileSize: number;
  maxSendSize: number;
  listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal): unknown;
  send(chat: string, markdown: string, options: SendOptions): unknown;
  sendFile?(chat: string, file: File, options: Pick<SendOptions, "thread" | "signal">): unknown;
  edit?(chat: string, id: string, markdown: string): unknown;
  typing?(chat: string): unknown;
  privateChat?(user: string): string | Promise<string>;
}

/** What the callback server needs of a `ChatChannel`, which may come from another copy of this package. */
export interface ChatHandle {
  status(): ChatStatus;
  /** Resolves once the message is delivered, or is stored and will be. */
  deliver(message: unknown, signal: AbortSignal, screen: Screen): Promise<{ ending?: Promise<UserAnswer> }>;
}

export const COMMANDS = [
  { name: "new", description: "Start a fresh conversation" },
  { name: "stop", description: "Drop your messages that are still waiting" },
  { name: "help", description: "Show what you can send" },
] as const;

export const CHAT: unique symbol = Symbol.for("golem-agent-sdk.chat");

export function chatOf(channel: object | undefined): ChatHandle | undefined {
  return (channel as { [CHAT]?: ChatHandle } | undefined)?.[CHAT];
}
