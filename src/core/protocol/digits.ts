import { isStructured, parseJson, quoteLongNumbers } from "./json.js";

// A number that JavaScript would round is a string in a result, and `Digits` in the arguments of a tool that passes them
// on to an API or an MCP server. Node 20's JSON has no way to read or write one, so it goes through as a marked string.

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

const MARK = `digits-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}([\\d.eE+-]+)"`, "g");

/** As `JSON.stringify`, with `Digits` or a `bigint` as the number that it is. */
export function jsonOf(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, member) {
    return typeof member === "bigint" || this[key] instanceof Digits ? `${MARK}${member}` : member;
  })?.replace(MARKED, "$1");
}

/**
 * As `parseJson`, with `Digits`. A number that reads just as JavaScript prints it may have been rounded on its way here,
 * so it stays a number, which an integer's schema refuses.
 */
export function parseWithDigits(text: string): unknown {
  const value = parseJson(text);
  const quoted = value === undefined ? text : quoteLongNumbers(text, MARK);
  if (quoted === text) return value;
  return JSON.parse(quoted, (_key, member) => {
    if (typeof member !== "string" || !member.startsWith(MARK)) return member;
    const digits = member.slice(MARK.length);
    return String(Number(digits)) === digits ? Number(digits) : new Digits(digits);
  });
}

const sources = new WeakMap<object, string>();

/** As `parseJson`. Which tool the text is for is not yet known, so it is kept for `withDigits`. */
export function parseArguments(text: string): unknown {
  const value = parseJson(text);
  if (isStructured(value) && quoteLongNumbers(text) !== text) sources.set(value, text);
  return value;
}

/** What `parseArguments` gave, with `Digits` for each number that it rounded. */
export function withDigits(value: unknown): unknown {
  const text = sources.get(value as object);
  return text === undefined ? value : parseWithDigits(text);
}
