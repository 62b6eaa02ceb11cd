import { USER_MESSAGE_LENGTH } from "../../core/protocol/limits.js";
import { deferred } from "../../core/util/waiting.js";
import { type Arrival, mayBeAnswer } from "./incoming.js";
import type { Pending } from "./store.js";

/** An app cuts a paste at a paragraph, so a part may be half as long as the 4,000 or so that a service takes. */
const LONG_TEXT = 1500;
/** A short text is followed only by what was forwarded with it, which needs no upload. */
const SHORT_PAUSE = 0.3;

/** The messages that a person sent at once, and that make one turn. */
export class Batch {
  /** The stored message, which later parts are added to. */
  pending: Pending | undefined;
  readonly #whole = deferred();
  readonly #pause: number;
  readonly #parts: Arrival[] = [];
  #length = 0;
  #arriving = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `pause` is how long it waits for a next part, in milliseconds. */
  constructor(first: Arrival, pause: number) {
    this.#pause = pause;
    this.#add(first);
  }

  /** Resolves once all its parts are stored, and no more will come. */
  get isWhole(): Promise<void> {
    return this.#whole.promise;
  }

  /** Whether it is a text that the app may have split. Only all of it can answer a question. */
  get isPaste(): boolean {
    return this.#parts.every(mayBeAnswer) && isOpenEnded(this.#parts[0] as Arrival);
  }

  /** Its parts as one message. */
  get joined(): Arrival {
    return { ...(this.#parts[0] as Arrival), text: this.#parts.map(({ text }) => text).join("\n") };
  }

  /** Each photo of an album replies to the same message, which the turn has once. */
  withoutRepeatedQuote(part: Arrival): Arrival {
    const isRepeated = this.pending && part.quote === this.#parts[0]?.quote;
    return isRepeated ? { ...part, quote: undefined, quotedFiles: undefined } : part;
  }

  /** Takes the sender's next message if that belongs to it. */
  takes(next: Arrival): boolean {
    const last = this.#parts.at(-1) as Arrival;
    const belongs =
      isOpenEnded(last) || next.forwardedFrom !== undefined || (next.batch !== undefined && next.batch === last.batch);
    const fits = this.#length + next.text.length <= USER_MESSAGE_LENGTH;
    const standsAlone = next.command !== undefined || next.button !== undefined;
    if (this.#isClosed || standsAlone || !belongs || !fits || next.thread !== last.thread) return false;
    this.#add(next);
    return true;
  }

  /** One of its messages has been dealt with. */
  noteArrived(): void {
    if (--this.#arriving > 0) return;
    const last = this.#parts.at(-1) as Arrival;
    if (this.#isClosed || !(isOpenEnded(last) || last.batch !== undefined)) this.close();
    else
      this.#timer = setTimeout(
        () => this.close(),
        this.#pause * (isOpenEnded(last) || last.files?.length ? 1 : SHORT_PAUSE),
      );
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    if (this.#arriving === 0) this.#whole.resolve();
  }

  #add(message: Arrival): void {
    clearTimeout(this.#timer);
    this.#parts.push(message);
    // Even a part with no text has a line of ours in the turn.
    this.#length += Math.max(message.text.length, LONG_TEXT / 2);
    this.#arriving++;
  }
}

function isOpenEnded({ text, forwardedFrom }: Arrival): boolean {
  return forwardedFrom !== undefined || text.length >= LONG_TEXT;
}
