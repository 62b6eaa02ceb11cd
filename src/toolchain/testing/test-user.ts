import { choicesOf, readAnswer, type UserAnswer, type UserMessage } from "../../runtime/protocol/user.js";
import { hostCallOf } from "../host/events.js";

/** Something that an extension said to the person. */
export interface UserRecord {
  extension: string;
  /** `approve` is a call that needed approval. */
  kind: "tell" | "ask" | "confirm" | "approve";
  text: string;
  choices?: string[];
  /** The one that was given, or else the one that made the call, if that is known. */
  conversation?: string;
  /** It is absent when nobody answered. */
  answer?: string;
}

/** The person, in a test that runs no chat channel. */
export interface TestUser {
  /** What was said, in order. */
  readonly messages: UserRecord[];
  /**
   * Queues answers, one for each question or approval. `true` is yes, `false` is no, and `undefined` is silence. A
   * question with no answer left gets silence at once.
   * @example host.user.script(true, "m");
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

  receive(extension: string, message: UserMessage, call?: string): UserAnswer {
    const record: UserRecord = { extension, ...message };
    this.messages.push(record);
    const answerer = this.answerers.get(hostCallOf(call)) ?? (() => this.#answers.shift());
    const scripted = message.kind === "tell" ? undefined : answerer(message);
    if (scripted === undefined) return {};
    const answer = readAnswer(message, scripted);
    if (answer === undefined) {
      const wanted = choicesOf(message)?.join(", ") ?? "a text that is not blank";
      throw new Error(`host.user.script() gave ${JSON.stringify(scripted)}, and this question takes: ${wanted}`);
    }
    record.answer = answer;
    return { answer };
  }
}
