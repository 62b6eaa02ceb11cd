import { isStructured, nestsTooDeeply, parseJson } from "../../core/protocol/json.js";
import type { Stored } from "./recording.js";

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
const STRING_OR_SPACE = new RegExp(`${STRING}|\\s+`, "g");
const STRING_OR_NUMBER = new RegExp(`${STRING}|-?\\d[\\d.eE+-]*`, "g");

/** The object or list that a text spells, if it is one. */
export function structureOf(text: string): object | undefined {
  const value = /^\s*[[{]/.test(text) && !nestsTooDeeply(text) ? parseJson(text) : undefined;
  return isStructured(value) ? value : undefined;
}

/** Parsing would round a long number and drop a repeated key, so such JSON stays text. */
export function toStored(text: string): Stored {
  const value = structureOf(text);
  if (!value) return text;
  const written = JSON.stringify(value);
  const respell = (token: string): string => (token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : "");
  return written === text || written === text.replace(STRING_OR_SPACE, respell) ? value : text;
}

/** The first integer in valid JSON that parsing would change, and where it is. */
export function roundedInteger(text: string): { digits: string; index: number } | undefined {
  if (!/\d{16}/.test(text)) return undefined;
  for (const { 0: digits, index } of text.matchAll(STRING_OR_NUMBER)) {
    if (/^-?\d{16,}$/.test(digits) && String(Number(digits)) !== digits) return { digits, index };
  }
  return undefined;
}

/** A text as it is spelt within a JSON string. */
export function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** A copy of a JSON value with each of its strings and keys changed. */
export function mapStrings<Value>(value: Value, change: (text: string) => string): Value {
  if (typeof value === "string") return change(value) as Value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as Value;
  if (!isStructured(value)) return value;
  const entries = Object.entries(value).map(([key, member]) => [change(key), mapStrings(member, change)]);
  return Object.fromEntries(entries);
}
