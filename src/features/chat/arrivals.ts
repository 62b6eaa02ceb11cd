import type { Extension } from "../../core/extension/extension.js";
import { CHAT_MEMORY } from "../../core/protocol/limits.js";
import { Queue } from "../../core/util/queue.js";
import { counted } from "../../core/util/text.js";
import { Batch } from "./batches.js";
import type { Events } from "./events.js";
import type { Files } from "./files.js";
import type { Inbox } from "./inbox.js";
import { type Arrival, contentsOf, mayBeAnswer, readIncoming } from "./incoming.js";
import type { Outbox } from "./outbox.js";
import type { Questions, Verdict } from "./questions.js";
import type { Sender } from "./sender.js";
import { type Pending, remember, type Store } from "./store.js";
import { COMMANDS, type Incoming } from "./types.js";
import type { Users } from "./users.js";

const HELP = [
  "Write to me, and Golem answers. You can also send photos and files, reply to a message, or forward one.",
  COMMANDS.map(({ name, description }) => `- /${name}: ${description}`).join("\n"),
].join("\n\n");

interface Parts {
  extension: Extension;
  store: Store;
  users: Users;
  files: Files;
  inbox: Inbox;
  events: Events;
  sender: Sender;
  outbox: Outbox;
  questions: Questions;
  stop: AbortSignal;
}

/** Sorts what comes in. A message is seen, and has had its effect, in one save. */
export class Arrivals {
  readonly #parts: Parts;
  /** Answers, `/stop` and `/help` have a queue of their own, so that they wait for no download. */
  readonly #prompt = new Queue();
  readonly #inOrder = new Queue();
  /** The messages that are not stored yet, oldest first, each with the way to end its download. */
  readonly #arriving = new Map<Arrival, AbortController>();
  /** By chat and sender. */
  readonly #batches = new Map<string, Batch>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Takes up the messages that an earlier process has left, ahead of any new one. */
  resume(): void {
    const { extension, store, users, inbox, stop } = this.#parts;
    const messages = store.messages();
    const listed = messages.length > 0 && users.listed(stop);
    for (const message of messages) {
      const takeUp = async (): Promise<void> => {
        if (!(await listed)) return;
        // A tool's message waits for no turn, since it may come from the one that is running.
        if (!message.sender && !message.events) return void inbox.send(message).catch(() => {});
        if (message.events || users.admits(message.sender)) return inbox.answer(message);
        extension.log.warn(
          `a stored message of ${JSON.stringify(message.sender)} is dropped: they are no longer admitted.`,
        );
        store.remove(message);
      };
      // A failure of the store ends the channel by itself.
      this.#inOrder.run(takeUp, message.chat).catch(() => {});
    }
  }

  async receive(given: Incoming): Promise<void> {
    const message = readIncoming(given);
    const { users } = this.#parts;
    if (!users.admits(message.sender)) return users.turnAway(message);
    if (this.#isSeen(message)) return;
    const batch = this.#batchOf(message);
    const dropped = new AbortController();
    this.#arriving.set(message, dropped);
    const isTaken = this.#prompt.run(() => this.#takeAtOnce(message, batch), message.chat);
    const taking = this.#inOrder
      .run(async () => (await isTaken) || this.#take(message, batch, dropped.signal), message.chat)
      .finally(() => {
        this.#arriving.delete(message);
        batch.noteArrived();
      });
    await Promise.race([taking, isTaken.then((isDone) => isDone || taking)]);
  }

  idle(): Promise<void> {
    return this.#inOrder.idle();
  }

  #batchOf(message: Arrival): Batch {
    const key = JSON.stringify([message.chat, message.sender]);
    const open = this.#batches.get(key);
    if (open?.takes(message)) return open;
    open?.close();
    const batch = new Batch(message, this.#parts.extension.limits.chatParts);
    this.#batches.set(key, batch);
    void batch.isWhole.then(() => this.#batches.get(key) === batch && this.#batches.delete(key));
    return batch;
  }

  /** False for a message that is for the agent. */
  async #takeAtOnce(message: Arrival, batch: Batch): Promise<boolean> {
    const judge = mayBeAnswer(message) && !batch.isPaste ? await this.#parts.questions.judgeOf(message) : undefined;
    if (this.#isSeen(message)) return true;
    const { command } = message;
    const verdict = command === "stop" ? this.#stop(message) : command === "help" ? { notice: HELP } : judge?.();
    if (!verdict) return false;
    this.#noteSeen(message);
    this.#carryOut(verdict, message);
    return true;
  }

  #carryOut(verdict: Verdict, message: Arrival): void {
    this.#parts.store.save();
    verdict.settle?.();
    if (verdict.notice) void this.#parts.outbox.notify(message, verdict.notice);
  }

  #stop(command: Arrival): Verdict {
    const { inbox, questions } = this.#parts;
    const { chat, sender } = command;
    let dropped = inbox.drop(chat, sender);
    for (const [message, download] of this.#arriving) {
      if (message === command) break;
      if (message.chat !== chat || message.sender !== sender || message.command || this.#isSeen(message)) continue;
      // The service has had no acknowledgement, and may deliver it again.
      this.#noteSeen(message);
      download.abort();
      dropped++;
    }
    const closed = questions.closeFor(command);
    const lines = [
      dropped > 0 ? `I have dropped ${counted(dropped, "waiting message")}.` : "No message of yours was waiting.",
      closed > 0 && `I have closed ${counted(closed, "question")} with no answer.`,
      inbox.hasTurnIn(chat)
        ? "Golem cannot stop the running turn, so that goes on, and its reply will still come."
        : "No turn is running here. Golem cannot stop one that has begun.",
    ];
    return { notice: lines.filter(Boolean).join(" ") };
  }

  async #take(message: Arrival, batch: Batch, dropped: AbortSignal): Promise<void> {
    const { store, files, inbox, events, sender, questions } = this.#parts;
    if (this.#isSeen(message)) return;
    const part = batch.withoutRepeatedQuote(message);
    const saved = await files.download(part, dropped);
    if (this.#isSeen(message)) return;
    const { turn, note } = contentsOf(part, saved);
    const voice = saved.flatMap((file) => ("path" in file && file.isVoice ? [file.path] : []));
    const { chat, thread } = message;
    const add = (fields: Partial<Pending>): Pending =>
      store.add({ chat, thread, sender: message.sender, text: "", ...fields });
    const replies = [
      ...(message.command === "new" ? [add({ isNew: true })] : []),
      ...(note ? [add({ pieces: sender.split(note) })] : []),
    ];
    const beginsTurn = Boolean(turn) && !batch.pending;
    if (turn) {
      batch.pending ??= add({});
      batch.pending.text += beginsTurn ? turn : `\n${turn}`;
      if (voice.length > 0) batch.pending.voice = [...(batch.pending.voice ?? []), ...voice];
      questions.noteTurnIn(chat);
    }
    this.#noteSeen(message);
    store.save();

    const isHeldUp = inbox.isBusyIn(chat);
    for (const pending of replies) inbox.answer(pending);
    if (!beginsTurn) return;
    inbox.answer(batch.pending as Pending, this.#whenWhole(batch, isHeldUp));
    events.release(chat);
  }

  /** A paste is stored as a turn, and is taken back if all of it turns out to answer a question. */
  async #whenWhole(batch: Batch, isHeldUp: boolean): Promise<void> {
    const { inbox, outbox, questions } = this.#parts;
    await batch.isWhole;
    const [message, pending] = [batch.joined, batch.pending as Pending];
    const judge = batch.isPaste ? await questions.judgeOf(message) : undefined;
    if (pending.pieces) return;
    const verdict = judge?.();
    if (verdict) {
      inbox.withdraw(pending);
      return this.#carryOut(verdict, message);
    }
    for (const words of [isHeldUp && questions.heldUpNoticeFor(message), questions.reminderFor(message)])
      if (words) void outbox.notify(message, words);
  }

  #isSeen(message: Arrival): boolean {
    const { store } = this.#parts;
    store.throwIfClosed();
    return store.state.seen.includes(keyOf(message));
  }

  #noteSeen(message: Arrival): void {
    remember(this.#parts.store.state.seen, keyOf(message), CHAT_MEMORY);
    this.#parts.users.noteMessage(message);
  }
}

function keyOf({ chat, id }: Arrival): string {
  return JSON.stringify([chat, id]);
}
