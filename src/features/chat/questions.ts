import { randomBytes, randomInt } from "node:crypto";
import {
  asksConsent,
  choicesOf,
  readAnswer,
  type Screen,
  type UserAnswer,
  type UserMessage,
} from "../../core/protocol/user.js";
import { shorten } from "../../core/util/text.js";
import { type Deferred, deferred, settlesWithin } from "../../core/util/waiting.js";
import { codeOf, givesConsent, howToAnswer, isQuoteOf, isSkip, splitCode } from "./answers.js";
import { escapeMarkdown } from "./markdown.js";
import type { Outbox } from "./outbox.js";
import { type Asked, remember, type Store } from "./store.js";
import type { Incoming } from "./types.js";

const REMEMBERED = 100;
/** How long a bare "yes" may still be meant for a question that was answered, or for one that was not. */
const REPEAT_MS = 60_000;
const LATE_MS = 24 * 60 * 60_000;
/** An answer can overtake the service's word that its question has arrived. */
const OVERTAKE_MS = 1000;
const QUESTION_MARK = /[?？؟](?!\w)/;
const UNKNOWN_CODE = "No question in this chat has that code, so this answer changes nothing.";
const FOR_ANOTHER = "That question is for somebody else, so this answer changes nothing.";
const NOT_ACCEPTED = "That does not answer the question, which is still open.";
const CLOSED = "That question is no longer open, so this answer changes nothing.";

export type MayAnswer = (message: Incoming) => boolean;

interface Open {
  asked: Asked;
  text: string;
  /** With how to answer it. */
  shown: string;
  mayAnswer: MayAnswer;
  /** Set when the asker decides which text is the answer. */
  screen?: Screen;
  /** The latest attempt to send its last piece. Before the first, nothing in the chat can be an answer to it. */
  attempt?: Promise<unknown>;
  isDelivered?: boolean;
  /** The chat has turned to something else, so not just any text is an answer. The person has been told so once `reminded`. */
  leftBehind?: "unsaid" | "reminded";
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
    { kind, text, choices, isScreened, hasOwnSkip }: UserMessage,
    { mayAnswer, screen, signal }: { mayAnswer: MayAnswer; screen: Screen; signal: AbortSignal },
  ): Promise<{ ending: Promise<UserAnswer> }> {
    signal.throwIfAborted();
    const asked: Asked = { id: this.#newId(), chat, kind, choices, hasOwnSkip, askedAt: Date.now() };
    const needsCode = asksConsent(asked) || [...this.#open].some((other) => other.asked.chat === chat);
    remember(this.#store.state.questions, asked, REMEMBERED);
    this.#store.save();
    const shown = [text, howToAnswer(asked, needsCode)].filter(Boolean).join("\n\n");
    const open: Open = { asked, text, shown, mayAnswer, screen: isScreened ? screen : undefined, answer: deferred() };
    this.#open.add(open);
    const close = (): void => this.#close(open);
    signal.addEventListener("abort", close);
    void open.answer.promise.then(() => signal.removeEventListener("abort", close));
    // Sent back as text, a choice must still name its question, for a service whose buttons do no more than that.
    const labels = choicesOf(asked)?.map((choice) => (needsCode ? `${choice} #${codeOf(asked)}` : choice));
    try {
      await this.#outbox.send(chat, shown, {
        signal,
        buttons: { choices: labels, buttonId: (index) => `${asked.id}:${index}` },
        onLastAttempt(attempt) {
          open.attempt = attempt.then(() => Object.assign(open, { isDelivered: true })).catch(() => {});
        },
      });
    } catch (error) {
      close();
      if (!asked.wasAnswered) throw error;
    }
    return { ending: open.answer.promise.then((answer) => ({ answer })) };
  }

  /** Whether a question is the last thing said. That of a task stays open while the chat goes on. */
  isWaitingIn(chat: string): boolean {
    return this.#shownIn(chat).some(({ asked }) => !asked.isSuperseded);
  }

  /** For a message that is no answer, and has to wait behind the turn that asked. */
  heldUpNoticeFor(message: Incoming): string | undefined {
    const last = this.#shownIn(message.chat).findLast(
      ({ asked, mayAnswer }) => !asked.isSuperseded && mayAnswer(message),
    );
    if (!last) return undefined;
    const how = howToAnswer(last.asked, false);
    return `I did not take this as an answer. I will come to it within two minutes, or once the question above is answered.\n\n${how}`.trim();
  }

  /** For a message that was not taken as the answer to a question which takes any text. It is given once. */
  reminderFor(message: Incoming): string | undefined {
    const open = this.#shownIn(message.chat).find(
      ({ leftBehind, mayAnswer }) => leftBehind === "unsaid" && mayAnswer(message),
    );
    if (!open) return undefined;
    open.leftBehind = "reminded";
    return `This question is still open:\n\n${wayToAnswer(open)}`;
  }

  /**
   * A bare "yes" belongs to what the agent said last, and no longer to a question before it. So does any other text, unless
   * what was said is the reply of the turn that asked. `begunAt` is when the work on it began.
   */
  noteSaidIn(chat: string, text: string, begunAt: number): void {
    const { state } = this.#store;
    for (const open of this.#shownIn(chat))
      if (!choicesOf(open.asked) && !open.screen && open.asked.askedAt < begunAt) open.leftBehind ??= "unsaid";
    for (const asked of state.questions) if (asked.chat === chat) asked.isSuperseded = true;
    if (QUESTION_MARK.test(text) && !state.awaitingReply.includes(chat))
      remember(state.awaitingReply, chat, REMEMBERED);
  }

  /** A message has come for the agent. The caller saves the store. */
  noteTurnIn(chat: string): void {
    const { state } = this.#store;
    state.awaitingReply = state.awaitingReply.filter((other) => other !== chat);
  }

  /** Waits for all that a verdict depends on. The judge then gives `undefined` for a message that is no answer. */
  async judgeOf(message: Incoming): Promise<() => Verdict | undefined> {
    const attempts = this.#shownIn(message.chat).map(({ attempt }) => attempt);
    if (attempts.length > 0) await settlesWithin(Promise.all(attempts), OVERTAKE_MS);
    const { code, rest } = splitCode(message.text);
    const accepting = new Set<Open>();
    for (const open of this.#shownIn(message.chat)) {
      const text = (codeOf(open.asked) === code ? rest : message.text).trim();
      if (!open.screen || !open.isDelivered || !open.mayAnswer(message) || !text) continue;
      if (isSkip(open.asked, text) || (await open.screen(text))) accepting.add(open);
    }
    return () => this.#judge(message, (open) => !open.screen || accepting.has(open));
  }

  /** Ends the questions that a message's sender could answer, and gives their number. */
  closeFor(message: Incoming): number {
    const opens = this.#shownIn(message.chat).filter(({ mayAnswer }) => mayAnswer(message));
    for (const open of opens) this.#close(open);
    return opens.length;
  }

  closeAll(): void {
    for (const open of this.#open) this.#close(open);
  }

  #judge(message: Incoming, accepts: (open: Open) => boolean): Verdict | undefined {
    const { chat, text, button } = message;
    const shown = this.#shownIn(chat);
    const opens = shown.filter(({ mayAnswer }) => mayAnswer(message));
    const isNamed = ({ asked }: Open): boolean =>
      button === undefined ? codeOf(asked) === splitCode(text).code : button.startsWith(`${asked.id}:`);
    if (shown.some((open) => isNamed(open) && !opens.includes(open))) return { notice: FOR_ANOTHER };
    if (button !== undefined) {
      const [id, index] = button.split(":");
      const open = opens.find(({ asked }) => asked.id === id);
      return this.#accept(open, open && choicesOf(open.asked)?.[Number(index)]) ?? { notice: CLOSED };
    }
    const { code, rest } = splitCode(text);
    const named = opens.find(({ asked }) => codeOf(asked) === code);
    if (named && !accepts(named)) return { notice: NOT_ACCEPTED };
    if (named) return this.#accept(named, readAnswer(named.asked, rest)) ?? { notice: howToAnswer(named.asked, true) };
    if (code !== undefined) {
      const fits = (asked: Asked): boolean => codeOf(asked) === code && readAnswer(asked, rest) !== undefined;
      if (this.#askedIn(chat).some(fits)) return { notice: CLOSED };
      // "No 1234" may be the whole answer to a question that takes any text.
      const isFreeText = opens.some(({ asked }) => !choicesOf(asked)) && !text.includes("#");
      if (readAnswer({ kind: "approve" }, rest) && !isFreeText) return { notice: UNKNOWN_CODE };
    }
    // A reply to another message is about that one. An asker that screens the text knows its answer wherever it is.
    const { quote } = message;
    const mayBeMeant = (open: Open): boolean =>
      open.screen ? accepts(open) : quote === undefined ? !open.leftBehind : isQuoteOf(open.asked, open.shown, quote);
    return this.#judgeBare(chat, text, opens.filter(mayBeMeant));
  }

  /** Text with no code counts only where it can mean one thing. */
  #judgeBare(chat: string, text: string, opens: Open[]): Verdict | undefined {
    const fits = (asked: Asked): boolean => readAnswer(asked, text) !== undefined;
    const fitting = opens.filter(({ asked, isDelivered }) => fits(asked) && (isDelivered || choicesOf(asked)));
    const closed = this.#askedIn(chat).filter((asked) => fits(asked) && this.#mayStillBeMeant(asked));
    const [only, another] = fitting;
    if (!only) {
      const isAlways = readAnswer({ kind: "approve" }, text) === "always";
      const isLate = closed.some((asked) => asksConsent(asked) && (isAlways || !asked.isSuperseded));
      return isLate ? { notice: CLOSED } : undefined;
    }
    const answer = readAnswer(only.asked, text);
    const hasRival = closed.length > 0 || only.asked.isSuperseded || this.#store.state.awaitingReply.includes(chat);
    const isDoubtful = asksConsent(only.asked) && answer !== "no" && hasRival;
    if (!another && only.isDelivered && !isDoubtful) return this.#accept(only, answer);
    const ways = fitting.map(wayToAnswer);
    return { notice: `That could be meant for another question, so I have not counted it.\n\n${ways.join("\n")}` };
  }

  #mayStillBeMeant(asked: Asked): boolean {
    if ([...this.#open].some((open) => open.asked === asked)) return false;
    if (asked.wasAnswered && !asksConsent(asked) && !asked.gotConsent) return false;
    return Date.now() - (asked.closedAt ?? asked.askedAt) < (asked.wasAnswered ? REPEAT_MS : LATE_MS);
  }

  #accept(open: Open | undefined, answer: string | undefined): Verdict | undefined {
    if (!open || answer === undefined) return undefined;
    Object.assign(open.asked, { wasAnswered: true, gotConsent: givesConsent(answer), closedAt: Date.now() });
    return { settle: () => this.#close(open, isSkip(open.asked, answer) ? undefined : answer) };
  }

  #close(open: Open, answer?: string): void {
    open.asked.closedAt ??= Date.now();
    this.#open.delete(open);
    open.answer.resolve(answer);
  }

  #shownIn(chat: string): Open[] {
    return [...this.#open].filter(({ asked, attempt }) => attempt && asked.chat === chat);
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

function wayToAnswer({ text, asked }: Open): string {
  const title = escapeMarkdown(shorten(text.replace(/(?:```|\s)+/g, " ").trim(), 100));
  return `- ${title}\n  ${howToAnswer(asked, true).split("\n").at(-1)}`;
}
