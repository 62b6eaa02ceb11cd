import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { newerFormat, replacePrivateFile, withRoomFor } from "../../core/extension/state-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import type { UserMessage } from "../../core/protocol/user.js";
import type { AgentEvent } from "../../core/protocol/wake.js";

/** Format 1 has no events, notes or voice notes, and is otherwise the same. */
const FORMAT = 2;
const SPARE_BYTES = 4096;

/** A message that has not been answered in full. Each field is saved before the step that it leads to is taken. */
export interface Pending {
  chat: string;
  /** Empty for events. */
  sender: string;
  /** The turn's text. For events it is empty until they are posted, and more may join them until then. */
  text: string;
  events?: AgentEvent[];
  /** The paths of the voice notes that `text` names, until they have been transcribed. */
  voice?: string[];
  /** The turn may have been posted. The conversation had this many messages just before. */
  postedAfter?: number;
  turn?: string;
  /** What is left to send of the reply. */
  pieces?: string[];
}

/** A question that was put to the person. One that a restart cut short has no `closedAt`. */
export interface Asked extends Pick<UserMessage, "kind" | "choices"> {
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
  /** What tools have told the person in each chat since its last turn. */
  told: { chat: string; note: string }[];
  /** Where and when the owner last wrote in private. */
  owner?: { user: string; chat: string; wroteAt: number };
}

/** All that a chat channel must still know after a SIGKILL, in one file, so that each step is saved whole or not at all. */
export class Store {
  readonly state: ChatState;
  readonly #file: string;
  readonly #onFailure: (error: unknown) => void;
  #closedBy: unknown;

  /** After a failed save, memory and disk differ, so `onFailure` must end the channel. */
  constructor(file: string, onFailure: (error: unknown) => void) {
    this.#file = file;
    this.#onFailure = onFailure;
    this.state = readState(file);
    const drafts = readdirSync(dirname(file)).filter(
      (name) => name.startsWith(basename(file)) && name.endsWith(".new"),
    );
    for (const name of drafts) rmSync(join(dirname(file), name), { force: true });
  }

  throwIfClosed(): void {
    if (this.#closedBy) throw this.#closedBy;
  }

  /** Saving is synchronous, so that nothing can act on a change that is not yet on the disk. */
  save(): void {
    this.throwIfClosed();
    try {
      replacePrivateFile(this.#file, this.#text, { flush: true });
    } catch (error) {
      throw this.#fail(error);
    }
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
  const added = { awaitingReply: [], taken: [], told: [] };
  if (!existsSync(file)) return { inbox: [], seen: [], strangers: [], questions: [], ...added };
  const parsed = parseJson(new TextDecoder().decode(readFileSync(file)));
  const { format, ...state } = isObject(parsed) ? parsed : ({} as Record<string, unknown>);
  if (typeof format === "number" && format > FORMAT) throw newerFormat(file, format);
  if (
    (format === 1 || format === FORMAT) &&
    [state.inbox, state.seen, state.strangers, state.questions].every(Array.isArray)
  )
    return { ...added, ...state } as unknown as ChatState;
  throw new SetupError(`${file} is damaged. Move it away to start afresh; it holds the messages that await a reply.`);
}
