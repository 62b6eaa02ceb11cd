import { setTimeout as sleep } from "node:timers/promises";
import type { Extension } from "../../core/extension/extension.js";
import { SendError } from "../../core/protocol/errors.js";
import { Backoff } from "../../core/util/backoff.js";
import { Queue } from "../../core/util/queue.js";
import { shorten } from "../../core/util/text.js";
import { describeThrown } from "../../core/util/thrown.js";
import { pause } from "../../core/util/waiting.js";
import { escapeMarkdown } from "./markdown.js";
import { retryAfterOf, type Sender, type Sending } from "./sender.js";
import { type Pending, type Piece, remember, type Store } from "./store.js";

/** How long a message that failed halfway is known when it is sent again. */
const RESUME_MS = 10 * 60_000;
const OWED = 100;
/** In the channel's first pauses: between attempts to say that something was given up, and how long a file is tried. */
const PATIENCE = 60;
const REASON_LENGTH = 300;
const TROUBLE = "I am having trouble sending a reply, and will try again.";
const UNSENT = "The reply could not be sent here. The cause is in this channel's log.";
const OUTLASTED =
  "An earlier reply could not be sent for a whole day, and was given up. Ask again if you still need it.";

type Place = Pick<Pending, "chat" | "thread">;

/** Sends to each chat in order, one whole message at a time, and decides when to give one up. */
export class Outbox {
  readonly #extension: Extension;
  readonly #sender: Sender;
  readonly #store: Store;
  readonly #stop: AbortSignal;
  readonly #queues = new Queue();
  /** What is left of each message that failed halfway, by its chat and content. */
  readonly #unfinished = new Map<string, { pieces: Piece[]; failedAt: number }>();
  /** The chats whose notices will be tried again after a pause. */
  readonly #retrying = new Set<string>();

  constructor(extension: Extension, sender: Sender, store: Store, stop: AbortSignal) {
    this.#extension = extension;
    this.#sender = sender;
    this.#store = store;
    this.#stop = stop;
  }

  /**
   * For a message whose sender is waiting. It gives up within seconds. If the sender then tries again, the pieces that did
   * arrive are left out.
   */
  async send(chat: string, markdown: string, sending: Sending = {}): Promise<void> {
    await this.#queues.run(async () => {
      const key = JSON.stringify([chat, markdown]);
      const pieces = this.#takeUnfinished(key) ?? this.#sender.split(markdown);
      try {
        while (pieces.length > 0) await this.#sender.sendNext(chat, pieces, sending);
      } catch (error) {
        if (!sending.buttons) this.#unfinished.set(key, { pieces, failedAt: Date.now() });
        throw error;
      }
    }, chat);
    this.tellOwed(chat);
  }

  /** For a message that may be lost. */
  notify({ chat, thread }: Place, markdown: string): Promise<void> {
    return this.send(chat, markdown, { thread }).catch((error) =>
      this.#extension.log.warn(`a note was not sent: ${describeThrown(error)}`),
    );
  }

  /** For a stored reply, which outlasts an outage. The person is told of each piece that is given up, and it gives why the last was. */
  async sendStored(message: Pending, pieces: Piece[]): Promise<string | undefined> {
    let problem: string | undefined;
    if (pieces.length === 0) return undefined;
    await this.#queues.run(async () => {
      while (pieces.length > 0) problem = (await this.#sendOrGiveUp(message, pieces)) ?? problem;
    }, message.chat);
    this.tellOwed(message.chat);
    return problem;
  }

  /** Sends the notices that a chat is owed, now or when the service takes them. */
  tellOwed(chat: string): void {
    const { state } = this.#store;
    const tell = async (): Promise<void> => {
      for (const owed of state.owed.filter((one) => one.chat === chat)) {
        this.#stop.throwIfAborted();
        await this.#store.saveAfter(async () => {
          // A chat that refuses this has shut the bot out.
          await this.#sendOnce(owed, owed.notice).catch((error) => isRefusal(error) || Promise.reject(error));
          state.owed = state.owed.filter((other) => other !== owed);
        });
      }
    };
    void this.#queues.run(tell, chat).catch(async () => {
      if (this.#retrying.has(chat)) return;
      this.#retrying.add(chat);
      await pause(PATIENCE * this.#extension.limits.chatPause, this.#stop);
      this.#retrying.delete(chat);
      if (!this.#stop.aborted) this.tellOwed(chat);
    });
  }

  idle(): Promise<void> {
    return this.#queues.idle();
  }

  /** Only a service that takes another text shows that the fault is a piece's own. Until then, no later reply could go either. */
  async #sendOrGiveUp(message: Pending, pieces: Piece[]): Promise<string | undefined> {
    const { chat, thread } = message;
    const { chatPause, chatOutage } = this.#extension.limits;
    const backoff = new Backoff({ first: chatPause });
    for (let isServiceUp = false; ; ) {
      try {
        await this.#store.saveAfter(async () => {
          await this.#sender.sendNext(chat, pieces, { thread });
          message.failingSince = undefined;
        });
        return undefined;
      } catch (error) {
        this.#stop.throwIfAborted();
        const asked = retryAfterOf(error);
        message.failingSince ??= Date.now();
        const failedFor = Date.now() - message.failingSince;
        // Uploads may go to another server than texts.
        const isOwnFault = isServiceUp && (typeof pieces[0] === "string" || failedFor >= PATIENCE * chatPause);
        if (isRefusal(error) || (isOwnFault && asked === undefined))
          return this.#giveUp(message, error, this.#noticeOf(pieces.shift(), error));
        if (failedFor >= chatOutage) {
          pieces.length = 0;
          return this.#giveUp(message, error, OUTLASTED);
        }
        this.#store.save();
        if (backoff.failures > 0 && asked === undefined)
          isServiceUp ||= await this.#sendOnce(message, TROUBLE).then(
            () => true,
            () => false,
          );
        const wait = asked ?? (isServiceUp ? chatPause : backoff.delayAfter(0));
        this.#sender.warn(chat, error, wait);
        await sleep(wait, undefined, { signal: this.#stop });
      }
    }
  }

  #giveUp(message: Pending, error: unknown, notice: string): string {
    const { chat } = message;
    const { owed } = this.#store.state;
    this.#extension.log.error(`a reply to chat ${chat} was given up: ${describeThrown(error)}`);
    if (!owed.some((one) => one.chat === chat && one.notice === notice)) remember(owed, { chat, notice }, OWED);
    message.failingSince = undefined;
    this.#store.save();
    return `the message was not sent whole: ${this.#reasonOf(error)}`;
  }

  #noticeOf(piece: Piece | undefined, error: unknown): string {
    if (typeof piece !== "object") return UNSENT;
    const reason = this.#reasonOf(error);
    return escapeMarkdown(`${piece.name} could not be sent: ${reason}. It is on Golem's machine as ${piece.path}`);
  }

  #reasonOf(error: unknown): string {
    return shorten(this.#extension.secrets.redact(describeThrown(error)), REASON_LENGTH);
  }

  async #sendOnce({ chat, thread }: Place, markdown: string): Promise<void> {
    for (const piece of this.#sender.split(markdown)) await this.#sender.attempt(chat, piece, { thread });
  }

  #takeUnfinished(key: string): Piece[] | undefined {
    for (const [other, { failedAt }] of this.#unfinished) {
      if (Date.now() - failedAt > RESUME_MS) this.#unfinished.delete(other);
    }
    const left = this.#unfinished.get(key)?.pieces;
    this.#unfinished.delete(key);
    return left;
  }
}

function isRefusal(error: unknown): boolean {
  return error instanceof SendError && error.retryAfter === undefined;
}
