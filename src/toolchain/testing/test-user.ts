import { choicesOf, readAnswer, type UserMessage } from "../../core/protocol/user.js";
import { hostCallOf } from "../embedded-host/events.js";

/** Something that an extension said to the person. */
export interface UserRecord {
  /** The name of the extension that said it. */
  extension: string;
  /** The method of `user` that was called, or `approve` for a tool call that needed approval. */
  kind: "tell" | "ask" | "confirm" | "approve";
  /** The message or question. */
  text: string;
  /** The answers that were offered. */
  choices?: string[];
  /** The conversation that the extension named, or else the one that made the call, if that is known. */
  conversation?: string;
  /** The answer. It is absent when nobody answered. */
  answer?: string;
}

/** Plays the person whom the agent works for, in a test that runs no chat channel. */
export interface TestUser {
  /** Everything that the extensions have said to the person, in order. */
  readonly messages: UserRecord[];
  /**
   * Queues answers, one for each question or approval. `true` is yes, `false` is no, and `undefined` is no answer. When
   * the queue is empty, a question goes unanswered at once.
   * @example
   * host.user.script("m", true); // for user.ask("Which size?"), and then user.confirm("Order it?")
   * await host.call("orderShirt");
   */
  script(...answers: (string | boolean | undefined)[]): void;
}

export class ScriptedUser implements TestUser {
  readonly messages: UserRecord[] = [];
  /** By the id of a host's call that is being replayed. They are asked in place of the script. */
  readonly answerers = new Map<string, (message: UserMessage) => string | undefined>();
  readonly #answers: (string | undefined)[] = [];

  script(...answers: (string | boolean | undefined)[]): void {
    this.#answers.push(...answers.map((answer) => (typeof answer === "boolean" ? (answer ? "yes" : "no") : answer)));
  }

  receive(extension: string, message: UserMessage, call?: string): string | undefined {
    const { subject, turn, ...said } = message;
    const record: UserRecord = { extension, ...said };
    this.messages.push(record);
    const answerer = this.answerers.get(hostCallOf(call)) ?? (() => this.#answers.shift());
    const scripted = message.kind === "tell" ? undefined : answerer(message);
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
