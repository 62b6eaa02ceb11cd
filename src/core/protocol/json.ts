import { JSON_DEPTH } from "./limits.js";

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isStructured(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

export function isPlainObject(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Compared by shape, because a test runner's sandbox has an `Object.prototype` of its own.
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Plain assignment would take the key `__proto__` as an order to change the prototype. */
export function setOwn(target: JsonObject, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

/** The parsed value, or `undefined` for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The size of a value when it is written as JSON. */
export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** Makes a string of each number that parsing would change, such as an id past 2⁵³ or an amount of twenty digits. */
export function quoteLongNumbers(text: string, prefix = ""): string {
  if (!/[\d.]{16}|\d[eE][+-]?\d{3}/.test(text)) return text;
  const tokens = /"|-?\d[\d.eE+-]*/g;
  let quoted = "";
  let copied = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const { 0: token, index } = match;
    if (token === '"') tokens.lastIndex = endOfString(text, index) + 1;
    else if (isLongNumber(token)) {
      quoted += `${text.slice(copied, index)}"${prefix}${token}"`;
      copied = tokens.lastIndex;
    }
  }
  return quoted + text.slice(copied);
}

/** Whether a text is a JSON number that a JavaScript number cannot stand for. */
export function isLongNumber(text: string): boolean {
  if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text)) return false;
  const number = Number(text);
  if (!/[.eE]/.test(text)) return !Number.isSafeInteger(number);
  const significant = (written: string): string | undefined =>
    /[1-9](\d*[1-9])?/.exec(written.replace(/\.|e.*/gi, ""))?.[0];
  return !Number.isFinite(number) || significant(text) !== significant(String(number));
}

/** Reads the text before it is parsed, since parsing megabytes of `[` takes seconds. */
export function nestsTooDeeply(text: string): boolean {
  if (text.length <= JSON_DEPTH) return false;
  let depth = 0;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') index = endOfString(text, index);
    else if (character === "]" || character === "}") depth--;
    else if ((character === "[" || character === "{") && ++depth > JSON_DEPTH) return true;
  }
  return false;
}

export function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

/** A text that is equal for values that differ only in the order of their keys. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, member) =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member,
  );
}
