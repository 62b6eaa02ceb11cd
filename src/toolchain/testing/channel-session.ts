import type { SentFile, UserMessage } from "../../core/protocol/user.js";
import type { TestHost } from "./test-host.js";

/** Your fake of a chat service. It must hold a message until the channel is connected to take it. */
export interface ChatService {
  /** The first id in the channel's `users`. */
  owner: string;
  /** An id that is not in the channel's `users`. */
  stranger: string;
  /** Makes somebody write to the bot. In a group, address the message so that the bot gets it. */
  write(message: { sender: string; text: string; isGroup: boolean }): unknown;
  /**
   * Gives every message that the bot has sent, in order. `to` is the user's id for a private chat, and anything else
   * for a group.
   */
  sent(): { to: string; text: string }[];
  /** Makes the service deliver the last message again, with the same id. */
  repeat?(): unknown;
  /** Makes the owner press a button of the last message that had any. The first button is 0. */
  press?(index: number): unknown;
  /** Makes the owner send a file in private. */
  attach?(file: { name: string; content: string }): unknown;
  /** Makes the owner send several files at once in private, as the service's app would. */
  album?(files: { name: string; content: string }[]): unknown;
  /** Makes the owner reply in private to an earlier message, which has the text `quote`. */
  reply?(message: { text: string; quote: string }): unknown;
  /** Makes the owner forward somebody else's message in private. */
  forward?(text: string): unknown;
  /** Makes the owner give a command in private, such as `new`, from the service's menu if it has one. */
  command?(name: string): unknown;
  /** Gives every file that the bot has sent, in order, with its content as text. */
  sentFiles?(): { to: string; name: string; content: string }[];
  /** Gives the new text of every edit that the bot has made, in order. */
  edits?(): string[];
}

export interface Session {
  host: TestHost;
  service: ChatService;
  extension: string;
  channel: string;
  until<Found>(what: string, find: () => Found): Promise<NonNullable<Found>>;
  /** Saves a file as a tool's result. */
  saveFile(name: string, content: string): SentFile;
  /** Sends the person a message through the channel, as another extension's `user` does. */
  deliver(message: UserMessage): Promise<string | undefined>;
}

export interface Probe {
  /** The optional function of the service without which it is left out. */
  needs?: keyof ChatService;
  run(session: Session): Promise<void>;
}

export function assert(holds: unknown, problem: string): void {
  if (!holds) throw new Error(problem);
}

export async function say({ service }: Session, text: string): Promise<void> {
  await service.write({ sender: service.owner, text, isGroup: false });
}

export function sentWith({ service }: Session, word: string): { to: string; text: string }[] {
  return service.sent().filter(({ text }) => text.includes(word));
}

export async function arrival(session: Session, word: string): Promise<void> {
  const { to } = await session.until(`a message with "${word}"`, () => sentWith(session, word)[0]);
  assert(to === session.service.owner, `the message with "${word}" went to ${to}, and not to the owner in private`);
}

export async function exchange(session: Session, text: string, reply: string): Promise<void> {
  session.host.script(reply);
  await say(session, text);
  await arrival(session, reply);
}
