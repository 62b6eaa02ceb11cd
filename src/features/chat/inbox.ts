import type { Extension } from "../../core/extension/extension.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Events } from "./events.js";
import type { Outbox } from "./outbox.js";
import type { Questions } from "./questions.js";
import type { Pending, Store } from "./store.js";
import type { Turns } from "./turns.js";
import type { Transport } from "./types.js";
import { hear } from "./voice.js";

/** Telegram shows the indicator for five seconds, and other services for longer. */
const TYPING_MS = 4000;
const UNSENT = "The reply could not be sent here. The cause is in this channel's log.";

interface Parts {
  extension: Extension;
  transport: Transport;
  store: Store;
  turns: Turns;
  events: Events;
  outbox: Outbox;
  questions: Questions;
  stop: AbortSignal;
  onFailure(error: unknown): void;
}

/** Answers the stored messages: those of one chat in order, and chats side by side. */
export class Inbox {
  readonly #parts: Parts;
  readonly #queues = new Queue();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The message must be in the store, where it stays until it has been answered. */
  answer(message: Pending): void {
    this.#queues
      .run(() => this.#answer(message), message.chat)
      .catch((error) => this.#parts.stop.aborted || this.#parts.onFailure(error));
  }

  isBusyIn(chat: string): boolean {
    return this.#queues.isBusy(chat);
  }

  idle(): Promise<void> {
    return this.#queues.idle();
  }

  async #answer(message: Pending): Promise<void> {
    const { store, turns, events, outbox, questions, stop } = this.#parts;
    const { chat } = message;
    const begunAt = Date.now();
    stop.throwIfAborted();
    if (message.voice) await this.#hear(message);
    if (!message.pieces) {
      const replying = events.replyTo(message, () => turns.run(message, () => events.seal(message)));
      // Nobody is waiting for the reply to events, and there may be none.
      const reply = await (message.events ? replying : this.#whileTyping(chat, replying));
      message.pieces = reply ? outbox.split(reply) : [];
      store.save();
    }
    const { pieces } = message;
    if (pieces.length > 0) questions.noteSaidIn(chat, pieces.join("\n"), begunAt);
    try {
      await outbox.sendStored(chat, pieces, (step) => store.saveAfter(step));
    } catch (error) {
      stop.throwIfAborted();
      this.#parts.extension.log.error(`a reply to chat ${chat} was given up: ${describeThrown(error)}`);
      await store.saveAfter(async () => {
        await outbox.send(chat, UNSENT).catch(() => {});
        pieces.length = 0;
      });
    }
    store.state.inbox.splice(store.state.inbox.indexOf(message), 1);
    store.save();
  }

  /** A voice note that came by itself and was not understood gets no turn, and its reply says why. */
  async #hear(message: Pending): Promise<void> {
    const { extension, store, outbox, stop } = this.#parts;
    const { text, problem = "" } = await this.#whileTyping(message.chat, hear(extension, message, stop));
    Object.assign(message, { text, voice: undefined }, !text && { pieces: outbox.split(problem) });
    store.save();
    if (text && problem)
      await outbox
        .send(message.chat, problem)
        .catch((error) => extension.log.warn(`a note was not sent: ${describeThrown(error)}`));
  }

  async #whileTyping<Reply>(chat: string, reply: Promise<Reply>): Promise<Reply> {
    const { transport, questions } = this.#parts;
    const show = async (): Promise<unknown> => questions.isWaitingIn(chat) || transport.typing?.(chat);
    const tick = (): void =>
      void show().catch((error) => this.#parts.extension.log.debug(`typing failed: ${describeThrown(error)}`));
    const timer = setInterval(tick, TYPING_MS);
    tick();
    return reply.finally(() => clearInterval(timer));
  }
}
