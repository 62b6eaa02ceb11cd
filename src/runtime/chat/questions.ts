import { randomBytes, randomInt } from "node:crypto";
import { asksConsent, choicesOf, isNumbered, readAnswer, type UserMessage } from "../protocol/user.js";
import { shorten } from "../util/text.js";
import { type Deferred, deferred } from "../util/waiting.js";
import { escapeMarkdown } from "./markdown.js";
import type { Outbox } from "./outbox.js";
import { type Asked, remember, type Store } from "./store.js";
import type { Incoming } from "./types.js";

const REMEMBERED = 100;
/** How long a bare "yes" may still be meant for a question that was answered, or for one that was not. */
const REPEAT_MS = 60_000;
const LATE_MS = 24 * 60 * 60_000;
const CODE_FIRST = /^#(\d{4})\b[\s:,]*(.*)$/s;
const CODE_LAST = /#(\d{4})[.!]?$/;
const CLOSED = "That question is no longer open, so this answer changes nothing.";

interface Open {
  asked: Asked;
  text: string;
  /** Unset when anyone who is admitted may answer. */
  onlyFrom: string | undefined;
  /** Until then, nothing in the chat can be an answer to it. */
  isShown: boolean;
  answer: Deferred<string | undefined>;
}

/** What becomes of a message that belongs to a question. It does not go to the agent. */
export interface Verdict {
  /** To tell the sender. */
  notice?: string;
  /** Gives the answer to who asked. Call it once the message is stored as seen. */
  settle?(): void;
}

/** The questions that are put in chats, and which messages answer them. */
export class Questions {
  readonly #store: Store;
  readonly #outbox: Outbox;
  readonly #open = new Set<Open>();

  constructor(store: Store, outbox: Outbox) {
    this.#store = store;
    this.#outbox = outbox;
  }

  /** Resolves once it is delivered. It closes with no answer when `signal` aborts. */
  async ask(
    chat: string,
    { kind, text, choices }: UserMessage,
    { onlyFrom, signal }: { onlyFrom?: string; signal: AbortSignal },
  ): Promise<{ answer: Promise<string | undefined> }> {
    signal.throwIfAborted();
    const asked: Asked = { id: this.#newId(), chat, kind, choices, askedAt: Date.now() };
    const needsCode = asksConsent(asked) || [...this.#open].some((other) => other.asked.chat === chat);
    remember(this.#store.state.questions, asked, REMEMBERED);
    this.#store.save();
    const open: Open = { asked, text, onlyFrom, isShown: false, answer: deferred() };
    this.#open.add(open);
    const close = (): void => this.#close(open);
    signal.addEventListener("abort", close);
    void open.answer.promise.then(() => signal.removeEventListener("abort", close));
    // Sent back as text, a choice must still name its question, for a service whose buttons do no more than that.
    const labels = choicesOf(asked)?.map((choice) => (needsCode ? `${choice} #${codeOf(asked)}` : choice));
    try {
      await this.#outbox.send(chat, [text, howToAnswer(asked, needsCode)].filter(Boolean).join("\n\n"), {
        signal,
        beforeLast() {
          open.isShown = true;
          return { choices: labels, buttonId: (index) => `${asked.id}:${index}` };
        },
      });
    } catch (error) {
      close();
      if (!asked.wasAnswered) throw error;
    }
    return { answer: open.answer.promise };
  }

  isWaitingIn(chat: string): boolean {
    return this.#shownIn(chat).length > 0;
  }

  /** A bare "yes" belongs to what the agent said last, and no longer to a question before it. */
  noteSaidIn(chat: string): void {
    for (const asked of this.#store.state.questions) if (asked.chat === chat) asked.isSuperseded = true;
  }

  closeAll(): void {
    for (const open of this.#open) this.#close(open);
  }

  /** `undefined` for a message that is no answer. */
  judge({ chat, sender, text, button }: Incoming): Verdict | undefined {
    const opens = this.#shownIn(chat).filter(({ onlyFrom }) => (onlyFrom ?? sender) === sender);
    if (button !== undefined) {
      const [id, index] = button.split(":");
      const open = opens.find(({ asked }) => asked.id === id);
      return this.#accept(open, open && choicesOf(open.asked)?.[Number(index)]) ?? { notice: CLOSED };
    }
    const { code, rest } = splitCode(text);
    const named = opens.find(({ asked }) => codeOf(asked) === code);
    if (named) return this.#accept(named, readAnswer(named.asked, rest)) ?? { notice: howToAnswer(named.asked, true) };
    if (code !== undefined) {
      const fits = (asked: Asked): boolean => codeOf(asked) === code && readAnswer(asked, rest) !== undefined;
      if (this.#askedIn(chat).some(fits) || readAnswer({ kind: "approve" }, rest)) return { notice: CLOSED };
    }
    return this.#judgeBare(chat, text, opens);
  }

  /** Text with no code counts only where it can mean one thing. */
  #judgeBare(chat: string, text: string, opens: Open[]): Verdict | undefined {
    const fitting = opens.filter(({ asked }) => readAnswer(asked, text) !== undefined);
    const closed = this.#askedIn(chat).filter(
      (asked) => asksConsent(asked) && readAnswer(asked, text) !== undefined && this.#mayStillBeMeant(asked),
    );
    const [only, another] = fitting;
    if (!only) return closed.some(({ isSuperseded }) => !isSuperseded) ? { notice: CLOSED } : undefined;
    const answer = readAnswer(only.asked, text);
    const mayBeStale = asksConsent(only.asked) && answer !== "no" && closed.length > 0;
    if (!another && !mayBeStale) return this.#accept(only, answer);
    const ways = fitting.map((open) => {
      const title = escapeMarkdown(shorten(open.text.replace(/```|\s+/g, " ").trim(), 100));
      return `- ${title}\n  ${howToAnswer(open.asked, true).split("\n").at(-1)}`;
    });
    return { notice: `That could be meant for another question, so I have not counted it.\n\n${ways.join("\n")}` };
  }

  #mayStillBeMeant(asked: Asked): boolean {
    if ([...this.#open].some((open) => open.asked === asked)) return false;
    return Date.now() - (asked.closedAt ?? asked.askedAt) < (asked.wasAnswered ? REPEAT_MS : LATE_MS);
  }

  #accept(open: Open | undefined, answer: string | undefined): Verdict | undefined {
    if (!open || answer === undefined) return undefined;
    Object.assign(open.asked, { wasAnswered: true, closedAt: Date.now() });
    return { settle: () => this.#close(open, answer) };
  }

  #close(open: Open, answer?: string): void {
    open.asked.closedAt ??= Date.now();
    this.#open.delete(open);
    open.answer.resolve(answer);
  }

  #shownIn(chat: string): Open[] {
    return [...this.#open].filter(({ asked, isShown }) => isShown && asked.chat === chat);
  }

  #askedIn(chat: string): Asked[] {
    return this.#store.state.questions.filter((asked) => asked.chat === chat);
  }

  #newId(): string {
    const taken = new Set([...this.#store.state.questions, ...[...this.#open].map(({ asked }) => asked)].map(codeOf));
    if (this.#open.size >= REMEMBERED) throw new Error(`${REMEMBERED} questions are open already`);
    for (;;) {
      const code = String(randomInt(1000, 10_000));
      if (!taken.has(code)) return code + randomBytes(6).toString("hex");
    }
  }
}

function codeOf({ id }: Asked): string {
  return id.slice(0, 4);
}

/** The code may come after the answer or before it. */
function splitCode(typed: string): { code?: string; rest: string } {
  const text = typed.trim();
  const last = CODE_LAST.exec(text);
  if (last) return { code: last[1], rest: text.slice(0, last.index) };
  const [, code, rest = text] = CODE_FIRST.exec(text) ?? [];
  return { code, rest };
}

/** Not every service has buttons. */
function howToAnswer(asked: Asked, needsCode: boolean): string {
  const choices = choicesOf(asked);
  const code = `#${codeOf(asked)}`;
  if (asksConsent(asked)) return `Answer with one of: ${choices?.map((choice) => `${choice} ${code}`).join(", ")}`;
  const list = choices?.map((choice, index) => {
    return `${isNumbered(choices) ? `${index + 1}.` : "-"} ${escapeMarkdown(choice.replace(/\s+/g, " "))}`;
  });
  return [list?.join("\n"), needsCode && `End your answer with ${code}.`].filter(Boolean).join("\n\n");
}
