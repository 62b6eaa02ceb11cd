import { createHash } from "node:crypto";
import { isStructured } from "../protocol/json.js";

/** A longer text is replaced by its hash, or each level of a deep value would copy all the levels below it. */
const LONGEST_KEY = 100;

/** Gives equal JSON values the same short text, so that a list can be searched for repeats in one pass. */
export class EqualityKeys {
  readonly #known = new Map<object, string>();

  of(value: unknown): string {
    if (!isStructured(value)) return shortKey(typeof value === "string" ? JSON.stringify(value) : String(value));
    let key = this.#known.get(value);
    if (key === undefined) {
      key = shortKey(this.#textOf(value));
      this.#known.set(value, key);
    }
    return key;
  }

  #textOf(value: object): string {
    if (Array.isArray(value)) return `[${value.map((item) => this.of(item))}]`;
    const members = Object.entries(value).map(([name, member]) => `${this.of(name)}:${this.of(member)}`);
    return `{${members.sort()}}`;
  }
}

function shortKey(text: string): string {
  return text.length > LONGEST_KEY ? `#${createHash("sha256").update(text).digest("base64")}` : text;
}
