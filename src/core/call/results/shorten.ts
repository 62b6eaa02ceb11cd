import type { Extension } from "../../extension/extension.js";
import { endOfString, isStructured, nestsTooDeeply, parseJson, quoteLongIntegers } from "../../protocol/json.js";
import { SHOWN_FILES } from "../../protocol/limits.js";
import { shorten } from "../../util/text.js";
import { saveResult } from "./files.js";
import { savedFilesIn } from "./parts.js";

/** How much is kept of each list, string and object. */
interface Caps {
  items: number;
  characters: number;
  keys: number;
}

const WHOLE: Caps = { items: Infinity, characters: Infinity, keys: Infinity };
/** Whole items tell a model most, so each cap is lowered only once those before it are at their least. */
const LEAST: Caps = { items: 1, characters: 60, keys: 0 };

/** The host's `read` pages by line, and gives 32 KiB at a time. This many characters always fit. */
const LONGEST_LINE = 8000;
const JSON_LINE = 200;
export const SHORTENED_NOTE =
  /(\n\[its long lines are broken .*\])?\n\[shortened from \d+ bytes; all of it is saved as .*\]$/;

/** Saves a text that is over `limit` bytes, and gives its start and its path. */
export function saveAndShorten(extension: Extension, text: string, limit: number): string {
  const json = readJson(text);
  const { path, exact } = saveInLines(extension, text, json !== undefined);
  const broken = exact ? `\n[its long lines are broken for reading; the exact text is in ${exact}]` : "";
  const note = `${broken}\n[shortened from ${Buffer.byteLength(text)} bytes; all of it is saved as ${path}]`;
  return withNote(text, json, note, limit);
}

/** The same for a result that may have been shortened already, whose note then still leads to all of it. */
export function shortenAgain(extension: Extension, result: string, limit: number): string {
  const note = SHORTENED_NOTE.exec(result);
  if (!note || note[0].length > limit / 2) return saveAndShorten(extension, result, limit);
  const start = result.slice(0, note.index);
  return withNote(start, readJson(start), note[0], limit);
}

/** A picture that comes after a long text must still reach the model, so these are kept when the text is cut. */
export function fileLinesOf(text: string): string[] {
  return savedFilesIn(text)
    .slice(0, SHOWN_FILES)
    .map(({ line }) => `\n${line}`);
}

function withNote(text: string, json: object | undefined, note: string, limit: number): string {
  const files = fileLinesOf(text);
  const room = Math.max(limit - Buffer.byteLength(files.join("") + note), Math.floor(limit / 4));
  // As a stream, the decoder holds back a character that was cut in half.
  const start = json
    ? shortenJson(json, room)
    : new TextDecoder().decode(Buffer.from(text).subarray(0, room), { stream: true });
  return start + files.filter((line) => !start.includes(line.trim())).join("") + note;
}

/** Breaking a line changes a text, so the `exact` one is then saved too. */
function saveInLines(extension: Extension, text: string, isJson: boolean): { path: string; exact?: string } {
  const save = (content: string, type = "text/plain"): string =>
    saveResult(extension, { bytes: Buffer.from(content), type });
  const exact = isJson && hasLongLine(text) ? jsonInLines(text) : text;
  const path = save(exact, isJson ? "application/json" : undefined);
  if (!hasLongLine(exact)) return { path };
  const broken = exact.split("\n").flatMap((line) => line.match(new RegExp(`[^]{1,${LONGEST_LINE / 4}}`, "gu")) ?? "");
  return { path: save(broken.join("\n")), exact: path };
}

function hasLongLine(text: string): boolean {
  return text.split("\n").some((line) => line.length > LONGEST_LINE);
}

/** The same JSON, digit for digit, with line breaks after some of its commas. */
function jsonInLines(text: string): string {
  const lines: string[] = [];
  let start = 0;
  for (let index = 0; index < text.length; index++) {
    if (text[index] === '"') index = endOfString(text, index);
    else if (text[index] === "," && index - start >= JSON_LINE) {
      lines.push(text.slice(start, index + 1));
      start = index + 1;
    }
  }
  return [...lines, text.slice(start)].join("\n");
}

export function readJson(text: string): object | undefined {
  return /^\s*[[{]/.test(text) && !nestsTooDeeply(text) ? (parseJson(quoteLongIntegers(text)) as object) : undefined;
}

/** Valid JSON of at most `room` bytes, if any is that short. It says how much each list and object has lost. */
export function shortenJson(json: object, room: number): string {
  const caps = { ...WHOLE };
  const write = (tried: Caps): string => JSON.stringify(capped(json, tried));
  for (const cap of ["items", "characters", "keys"] as const) {
    const fits = (size: number): boolean => Buffer.byteLength(write({ ...caps, [cap]: size })) <= room;
    if (cap === "characters") {
      // A long string is at fault, so the short lists beside it get their items back.
      const withItems = (items: number): boolean =>
        Buffer.byteLength(write({ ...caps, items, characters: Math.floor(room / 2) })) <= room;
      caps.items = largest(withItems, LEAST.items, room);
    }
    const isEnough = fits(LEAST[cap]);
    caps[cap] = isEnough ? largest(fits, LEAST[cap], room) : LEAST[cap];
    if (isEnough) return write(caps);
  }
  return write({ ...caps, items: 0 });
}

function capped(value: unknown, caps: Caps): unknown {
  if (typeof value === "string") return shorten(value, caps.characters);
  if (!isStructured(value)) return value;
  if (Array.isArray(value)) {
    const kept = value.slice(0, caps.items).map((item) => capped(item, caps));
    return kept.length < value.length ? [...kept, `… ${value.length - kept.length} more of ${value.length}`] : kept;
  }
  const entries = Object.entries(value);
  const kept = entries.slice(0, caps.keys).map(([key, member]) => [key, capped(member, caps)]);
  if (kept.length < entries.length) kept.push(["…", `${entries.length - kept.length} more of ${entries.length}`]);
  return Object.fromEntries(kept);
}

/** The search doubles before it halves, since trying a large size costs as much as the whole result. */
function largest(fits: (size: number) => boolean, least: number, most: number): number {
  let size = least;
  let step = 1;
  for (; size + step <= most && fits(size + step); step *= 2) size += step;
  for (step /= 2; step >= 1; step /= 2) if (fits(size + step)) size += step;
  return size;
}
