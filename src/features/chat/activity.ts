import type { Extension } from "../../core/extension/extension.js";
import { shorten } from "../../core/util/text.js";
import { describeThrown } from "../../core/util/thrown.js";
import { escapeMarkdown } from "./markdown.js";
import type { Questions } from "./questions.js";
import type { Sender } from "./sender.js";
import type { Pending, Store } from "./store.js";
import type { Transport } from "./types.js";

/** A turn is long from this sign of activity on, counted from 0. */
const FIRST_PROGRESS = 2;
const TOOLS_SHOWN = 5;
const NAME_LENGTH = 64;

interface Parts {
  extension: Extension;
  transport: Transport;
  store: Store;
  sender: Sender;
  questions: Questions;
}

/** Shows that a message is being worked on: by typing, and in a long turn by one message that names its tools. */
export class Activity {
  readonly #parts: Parts;
  readonly #message: Pending;
  readonly #calls: { name: string; times: number }[] = [];
  readonly #timer: NodeJS.Timeout;
  #ticks = 0;
  #shown = "";
  #showing: Promise<void> | undefined;
  /** A first message that failed may have arrived, and one that has no id cannot be edited, so there is no second. */
  #hasSent = false;

  constructor(parts: Parts, message: Pending) {
    this.#parts = parts;
    this.#message = message;
    this.#timer = setInterval(() => this.#tick(), parts.extension.limits.chatActivity);
    this.#tick();
  }

  /** Arguments may be private, and the chat may be a group, so only the name is taken. */
  noteCall(name: string): void {
    const last = this.#calls.at(-1);
    if (last?.name === name) last.times++;
    else this.#calls.push({ name, times: 1 });
  }

  /** The reply does not wait for the last edit. */
  end(): void {
    clearInterval(this.#timer);
    const message = this.#message;
    // With no reply yet, the channel is stopping, and the next process goes on with that message.
    if (message.pieces)
      void Promise.resolve(this.#showing).then(() =>
        message.progress ? this.#show("Finished", "Tools used") : undefined,
      );
  }

  #tick(): void {
    const { transport, questions } = this.#parts;
    const { chat } = this.#message;
    const isLong = this.#ticks++ >= FIRST_PROGRESS;
    if (questions.isWaitingIn(chat)) return;
    void this.#quietly(() => transport.typing?.(chat));
    if (isLong && transport.edit && this.#calls.length > 0)
      this.#showing ??= this.#show("Working", "Tools so far").then(() => {
        this.#showing = undefined;
      });
  }

  #show(state: string, heading: string): Promise<void> {
    const { transport, store, sender } = this.#parts;
    const message = this.#message;
    const names = this.#calls
      .slice(-TOOLS_SHOWN)
      .map(({ name, times }) => escapeMarkdown(shorten(name, NAME_LENGTH)) + (times > 1 ? ` ×${times}` : ""));
    if (this.#calls.length > TOOLS_SHOWN) names.unshift("…");
    const [text = ""] = sender.split(`${state}.${names.length > 0 ? ` ${heading}: ${names.join(", ")}` : ""}`);
    return this.#quietly(async () => {
      if (text === this.#shown) return;
      if (message.progress) await transport.edit?.(message.chat, message.progress, text);
      else if (!this.#hasSent) {
        this.#hasSent = true;
        const id = await sender.attempt(message.chat, text, { thread: message.thread, isQuiet: true });
        if (typeof id === "string" || typeof id === "number") message.progress = String(id);
        store.save();
      }
      this.#shown = text;
    });
  }

  async #quietly(show: () => unknown): Promise<void> {
    try {
      await show();
    } catch (error) {
      this.#parts.extension.log.debug(`a turn's activity was not shown: ${describeThrown(error)}`);
    }
  }
}
