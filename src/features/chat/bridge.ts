import { once, setMaxListeners } from "node:events";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import {
  type ChatStatus,
  checkedUserMessage,
  type Screen,
  type SentFile,
  type UserAnswer,
  type UserMessage,
} from "../../core/protocol/user.js";
import type { Client } from "../../host/client/client.js";
import { Arrivals } from "./arrivals.js";
import { Conversations } from "./conversations.js";
import { Events, isEventBatch } from "./events.js";
import { Files } from "./files.js";
import { Inbox } from "./inbox.js";
import { Outbox } from "./outbox.js";
import { type MayAnswer, Questions } from "./questions.js";
import { Sender } from "./sender.js";
import { SHORTEST_PIECE } from "./split.js";
import { Store } from "./store.js";
import { Turns } from "./turns.js";
import type { ChatHandle, Transport } from "./types.js";
import { Users } from "./users.js";

const CLEARING_MS = 24 * 60 * 60_000;

/** A running `ChatChannel`: it joins the parts, and takes other extensions' messages for the person. */
export class Bridge implements ChatHandle {
  readonly #stop = new AbortController();
  readonly #parts: Parts;
  #failure: unknown;

  constructor(extension: Extension, transport: Transport, client: Client) {
    checkTransport(transport);
    // Every chat that waits for a reply listens to it.
    setMaxListeners(0, this.#stop.signal);
    this.#parts = partsOf({
      extension,
      transport,
      client,
      stop: this.#stop.signal,
      onFailure: (error) => this.#fail(error),
    });
  }

  /** What is unanswered at the end stays in the store, for the next process. */
  async run(stop: AbortSignal): Promise<void> {
    const { extension, transport, store, users, files, arrivals, inbox, outbox, questions } = this.#parts;
    const { signal } = this.#stop;
    const stopped = once(signal, "abort");
    stop.addEventListener("abort", () => this.#stop.abort(), { once: true });
    files.clear();
    const clearing = setInterval(() => files.clear(), CLEARING_MS);
    for (const { chat } of store.state.owed) outbox.tellOwed(chat);
    arrivals.resume();
    if (!users.owner) {
      const warning = `${transport.id} admits nobody. Write to it, and it tells you your id.`;
      extension.log.warn(warning);
      extension.events.emit("health", "users", transport.id, warning);
    }
    const listen = async (): Promise<unknown> => transport.listen((message) => arrivals.receive(message), signal);
    const listening = listen().catch((error) => signal.aborted || this.#fail(error));
    await stopped;
    clearInterval(clearing);
    questions.closeAll();
    await Promise.all([this.#failure ?? listening, inbox.idle(), outbox.idle(), arrivals.idle()]);
    store.close();
    if (this.#failure) throw this.#failure;
  }

  status(): ChatStatus {
    const { transport, users, conversations } = this.#parts;
    const { owner, ownerWroteAt, isShared, ownersLastChat } = users;
    return {
      channel: transport.id,
      isRunning: !this.#stop.signal.aborted,
      hasOwner: !!owner,
      ownerWroteAt,
      isShared,
      ownersConversation: ownersLastChat && conversations.firstOf(ownersLastChat),
      takesEvents: true,
    };
  }

  async deliver(given: unknown, signal: AbortSignal, screen: Screen): ReturnType<ChatHandle["deliver"]> {
    const { transport, users, conversations, events, questions } = this.#parts;
    const message = isEventBatch(given) ? given : checkedUserMessage(given);
    const isApproval = message.kind === "approve";
    const chat =
      message.conversation && !isApproval ? conversations.chatOf(message.conversation) : await users.ownersChat();
    if (this.#stop.signal.aborted) throw new Error(`the channel ${transport.id} is stopping`);
    if (message.kind === "wake") events.take(chat, message);
    else if (message.files) return { ending: this.#tellWithFiles(chat, message.text, message.files) };
    else if (message.kind === "tell") await this.#tell(chat, message.text, signal);
    else return questions.ask(chat, message, { signal, screen, mayAnswer: await this.#whoMayAnswer(chat, message) });
    return {};
  }

  async #tell(chat: string, text: string, signal: AbortSignal): Promise<void> {
    const { store, outbox, events, questions } = this.#parts;
    await outbox.send(chat, text, { signal });
    questions.noteSaidIn(chat, text, Date.now());
    events.noteTold(chat, { text });
    try {
      store.save();
    } catch {
      // The store ends the channel. The message has been sent, and its sender must not send it again.
    }
  }

  /** An upload is slow, so the message is stored as a reply is. It throws at once unless it has been stored. */
  #tellWithFiles(chat: string, text: string, given: SentFile[]): Promise<UserAnswer> {
    const { store, files, sender, inbox, events } = this.#parts;
    const kept = given.map((file) => files.keep(file));
    const message = store.add({ chat, sender: "", text: "", pieces: [...sender.split(text), ...kept] });
    events.noteTold(chat, { text, files: kept });
    store.save();
    // If the channel stops, the next process sends the rest.
    return inbox.send(message).then(
      (problem) => ({ problem }),
      () => ({}),
    );
  }

  /** A question belongs to the person whose message began its turn, and one that no person led to, to the owner. */
  async #whoMayAnswer(chat: string, { kind, turn, conversation }: UserMessage): Promise<MayAnswer> {
    const { users, turns } = this.#parts;
    const { owner, isShared } = users;
    if (kind === "approve" || !conversation) return ({ sender }) => sender === owner;
    if (!isShared) return () => true;
    const began = typeof turn === "number" ? await turns.messageAt(conversation, turn) : undefined;
    if (began?.sender) return ({ sender }) => sender === began.sender;
    if (began || turn === undefined) return ({ sender, isGroup }) => kind === "ask" || !isGroup || sender === owner;
    if (users.isGroup(chat)) throw new Error("it is not known who in this group the question is for");
    return ({ isGroup }) => !isGroup;
  }

  #fail(error: unknown): void {
    this.#failure ??= error ?? new Error("it gave no reason");
    this.#stop.abort();
  }
}

interface Setting {
  extension: Extension;
  transport: Transport;
  client: Client;
  stop: AbortSignal;
  onFailure(error: unknown): void;
}

interface Parts extends Setting {
  store: Store;
  conversations: Conversations;
  files: Files;
  sender: Sender;
  outbox: Outbox;
  questions: Questions;
  users: Users;
  turns: Turns;
  events: Events;
  inbox: Inbox;
  arrivals: Arrivals;
}

function partsOf(setting: Setting): Parts {
  const { extension, transport, stop, onFailure } = setting;
  const store = new Store(extension.state.pathIn("data", ["chat", "state.json"]), onFailure);
  const conversations = new Conversations(transport.id, store.state);
  const files = new Files(extension, transport, stop);
  const sender = new Sender(extension, transport, stop);
  const outbox = new Outbox(extension, sender, store, stop);
  const questions = new Questions(store, outbox);
  const users = new Users(extension.log, transport, store, outbox);
  const turns = new Turns({ ...setting, channel: transport.id, store, conversations });
  const events: Events = new Events({
    state: store.state,
    add: (message) => store.add(message),
    save: () => store.save(),
    answer: (message) => inbox.answer(message),
    tell: (message, text) => void outbox.notify(message, text),
    loopNotice: extension.limits.loopNotice,
  });
  const shared = { ...setting, store, conversations, files, sender, outbox, questions, users, turns, events };
  const inbox = new Inbox(shared);
  return { ...shared, inbox, arrivals: new Arrivals({ ...shared, inbox }) };
}

function checkTransport({ id, users, maxLength, maxFileSize, maxSendSize, listen, send }: Transport): void {
  const refuse = (needs: string): never => {
    throw new SetupError(`the chat channel ${id} needs ${needs}.`);
  };
  if (typeof listen !== "function" || typeof send !== "function") refuse("a listen() and a send() method");
  if (!Array.isArray(users)) refuse('a list of ids as its users, such as ["1001"]');
  if (!(maxLength >= SHORTEST_PIECE)) refuse(`a maxLength of at least ${SHORTEST_PIECE}`);
  if (!(maxFileSize >= 0)) refuse("a number of bytes as its maxFileSize");
  if (!(maxSendSize >= 0)) refuse("a number of bytes as its maxSendSize");
}
