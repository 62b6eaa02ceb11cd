import { isStructured, parseJson, quoteLongIntegers } from "./json.js";

/** A number that JavaScript would round, on its way to an API. */
export class Digits {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** The nearest number for a `Digits` or a `bigint`, and any other value as it is. */
export function rounded(value: unknown): unknown {
  if (!(value instanceof Digits) && typeof value !== "bigint") return value;
  return Math.max(-Number.MAX_VALUE, Math.min(Number(String(value)), Number.MAX_VALUE));
}

const sources = new WeakMap<object, string>();

/** As `parseJson`. Which tool a text is for is not yet known, so one with a long number is kept for `withDigits`. */
export function parseArguments(text: string): unknown {
  const value = parseJson(text);
  if (isStructured(value) && quoteLongIntegers(text) !== text) sources.set(value, text);
  return value;
}

/**
 * What `parseArguments` gave, with `Digits` for each number that it rounded. One that reads just as JavaScript prints it
 * may have been rounded on its way here, so it stays a number, which an integer's schema refuses.
 */
export function withDigits<Value>(value: Value): Value {
  const text = isStructured(value) ? sources.get(value) : undefined;
  if (text === undefined) return value;
  const mark = crypto.randomUUID();
  return JSON.parse(quoteLongIntegers(text, mark), (_key, member) => {
    if (typeof member !== "string" || !member.startsWith(mark)) return member;
    const digits = member.slice(mark.length);
    return String(Number(digits)) === digits ? Number(digits) : new Digits(digits);
  });
}
