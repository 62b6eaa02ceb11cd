import { setTimeout as sleep } from "node:timers/promises";
import type { Extension } from "../../core/extension/extension.js";
import { SendError } from "../../core/protocol/errors.js";
import { CHAT_RETRY_MS, CHAT_SEND_MS } from "../../core/protocol/limits.js";
import { Backoff } from "../../core/util/backoff.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import { splitMarkdown } from "./split.js";
import type { SendOptions, Transport } from "./types.js";

const ATTEMPTS = 3;
/** How long a message that failed halfway is known when it is sent again. */
const RESUME_MS = 10 * 60_000;

type Buttons = Omit<SendOptions, "signal">;

const NO_BUTTONS: Buttons = { buttonId: () => "" };

interface Sending {
  /** The sender no longer wants it sent. */
  signal?: AbortSignal;
  /** For the last piece. */
  buttons?: Buttons;
  /** Given each attempt to send the last piece, as it begins. */
  onLastAttempt?(attempt: Promise<void>): void;
}

/** Sends to each chat in order, one whole message at a time, and tries again while the service fails. */
export class Outbox {
  readonly #extension: Extension;
  readonly #transport: Transport;
  readonly #stop: AbortSignal;
  readonly #queues = new Queue();
  /** How many pieces arrived of each message that then failed, by its chat and text. */
  readonly #unfinished = new Map<string, { sent: number; failedAt: number }>();

  constructor(extension: Extension, transport: Transport, stop: AbortSignal) {
    this.#extension = extension;
    this.#transport = transport;
    this.#stop = stop;
  }

  split(markdown: string): string[] {
    return splitMarkdown(this.#extension.secrets.redactData(markdown), this.#transport.maxLength);
  }

  /**
   * For a message whose sender is waiting, or that may be lost. It gives up within seconds. If the sender then tries
   * again, the pieces that did arrive are left out.
   */
  send(chat: string, markdown: string, sending: Sending = {}): Promise<void> {
    return this.#queues.run(async () => {
      const pieces = this.split(markdown);
      const key = JSON.stringify([chat, markdown]);
      let sent = this.#takeUnfinished(key);
      try {
        for (; sent < pieces.length; sent++) {
          const options = sent === pieces.length - 1 ? sending : { signal: sending.signal };
          await this.#persist(chat, pieces[sent] as string, (failures) => failures < ATTEMPTS, options);
        }
      } catch (error) {
        if (sent > 0) this.#unfinished.set(key, { sent, failedAt: Date.now() });
        throw error;
      }
    }, chat);
  }

  /** For a stored reply, which outlasts an outage. It takes each piece off the list within `saveAfter`. */
  sendStored(chat: string, pieces: string[], saveAfter: (step: () => Promise<void>) => Promise<void>): Promise<void> {
    return this.#queues.run(async () => {
      while (pieces.length > 0) {
        const deadline = Date.now() + CHAT_RETRY_MS;
        await saveAfter(async () => {
          await this.#persist(chat, pieces[0] as string, () => Date.now() < deadline);
          pieces.shift();
        });
      }
    }, chat);
  }

  idle(): Promise<void> {
    return this.#queues.idle();
  }

  #takeUnfinished(key: string): number {
    for (const [other, { failedAt }] of this.#unfinished) {
      if (Date.now() - failedAt > RESUME_MS) this.#unfinished.delete(other);
    }
    const sent = this.#unfinished.get(key)?.sent ?? 0;
    this.#unfinished.delete(key);
    return sent;
  }

  /** A stop ends the pauses, and not an attempt: one that was cut might have arrived, and would be sent again. */
  async #persist(
    chat: string,
    piece: string,
    mayGoOn: (failures: number) => boolean,
    { signal, buttons = NO_BUTTONS, onLastAttempt }: Sending = {},
  ): Promise<void> {
    const ended = signal ? AbortSignal.any([signal, this.#stop]) : this.#stop;
    for (const backoff = new Backoff(); ; ) {
      ended.throwIfAborted();
      try {
        const attempt = this.#attempt(chat, piece, buttons, signal);
        onLastAttempt?.(attempt);
        return await attempt;
      } catch (error) {
        const ownPause = backoff.delayAfter(0);
        const pause = error instanceof SendError ? error.retryAfter : ownPause;
        if (pause === undefined || ended.aborted || !mayGoOn(backoff.failures)) throw error;
        this.#extension.log.warn(
          `sending to chat ${chat} failed: ${describeThrown(error)}. Trying again in ${seconds(pause)}.`,
        );
        await sleep(pause, undefined, { signal: ended });
      }
    }
  }

  async #attempt(chat: string, piece: string, buttons: Buttons, signal: AbortSignal | undefined): Promise<void> {
    const late = new AbortController();
    const options = { ...buttons, signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal };
    const sending = Promise.resolve(this.#transport.send(chat, piece, options));
    if (await settlesWithin(sending, CHAT_SEND_MS)) return void (await sending);
    late.abort();
    throw new Error(`the service did not answer within ${seconds(CHAT_SEND_MS)}`);
  }
}
