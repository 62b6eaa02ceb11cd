import type { Logger } from "../extension/log.js";
import { preview } from "../schema/explain.js";
import { describeThrown } from "../util/thrown.js";

/** A tool's description that a function computes. A fault in it costs the tool only its newest text. */
export class LiveDescription {
  readonly #log: Logger;
  readonly #tool: string;
  readonly #compute: () => unknown;
  #lastGood: string;
  #accepted: string;
  #refused: string | undefined;
  #isFailing = false;

  /** `fallback` stands until the function has given a text. */
  constructor(log: Logger, tool: string, compute: () => unknown, fallback: string) {
    this.#log = log;
    this.#tool = tool;
    this.#compute = compute;
    this.#lastGood = fallback;
    this.#accepted = fallback;
  }

  /** Without running the function. */
  get last(): string {
    return this.#lastGood;
  }

  get text(): string {
    const compute = this.#compute;
    try {
      const text = compute();
      if (text instanceof Promise) {
        text.catch(() => {});
        throw new Error("it returned a promise, and must answer at once");
      }
      if (typeof text !== "string") throw new Error(`it returned ${preview(text)}, and must return a string`);
      this.#lastGood = text;
      this.#isFailing = false;
    } catch (error) {
      if (!this.#isFailing) this.#log.warn(`the \`description\` of ${this.#tool} failed: ${describeThrown(error)}`);
      this.#isFailing = true;
    }
    return this.#lastGood === this.#refused ? this.#accepted : this.#lastGood;
  }

  /** Notes the host's answer to a registration with this text. A refused one would spoil every later registration. */
  settle(text: string, isAccepted: boolean): void {
    if (isAccepted) this.#accepted = text;
    else if (text !== this.#accepted) this.#refused = text;
  }
}
