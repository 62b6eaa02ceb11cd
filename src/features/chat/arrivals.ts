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
  /** The messages that are not stored yet, oldest first. One that leaves early has been dropped. */
  readonly #arriving = new Set<Arrival>();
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
    this.#arriving.add(message);
    const isTaken = this.#prompt.run(() => this.#takeAtOnce(message), message.chat);
    const taking = this.#inOrder
      .run(async () => (await isTaken) || this.#take(message, batch), message.chat)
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
    if (!message.command && open?.takes(message)) return open;
    open?.close();
    const batch = new Batch(message, this.#parts.extension.limits.chatParts);
    this.#batches.set(key, batch);
    void batch.isWhole.then(() => this.#batches.get(key) === batch && this.#batches.delete(key));
    return batch;
  }

  /** False for a message that is for the agent. */
  async #takeAtOnce(message: Arrival): Promise<boolean> {
    const { store, questions, outbox } = this.#parts;
    const judge = mayBeAnswer(message) ? await questions.judgeOf(message) : undefined;
    if (this.#isSeen(message)) return true;
    const { command } = message;
    const verdict = command === "stop" ? this.#stop(message) : command === "help" ? { notice: HELP } : judge?.();
    if (!verdict) return false;
    this.#noteSeen(message);
    store.save();
    verdict.settle?.();
    if (verdict.notice) void outbox.notify(message, verdict.notice);
    return true;
  }

  #stop(command: Arrival): Verdict {
    const { inbox, questions } = this.#parts;
    const { chat, sender } = command;
    let dropped = inbox.drop(chat, sender);
    for (const message of this.#arriving) {
      if (message === command) break;
      const isWaiting = message.chat === chat && message.sender === sender && !this.#isSeen(message);
      if (isWaiting && this.#arriving.delete(message)) dropped++;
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

  async #take(message: Arrival, batch: Batch): Promise<void> {
    const { store, files, inbox, events, sender, outbox, questions } = this.#parts;
    if (this.#isSeen(message)) return;
    const saved = this.#arriving.has(message) ? await files.download(message) : [];
    const quote = message.quote === batch.quote ? undefined : message.quote;
    const { turn, note } = this.#arriving.has(message) ? contentsOf({ ...message, quote }, saved) : {};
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
      batch.quote = message.quote;
      questions.noteTurnIn(chat);
    }
    this.#noteSeen(message);
    store.save();

    const notices = beginsTurn
      ? [inbox.isBusyIn(chat) && questions.heldUpNoticeFor(message), questions.reminderFor(message)]
      : [];
    for (const pending of replies) inbox.answer(pending);
    if (beginsTurn) inbox.answer(batch.pending as Pending, batch.isWhole);
    if (beginsTurn) events.release(chat);
    for (const words of notices) if (words) void outbox.notify(message, words);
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
