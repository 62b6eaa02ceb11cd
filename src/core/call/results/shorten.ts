import type { Extension } from "../../extension/extension.js";
import { endOfString } from "../../protocol/json.js";
import { SHOWN_FILES } from "../../protocol/limits.js";
import { saveResult } from "./files.js";
import { HOW_TO_SEND, savedFilesIn } from "./parts.js";
import { readJson, shortenJson } from "./shorten-json.js";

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
    .map(({ line }) => `\n${line}${text.includes(line + HOW_TO_SEND) ? HOW_TO_SEND : ""}`);
}

/** Adds those of a text's lines that its start has lost. */
export function withLines(start: string, lines: string[]): string {
  return start + lines.filter((line) => !start.includes(line.trim())).join("");
}

function withNote(text: string, json: object | undefined, note: string, limit: number): string {
  const files = fileLinesOf(text);
  const room = Math.max(limit - Buffer.byteLength(files.join("") + note), Math.floor(limit / 4));
  // As a stream, the decoder holds back a character that was cut in half.
  const start = json
    ? shortenJson(json, room)
    : new TextDecoder().decode(Buffer.from(text).subarray(0, room), { stream: true });
  return withLines(start, files) + note;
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
