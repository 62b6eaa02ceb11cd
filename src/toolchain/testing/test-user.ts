import { readFileSync } from "node:fs";
import { typeOfFile } from "../../core/call/results/files.js";
import { choicesOf, readAnswer, type UserMessage } from "../../core/protocol/user.js";
import type { Awaitable } from "../../core/util/waiting.js";
import { hostCallOf } from "../embedded-host/events.js";
import type { ReplayedUser } from "../recording/answers.js";

/** Something that an extension said to the person. */
export interface UserRecord {
  /** The name of the extension that said it. It is empty for a reply to `host.send` that sends files. */
  extension: string;
  /** The method of `user` that was called, or `approve` for a tool call that needed approval. */
  kind: "tell" | "ask" | "confirm" | "approve";
  /** The message or question. */
  text: string;
  /** The files that were sent with it. */
  files?: File[];
  /** The answers that were offered. */
  choices?: string[];
  /** The conversation that the extension named, or else the one that made the call, if that is known. */
  conversation?: string;
  /** The answer. It is absent when nobody answered. */
  answer?: string;
}

type Answer = string | boolean | undefined;
type Step = Answer | ((question: UserRecord) => Awaitable<Answer>);

/** Plays the person whom the agent works for, in a test that runs no chat channel. */
export interface TestUser {
  /** Everything that the extensions have said to the person, in order. */
  readonly messages: UserRecord[];
  /**
   * Queues answers, one for each question or approval. `true` is yes, `false` is no, and `undefined` is no answer. A
   * function is given the question, and gives one of those. When the queue is empty, a question goes unanswered at once.
   * @example
   * host.user.script("m", true); // for user.ask("Which size?"), and then user.confirm("Order it?")
   * await host.call("orderShirt");
   * host.user.script(({ choices }) => choices?.at(-1), ({ text }) => text.includes("size l"));
   */
  script(...answers: Step[]): void;
}

export class ScriptedUser implements TestUser {
  readonly messages: UserRecord[] = [];
  /** By the id of a host's call that is being replayed. They are asked in place of the script. */
  readonly answerers = new Map<string, ReplayedUser>();
  readonly #steps: Step[] = [];

  script(...answers: Step[]): void {
    this.#steps.push(...answers);
  }

  async receive(
    extension: string,
    message: UserMessage,
    call?: string,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const { subject, turn, isScreened, hasOwnSkip, files, ...said } = message;
    const record: UserRecord = { extension, ...said };
    if (files?.length)
      record.files = files.map(({ name, path }) => new File([readFileSync(path)], name, { type: typeOfFile(name) }));
    this.messages.push(record);
    if (message.kind === "tell") return undefined;
    const answerer = this.answerers.get(hostCallOf(call));
    const step = answerer && signal ? await answerer(message, signal) : this.#steps.shift();
    const given = typeof step === "function" ? await step(record) : step;
    const scripted = typeof given === "boolean" ? (given ? "yes" : "no") : given;
    if (scripted === undefined) return undefined;
    const answer = readAnswer(message, scripted);
    if (answer === undefined) {
      const wanted = choicesOf(message)?.join(", ") ?? "a text that is not blank";
      throw new Error(`host.user.script() gave ${JSON.stringify(scripted)}, and this question takes: ${wanted}`);
    }
    record.answer = answer;
    return answer;
  }
}
