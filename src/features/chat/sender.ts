import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { typeOfFile } from "../../core/call/results/files.js";
import { UNKNOWN_TYPE } from "../../core/call/results/parts.js";
import type { Extension } from "../../core/extension/extension.js";
import { SendError } from "../../core/protocol/errors.js";
import { CHAT_SEND_MS, CHAT_UPLOAD_MS } from "../../core/protocol/limits.js";
import type { SentFile } from "../../core/protocol/user.js";
import { Backoff } from "../../core/util/backoff.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import { presentPath } from "./files.js";
import { asPlainText } from "./markdown.js";
import { splitMarkdown } from "./split.js";
import type { Piece } from "./store.js";
import type { SendOptions, Transport } from "./types.js";

const ATTEMPTS = 3;

export interface Sending extends Pick<SendOptions, "thread" | "isQuiet"> {
  /** The sender no longer wants it sent. */
  signal?: AbortSignal;
  /** For the last piece. */
  buttons?: Pick<SendOptions, "choices" | "buttonId">;
  /** Given each attempt to send the last piece, as it begins. */
  onLastAttempt?(attempt: Promise<unknown>): void;
}

/** Gets one piece of a message to the service. */
export class Sender {
  readonly #extension: Extension;
  readonly #transport: Transport;
  readonly #stop: AbortSignal;

  constructor(extension: Extension, transport: Transport, stop: AbortSignal) {
    this.#extension = extension;
    this.#transport = transport;
    this.#stop = stop;
  }

  split(markdown: string): string[] {
    return splitMarkdown(this.#extension.secrets.redactData(markdown), this.#transport.maxLength);
  }

  /**
   * Sends the first of the pieces and takes it off the list, or gives up after a few attempts and one as plain text. A stop
   * ends the pauses, and not an attempt: one that was cut might have arrived, and would be sent again.
   */
  async sendNext(chat: string, pieces: Piece[], sending: Sending): Promise<void> {
    const ended = sending.signal ? AbortSignal.any([sending.signal, this.#stop]) : this.#stop;
    const piece = pieces[0] as Piece;
    const sendAs = async ([first = piece, ...rest]: Piece[]): Promise<void> => {
      const isLast = pieces.length + rest.length === 1;
      const attempt = this.attempt(chat, first, isLast ? sending : { ...sending, buttons: undefined });
      if (isLast) sending.onLastAttempt?.(attempt);
      await attempt;
      pieces.splice(0, 1, ...rest);
    };
    for (const backoff = new Backoff({ first: this.#extension.limits.chatPause }); ; ) {
      ended.throwIfAborted();
      const begunAt = Date.now();
      try {
        return await sendAs([piece]);
      } catch (error) {
        const ownPause = backoff.delayAfter(0);
        const pause = error instanceof SendError ? error.retryAfter : ownPause;
        // A service that is silent says nothing about the text, and may be as slow again.
        if (ended.aborted || Date.now() - begunAt >= CHAT_SEND_MS) throw error;
        if (pause === undefined || backoff.failures >= ATTEMPTS) {
          const plain = typeof piece === "string" ? this.split(asPlainText(piece)) : [piece];
          if (plain[0] === piece || retryAfterOf(error) !== undefined) throw error;
          return sendAs(plain).catch(() => Promise.reject(error));
        }
        this.warn(chat, error, pause);
        await sleep(pause, undefined, { signal: ended });
      }
    }
  }

  /** Gives what the transport gave. */
  async attempt(chat: string, piece: Piece, { signal: unwanted, thread, isQuiet, buttons }: Sending): Promise<unknown> {
    const late = new AbortController();
    const signal = unwanted ? AbortSignal.any([unwanted, late.signal]) : late.signal;
    const limit = typeof piece === "string" ? CHAT_SEND_MS : CHAT_UPLOAD_MS;
    const sending = Promise.resolve(
      typeof piece === "string"
        ? this.#transport.send(chat, piece, { buttonId: () => "", ...buttons, thread, isQuiet, signal })
        : this.#upload(chat, piece, thread, signal),
    );
    if (await settlesWithin(sending, limit)) return sending;
    late.abort();
    throw new Error(`the service did not answer within ${seconds(limit)}`);
  }

  warn(chat: string, error: unknown, pause: number): void {
    this.#extension.log.warn(
      `sending to chat ${chat} failed: ${describeThrown(error)}. Trying again in ${seconds(pause)}.`,
    );
  }

  async #upload(
    chat: string,
    { name, path }: SentFile,
    thread: string | undefined,
    signal: AbortSignal,
  ): Promise<unknown> {
    const bytes = await readFile(presentPath(this.#extension, path)).catch(() =>
      Promise.reject(new SendError("it has been cleared")),
    );
    if (!this.#transport.sendFile) throw new SendError("this channel no longer sends files");
    const file = new File([bytes], name, { type: typeOfFile(name) || UNKNOWN_TYPE });
    return this.#transport.sendFile(chat, file, { thread, signal });
  }
}

/** The pause that the service has asked for, if it has. */
export function retryAfterOf(error: unknown): number | undefined {
  return error instanceof SendError ? error.retryAfter : undefined;
}
