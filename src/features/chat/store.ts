import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  readRecord,
  recordsIn,
  refuseNewerFormat,
  replacePrivateFile,
  withRoomFor,
  writeRecord,
} from "../../core/extension/state-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import type { SentFile, UserMessage } from "../../core/protocol/user.js";
import type { AgentEvent } from "../../core/protocol/wake.js";

/** Format 1 has only some of the fields of format 2, with the same meanings. */
const FORMAT = 2;
const WAITING_FORMAT = 1;
/** With more messages than this in the state's file, one that has to wait gets a file of its own. */
const INBOX_LENGTH = 20;
const SPARE_BYTES = 4096;

/** One message of a reply: Markdown, or a file that the channel keeps. */
export type Piece = string | SentFile;

/** A message that has not been answered in full. Each field is saved before the step that it leads to is taken. */
export interface Pending {
  /** Its place in the order of arrival. The store sets it. */
  number?: number;
  chat: string;
  thread?: string;
  /** Empty for events, and for a message with files that a tool sends. */
  sender: string;
  /** The turn's text. For events it is empty until they are posted, and more may join them until then. */
  text: string;
  events?: AgentEvent[];
  /** The paths of the voice notes that `text` names, until they have been transcribed. */
  voice?: string[];
  /** It is the command `/new`, and gets no turn. */
  isNew?: boolean;
  /** The turn may have been posted. The conversation had at least this many messages just before. */
  postedAfter?: number;
  /** How many turns with the same text were posted between that point and this one. */
  repeats?: number;
  /** Where it was posted. Default: the chat's first conversation. */
  conversation?: string;
  turn?: string;
  /** Markdown that goes before the reply. */
  preface?: string;
  /** The id of the message that shows the turn's progress. */
  progress?: string;
  /** What is left to send of the reply. */
  pieces?: Piece[];
  /** Since when the service has failed to take the next piece. */
  failingSince?: number;
}

/** A question that was put to the person. One that a restart cut short has no `closedAt`. */
export interface Asked extends Pick<UserMessage, "kind" | "choices" | "hasOwnSkip"> {
  /** The id's first four digits are the code that a person types. */
  id: string;
  chat: string;
  askedAt: number;
  closedAt?: number;
  wasAnswered?: boolean;
  /** The question's answer was a word that gives consent. */
  gotConsent?: boolean;
  /** Something else has been said in the chat since. */
  isSuperseded?: boolean;
}

export interface ChatState {
  inbox: Pending[];
  /** The chat and id of the latest messages. */
  seen: string[];
  /** Who has been told their id. */
  strangers: string[];
  questions: Asked[];
  /** The chats in which the agent has asked something in its own words, and has had no message since. */
  awaitingReply: string[];
  /** The ids of the latest batch of events from each line, which its sender may offer again. */
  taken: { line: string; ids: string[] }[];
  /** What each chat's next turn begins with, such as what tools have told the person since its last. */
  told: { chat: string; note: string }[];
  /** The conversation of each chat that has left its first. */
  conversations: { chat: string; id: string }[];
  /** Markdown that says what was given up, until the service takes it. */
  owed: { chat: string; notice: string }[];
  /** Where and when the owner last wrote in private. */
  owner?: { user: string; chat: string; wroteAt: number };
}

/**
 * All that a chat channel must still know after a SIGKILL, in one file, so that each step is saved whole or not at all.
 * A backlog would make each step write it all, so a message is set aside in `waiting/` while nothing happens to it.
 */
export class Store {
  readonly state: ChatState;
  readonly #file: string;
  readonly #onFailure: (error: unknown) => void;
  readonly #waiting: string;
  readonly #aside = new Set<Pending>();
  #lastNumber: number;
  #closedBy: unknown;

  /** After a failed save, memory and disk differ, so `onFailure` must end the channel. */
  constructor(file: string, onFailure: (error: unknown) => void) {
    this.#file = file;
    this.#onFailure = onFailure;
    this.state = readState(file);
    this.#waiting = join(dirname(file), "waiting");
    for (const folder of [dirname(file), this.#waiting].filter((one) => existsSync(one)))
      for (const name of readdirSync(folder)) if (name.endsWith(".new")) rmSync(join(folder, name), { force: true });
    for (const [index, message] of this.state.inbox.entries()) message.number ??= index + 1;
    // Of a message that is in both places, the state has the later version.
    const inState = new Set(this.state.inbox.map(({ number }) => String(number)));
    for (const name of recordsIn(this.#waiting))
      if (!inState.has(name)) this.#aside.add(readWaiting(join(this.#waiting, `${name}.json`)));
    this.#lastNumber = this.messages().at(-1)?.number ?? 0;
  }

  /** All that are unanswered, oldest first. */
  messages(): Pending[] {
    return [...this.state.inbox, ...this.#aside].sort((a, b) => (a.number ?? 0) - (b.number ?? 0));
  }

  /** The caller saves the store. */
  add(message: Pending): Pending {
    message.number = ++this.#lastNumber;
    this.state.inbox.push(message);
    return message;
  }

  /** For a message that has been saved, and that will not change until `takeUp`. */
  setAside(message: Pending): void {
    const { inbox } = this.state;
    const index = inbox.length > INBOX_LENGTH ? inbox.indexOf(message) : -1;
    if (index === -1) return;
    this.#write(() => writeRecord(this.#fileOf(message), WAITING_FORMAT, message, { flush: true }));
    inbox.splice(index, 1);
    this.#aside.add(message);
  }

  takeUp(message: Pending): void {
    if (this.#aside.delete(message)) this.state.inbox.push(message);
  }

  /** The caller saves the store. */
  remove(message: Pending): void {
    this.#write(() => rmSync(this.#fileOf(message), { force: true }));
    if (!this.#aside.delete(message)) this.state.inbox = this.state.inbox.filter((other) => other !== message);
  }

  throwIfClosed(): void {
    if (this.#closedBy) throw this.#closedBy;
  }

  /** Saving is synchronous, so that nothing can act on a change that is not yet on the disk. */
  save(): void {
    this.#write(() => replacePrivateFile(this.#file, this.#text, { flush: true }));
  }

  /** Takes a step that must not be repeated, and saves. On a full disk the step is not taken. */
  async saveAfter(step: () => Promise<void>): Promise<void> {
    this.throwIfClosed();
    let isInStep = false;
    // Other chats may add to the state meanwhile.
    const room = 2 * Buffer.byteLength(this.#text) + SPARE_BYTES;
    await withRoomFor(this.#file, room, async (replace) => {
      isInStep = true;
      await step();
      isInStep = false;
      replace(this.#text);
    }).catch((error) => Promise.reject(isInStep ? error : this.#fail(error)));
  }

  /** The next process may read the file from now on. */
  close(): void {
    this.#closedBy ??= new Error("the channel has stopped");
  }

  get #text(): string {
    return JSON.stringify({ format: FORMAT, ...this.state });
  }

  #fileOf({ number }: Pending): string {
    return join(this.#waiting, `${number}.json`);
  }

  #write(change: () => void): void {
    this.throwIfClosed();
    try {
      change();
    } catch (error) {
      throw this.#fail(error);
    }
  }

  #fail(cause: unknown): unknown {
    this.#closedBy = new Error(`cannot save ${this.#file}`, { cause });
    this.#onFailure(this.#closedBy);
    return this.#closedBy;
  }
}

/** Adds to a list that keeps only its latest items. */
export function remember<Item>(list: Item[], item: Item, limit: number): void {
  list.splice(0, list.push(item) - limit);
}

function readState(file: string): ChatState {
  const added = { awaitingReply: [], taken: [], told: [], conversations: [], owed: [] };
  if (!existsSync(file)) return { inbox: [], seen: [], strangers: [], questions: [], ...added };
  const parsed = parseJson(new TextDecoder().decode(readFileSync(file)));
  const { format, ...state } = isObject(parsed) ? parsed : ({} as Record<string, unknown>);
  refuseNewerFormat(file, format, FORMAT);
  if (
    (format === 1 || format === FORMAT) &&
    [state.inbox, state.seen, state.strangers, state.questions].every(Array.isArray)
  )
    return { ...added, ...state } as unknown as ChatState;
  throw new SetupError(`${file} is damaged. Move it away to start afresh; it holds the messages that await a reply.`);
}

function readWaiting(file: string): Pending {
  const { format: _, ...message } = readRecord<Pending & { format: number }>(file, WAITING_FORMAT) ?? {};
  if ("chat" in message) return message as Pending;
  throw new SetupError(`${file} is damaged. Move it away to go on; it holds one message that awaits a reply.`);
}
