import type { Extension } from "../../core/extension/extension.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import { Activity } from "./activity.js";
import type { Conversations } from "./conversations.js";
import type { Events, TurnOutcome } from "./events.js";
import type { Files } from "./files.js";
import { filesLinkedIn } from "./links.js";
import { escapeMarkdown } from "./markdown.js";
import type { Outbox } from "./outbox.js";
import type { Questions } from "./questions.js";
import type { Sender } from "./sender.js";
import type { Pending, Piece, Store } from "./store.js";
import type { Turns } from "./turns.js";
import type { Transport } from "./types.js";
import { hear } from "./voice.js";

const FRESH = "This is a fresh conversation. Golem still has its memories, and reminders and tasks still arrive.";
const KEEPS_FAILING = "If this keeps happening, /new starts a fresh conversation.";

interface Parts {
  extension: Extension;
  transport: Transport;
  store: Store;
  conversations: Conversations;
  turns: Turns;
  events: Events;
  files: Files;
  sender: Sender;
  outbox: Outbox;
  questions: Questions;
  stop: AbortSignal;
  onFailure(error: unknown): void;
}

/** Answers the stored messages: those of one chat in order, and chats side by side. */
export class Inbox {
  readonly #parts: Parts;
  readonly #queues = new Queue();
  /** The chats whose last turn failed. A provider may refuse a conversation for good in words that are not known here. */
  readonly #failing = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The message must be in the store, where it stays until it has been answered. More may join it until it `isWhole`. */
  answer(message: Pending, isWhole?: Promise<void>): void {
    const { store, stop, onFailure } = this.#parts;
    const fail = (error: unknown): unknown => stop.aborted || onFailure(error);
    const mustWait = this.isBusyIn(message.chat) && !message.events;
    const settled = Promise.resolve(isWhole)
      .then(() => mustWait && store.setAside(message))
      .catch(fail);
    this.#queues.run(() => settled.then(() => this.#answer(message)), message.chat).catch(fail);
  }

  /** Drops a sender's messages that have not been posted, and gives their number. The caller saves the store. */
  drop(chat: string, sender: string): number {
    const { store } = this.#parts;
    const waiting = store
      .messages()
      .filter((one) => one.chat === chat && one.sender === sender && !one.isNew && !one.pieces)
      .filter(({ postedAfter }) => postedAfter === undefined);
    for (const message of waiting) this.withdraw(message);
    return waiting.length;
  }

  /** With nothing left to send, the message is passed over when its time comes. The caller saves the store. */
  withdraw(message: Pending): void {
    Object.assign(message, { pieces: [], voice: undefined });
    this.#parts.store.remove(message);
  }

  isBusyIn(chat: string): boolean {
    return this.#queues.isBusy(chat);
  }

  hasTurnIn(chat: string): boolean {
    return this.#parts.store.state.inbox.some(
      (one) => one.chat === chat && one.postedAfter !== undefined && !one.pieces,
    );
  }

  idle(): Promise<void> {
    return this.#queues.idle();
  }

  /** Sends what is left of a stored message's pieces, and gives the reason if one was given up. */
  async send(message: Pending, begunAt = Date.now()): Promise<string | undefined> {
    const { store, outbox, questions } = this.#parts;
    const { chat, pieces = [] } = message;
    if (pieces.length > 0)
      questions.noteSaidIn(chat, pieces.filter((piece) => typeof piece === "string").join("\n"), begunAt);
    const problem = await outbox.sendStored(message, pieces);
    store.remove(message);
    store.save();
    return problem;
  }

  async #answer(message: Pending): Promise<void> {
    const { store, stop } = this.#parts;
    const begunAt = Date.now();
    stop.throwIfAborted();
    store.takeUp(message);
    if (!store.state.inbox.includes(message)) return;
    if (!message.pieces) await this.#prepareReply(message);
    await this.send(message, begunAt);
  }

  async #prepareReply(message: Pending): Promise<void> {
    const { store, conversations, events, sender } = this.#parts;
    if (message.isNew) {
      conversations.startFresh(message.chat);
      message.pieces = sender.split(FRESH);
      return store.save();
    }
    // Nobody is waiting for the reply to events, and there may be none.
    const activity = message.events ? undefined : new Activity(this.#parts, message);
    try {
      if (message.voice) await this.#hear(message);
      if (message.pieces) return;
      const reply = await events.replyTo(message, () => this.#run(message, activity));
      message.pieces ??= this.#piecesOf(reply);
      store.save();
    } finally {
      activity?.end();
    }
  }

  async #run(message: Pending, activity: Activity | undefined): Promise<TurnOutcome> {
    const { turns, events } = this.#parts;
    const outcome = await turns.run(message, {
      seal: () => events.seal(message),
      onCall: (name) => activity?.noteCall(name),
    });
    const hasFailedBefore = this.#failing.delete(message.chat);
    if (!("error" in outcome) || message.preface) return outcome;
    this.#failing.add(message.chat);
    return hasFailedBefore ? { ...outcome, error: `${outcome.error}\n\n${KEEPS_FAILING}` } : outcome;
  }

  #piecesOf(reply: string): Piece[] {
    const { files, sender } = this.#parts;
    const linked = filesLinkedIn(reply);
    const kept = linked.files.flatMap((file): Piece[] => {
      try {
        return [files.keep(file)];
      } catch (error) {
        return sender.split(escapeMarkdown(describeThrown(error)));
      }
    });
    return [...sender.split(linked.text), ...kept];
  }

  /** A voice note that came by itself and was not understood gets no turn, and its reply says why. */
  async #hear(message: Pending): Promise<void> {
    const { extension, store, sender, outbox, stop } = this.#parts;
    const { text, problem = "" } = await hear(extension, message, stop);
    Object.assign(message, { text, voice: undefined }, !text && { pieces: sender.split(problem) });
    store.save();
    if (text && problem) await outbox.notify(message, problem);
  }
}
