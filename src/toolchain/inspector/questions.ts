import { withoutRedirects } from "../../core/protocol/redirects.js";
import { choicesOf, type UserMessage } from "../../core/protocol/user.js";
import { deferred } from "../../core/util/waiting.js";
import { Refusal } from "../embedded-host/refusal.js";
import { addFile } from "./files.js";
import { stepAt } from "./reported-steps.js";
import type { Entry, Timeline } from "./timeline.js";

export interface OpenQuestion {
  answered: Promise<string | undefined>;
  /** Aborts when the question is over, however that came about. */
  signal: AbortSignal;
  /** Only the first answer counts. */
  answer(answer: string | undefined): void;
}

/** What extensions say to the person. Each is a step, which waits until it is answered. */
export class Questions {
  readonly #timeline: Timeline;
  readonly #open = new Map<string, OpenQuestion & { choices: string[] | undefined }>();
  #lastId = 0;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  /** `call` is the path of the call that asks. The question ends with no answer if `signal` aborts. */
  open(source: string, message: UserMessage, call: string | undefined, signal?: AbortSignal): OpenQuestion {
    const id = `question.${++this.#lastId}`;
    const choices = choicesOf(message);
    // A sign-in outlasts the call that began it, so its question names no call.
    const signIn = message.hasOwnSkip ? this.#timeline.findLast(isSignInOf(message)) : undefined;
    const parent = signIn?.step.id ?? stepAt(call);
    const over = new AbortController();
    const { promise: answered, resolve } = deferred<string | undefined>();
    const answer = (given: string | undefined): void => {
      if (!this.#open.delete(id)) return;
      const isUnanswered = given === undefined && message.kind !== "tell" && !signIn;
      this.#timeline.end(
        id,
        isUnanswered ? "cancelled" : "done",
        given && withoutRedirects(given, "[the address of a sign-in]"),
      );
      resolve(given);
      over.abort();
    };
    const question = { answered, signal: over.signal, answer, choices };
    this.#open.set(id, question);
    this.#timeline.add(
      { id, parent, kind: "question", name: message.kind, source, status: "waiting", choices },
      message.text,
    );
    for (const file of message.files ?? []) this.#timeline.change(id, ({ details }) => addFile(details, file));
    signal?.addEventListener("abort", () => answer(undefined), { signal: over.signal });
    if (signal?.aborted || message.kind === "tell") answer(undefined);
    return question;
  }

  /** A choice is given by its place, since the page sees it with secrets hidden. `undefined` gives no answer. */
  answer(id: string, given: unknown): void {
    const question = this.#open.get(id);
    if (!question) throw new Refusal(409, "This question has been answered already, or its time is up.");
    const { choices } = question;
    const text = typeof given === "string" ? given.trim() : undefined;
    const answer = choices ? (typeof given === "number" ? choices[given] : undefined) : text;
    if (given !== undefined && !answer)
      throw new Refusal(400, choices ? "Pick one of the choices." : "Type an answer.");
    question.answer(answer);
  }
}

function isSignInOf({ text }: UserMessage): (entry: Entry) => boolean {
  return ({ step, details }) => step.kind === "sign-in" && text.includes(details.input);
}
