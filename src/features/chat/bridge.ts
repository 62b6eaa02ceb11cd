import { once, setMaxListeners } from "node:events";
import { attachedFileLine, withoutFileLines } from "../../core/call/results/parts.js";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { CHAT_MEMORY } from "../../core/protocol/limits.js";
import { type ChatStatus, checkedUserMessage, type UserMessage } from "../../core/protocol/user.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Client } from "../../host/client/client.js";
import { Events, isEventBatch } from "./events.js";
import type { SavedFile } from "./files.js";
import { saveFiles } from "./files.js";
import { Inbox } from "./inbox.js";
import { escapeMarkdown } from "./markdown.js";
import { Outbox } from "./outbox.js";
import { type MayAnswer, Questions } from "./questions.js";
import { SHORTEST_PIECE } from "./split.js";
import { type Pending, remember, Store } from "./store.js";
import { Turns } from "./turns.js";
import type { ChatHandle, Incoming, Transport } from "./types.js";
import { Users } from "./users.js";

/** A running `ChatChannel`: it sorts what comes in, and takes other extensions' messages for the person. */
export class Bridge implements ChatHandle {
  readonly #extension: Extension;
  readonly #transport: Transport;
  readonly #stop = new AbortController();
  readonly #store: Store;
  readonly #outbox: Outbox;
  readonly #questions: Questions;
  readonly #inbox: Inbox;
  readonly #events: Events;
  readonly #users: Users;
  readonly #turns: Turns;
  readonly #arrivals = new Queue();
  #failure: unknown;

  constructor(extension: Extension, transport: Transport, client: Client) {
    checkTransport(transport);
    const stop = this.#stop.signal;
    // Every chat that waits for a reply listens to it.
    setMaxListeners(0, stop);
    const onFailure = (error: unknown): void => this.#fail(error);
    const store = new Store(extension.state.pathIn("data", ["chat", "state.json"]), onFailure);
    const outbox = new Outbox(extension, transport, stop);
    const questions = new Questions(store, outbox);
    const turns = new Turns(extension, transport.id, client, store, stop);
    const events = new Events({
      state: store.state,
      save: () => store.save(),
      answer: (message) => this.#inbox.answer(message),
      tell: ({ chat }, text) => this.#notify(chat, text),
      loopNotice: extension.limits.loopNotice,
    });
    this.#extension = extension;
    this.#events = events;
    this.#transport = transport;
    this.#store = store;
    this.#outbox = outbox;
    this.#questions = questions;
    this.#turns = turns;
    this.#users = new Users(extension.log, transport, store, outbox);
    this.#inbox = new Inbox({
      extension,
      transport,
      store,
      turns,
      events,
      outbox,
      questions,
      stop,
      onFailure,
    });
  }

  /** What is unanswered at the end stays in the store, for the next process. */
  async run(stop: AbortSignal): Promise<void> {
    const { signal } = this.#stop;
    const stopped = once(signal, "abort");
    stop.addEventListener("abort", () => this.#stop.abort(), { once: true });
    this.#resume();
    const listen = async (): Promise<unknown> => this.#transport.listen((message) => this.#receive(message), signal);
    const listening = listen().catch((error) => signal.aborted || this.#fail(error));
    await stopped;
    this.#questions.closeAll();
    await Promise.all([this.#failure ?? listening, this.#inbox.idle(), this.#outbox.idle(), this.#arrivals.idle()]);
    this.#store.close();
    if (this.#failure) throw this.#failure;
  }

  status(): ChatStatus {
    const { owner, ownerWroteAt, isShared, ownersLastChat } = this.#users;
    const channel = this.#transport.id;
    const ownersConversation = ownersLastChat && `${channel}:${ownersLastChat}`;
    return {
      channel,
      isRunning: !this.#stop.signal.aborted,
      hasOwner: !!owner,
      ownerWroteAt,
      isShared,
      ownersConversation,
      takesEvents: true,
    };
  }

  async deliver(given: unknown, signal: AbortSignal): ReturnType<ChatHandle["deliver"]> {
    const message = isEventBatch(given) ? given : checkedUserMessage(given);
    const isApproval = message.kind === "approve";
    const chat =
      message.conversation && !isApproval ? this.#chatOf(message.conversation) : await this.#users.ownersChat();
    if (this.#stop.signal.aborted) throw new Error(`the channel ${this.#transport.id} is stopping`);
    if (message.kind === "wake") {
      this.#events.take(chat, message);
      return {};
    }
    if (message.kind !== "tell")
      return this.#questions.ask(chat, message, { signal, mayAnswer: await this.#whoMayAnswer(chat, message) });
    await this.#outbox.send(chat, message.text, { signal });
    this.#questions.noteSaidIn(chat, message.text, Date.now());
    this.#events.noteTold(chat, message.text);
    try {
      this.#store.save();
    } catch {
      // The store ends the channel. The message has been sent, and its sender must not send it again.
    }
    return {};
  }

  /** A question belongs to the person whose message began its turn, and one that no person led to, to the owner. */
  async #whoMayAnswer(chat: string, { kind, turn }: UserMessage): Promise<MayAnswer> {
    const { owner, isShared } = this.#users;
    if (kind === "approve") return ({ sender }) => sender === owner;
    if (!isShared) return () => true;
    const began = typeof turn === "number" ? await this.#turns.messageAt(chat, turn) : undefined;
    if (began?.sender) return ({ sender }) => sender === began.sender;
    if (began || turn === undefined) return ({ sender, isGroup }) => kind === "ask" || !isGroup || sender === owner;
    if (this.#users.isGroup(chat)) throw new Error("it is not known who in this group the question is for");
    return ({ isGroup }) => !isGroup;
  }

  #chatOf(conversation: string): string {
    const prefix = `${this.#transport.id}:`;
    if (conversation.startsWith(prefix) && conversation !== prefix) return conversation.slice(prefix.length);
    throw new Error(`the channel ${this.#transport.id} has no conversation ${JSON.stringify(conversation)}`);
  }

  #fail(error: unknown): void {
    this.#failure ??= error ?? new Error("it gave no reason");
    this.#stop.abort();
  }

  #resume(): void {
    const { inbox } = this.#store.state;
    const listed = inbox.length > 0 && this.#users.listed(this.#stop.signal);
    for (const message of inbox) {
      void this.#arrivals.run(async () => {
        if (!(await listed)) return;
        if (message.events || this.#users.admits(message.sender)) return this.#inbox.answer(message);
        this.#extension.log.warn(
          `a stored message of ${JSON.stringify(message.sender)} is dropped: they are no longer admitted.`,
        );
        inbox.splice(inbox.indexOf(message), 1);
      }, message.chat);
    }
    if (!this.#users.owner)
      this.#extension.log.warn(`${this.#transport.id} admits nobody. Write to it, and it tells you your id.`);
  }

  async #receive(given: Incoming): Promise<void> {
    const message = checkedIncoming(given);
    if (!this.#users.admits(message.sender)) return this.#users.turnAway(message);
    return this.#arrivals.run(() => this.#take(message), message.chat);
  }

  /** A message is seen, and has had its effect, in one save. */
  async #take(message: Incoming): Promise<void> {
    const { chat, sender, files = [] } = message;
    const { state } = this.#store;
    const key = JSON.stringify([chat, message.id]);
    this.#store.throwIfClosed();
    if (state.seen.includes(key)) return;
    const saved = await saveFiles(this.#extension, message, this.#transport.maxFileSize, this.#stop.signal);
    await this.#questions.settledIn(chat);
    const verdict = files.length === 0 && !message.reply ? this.#questions.judge(message) : undefined;
    const { turn, note } = verdict ? {} : contentsOf(message, saved);
    const voice = saved.flatMap((file) => ("path" in file && file.isVoice ? [file.path] : []));
    const added: Pending[] = [
      ...(note ? [{ chat, sender, text: "", pieces: this.#outbox.split(note) }] : []),
      ...(turn ? [{ chat, sender, text: turn, ...(voice.length > 0 && { voice }) }] : []),
    ];
    remember(state.seen, key, CHAT_MEMORY);
    this.#users.noteMessage(message);
    if (turn) this.#questions.noteTurnIn(chat);
    state.inbox.push(...added);
    this.#store.save();

    verdict?.settle?.();
    const notice = turn && this.#inbox.isBusyIn(chat) ? this.#questions.heldUpNoticeFor(message) : verdict?.notice;
    const reminder = turn && this.#questions.reminderFor(message);
    for (const pending of added) this.#inbox.answer(pending);
    if (turn) this.#events.release(chat);
    for (const words of [notice, reminder]) if (words) this.#notify(chat, words);
  }

  #notify(chat: string, notice: string): void {
    this.#outbox
      .send(chat, notice)
      .catch((error) => this.#extension.log.warn(`a note was not sent: ${describeThrown(error)}`));
  }
}

function checkTransport({ id, users, maxLength, maxFileSize, listen, send }: Transport): void {
  const refuse = (needs: string): never => {
    throw new SetupError(`the chat channel ${id} needs ${needs}.`);
  };
  if (typeof listen !== "function" || typeof send !== "function") refuse("a listen() and a send() method");
  if (!Array.isArray(users)) refuse('a list of ids as its users, such as ["1001"]');
  if (!(maxLength >= SHORTEST_PIECE)) refuse(`a maxLength of at least ${SHORTEST_PIECE}`);
  if (!(maxFileSize >= 0)) refuse("a number of bytes as its maxFileSize");
}

/** Services give ids as numbers too. A missing one would make every message look like a repeat of the first. */
function checkedIncoming(message: Incoming): Incoming {
  const idOf = (key: "id" | "chat" | "sender"): string => {
    const value: unknown = message?.[key];
    if (["string", "number", "bigint"].includes(typeof value) && value !== "") return String(value);
    throw new SetupError(`receive() needs a message with its ${key}, as in { id, chat, sender, text }.`);
  };
  return {
    ...message,
    id: idOf("id"),
    chat: idOf("chat"),
    sender: idOf("sender"),
    text: String(message.text ?? "").trim(),
  };
}

/** What a message comes to: the text of a turn, a note for its sender, or both. */
function contentsOf({ text, reply }: Incoming, files: SavedFile[]): { turn?: string; note?: string } {
  if (reply?.trim()) return { note: reply };
  const failures = files.flatMap((file) => ("problem" in file ? [`${file.name} was not saved: ${file.problem}`] : []));
  const note = failures.map((failure) => `${escapeMarkdown(failure)}.`).join("\n");
  if (!text && failures.length === files.length) return { note: note || "I can read only text and files." };
  const paths = files.flatMap((file) => ("path" in file ? [attachedFileLine(file.path)] : []));
  const lines = [...paths, ...failures.map((failure) => `[${failure}]`)];
  return { turn: [withoutFileLines(text), lines.join("\n")].filter(Boolean).join("\n\n"), note };
}
