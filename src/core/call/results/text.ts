import { encodeWithin, type Unread } from "../../protocol/encode.js";
import { jsonBytes } from "../../protocol/json.js";

/** The host drops empty content, and model APIs refuse a tool message without any. */
export const NOTHING = "ok";

/** The text for a model. Encoding stops after `budget` characters, and then the text is only a start. */
export function resultText(value: unknown, budget: number): { text: string; isCut: boolean; unread: Unread[] } {
  if (typeof value === "number" || typeof value === "string")
    return { text: String(value) || NOTHING, isCut: false, unread: [] };
  const { json, isCut, unread } = encodeWithin(value, budget);
  return { text: (typeof json === "string" ? json : JSON.stringify(json)) || NOTHING, isCut, unread };
}

/** `JSON.stringify` writes one UTF-16 unit as at most six bytes. */
const WORST_BYTES_PER_UNIT = 6;

/** Cuts text on a character boundary so that, as a JSON string, it takes at most `budget` bytes. */
export function cutToFit(text: string, budget: number, fullBytes?: number): string {
  const isWhole = fullBytes === undefined;
  if (isWhole && text.length * WORST_BYTES_PER_UNIT + 2 <= budget) return text;
  if (isWhole && text.length <= budget && jsonBytes(text) <= budget) return text;
  const note = `\n[truncated: the full text is ${fullBytes ?? Buffer.byteLength(text)} bytes]`;
  let room = budget - jsonBytes(note);
  let length = 0;
  // Each step takes a piece that is sure to fit, so the steps shrink as the room runs out.
  while (room >= WORST_BYTES_PER_UNIT * 2 && length < text.length) {
    let end = length + Math.floor(room / WORST_BYTES_PER_UNIT);
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    room -= jsonBytes(text.slice(length, end)) - 2;
    length = end;
  }
  return text.slice(0, length) + note;
}
