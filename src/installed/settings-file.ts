import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { isWindowsPath } from "../core/environment/env-file.js";
import { readText } from "../core/environment/package-json.js";
import { newerFormat, replacePrivateFile } from "../core/extension/state-files.js";
import { SetupError } from "../core/protocol/errors.js";
import { parseJson } from "../core/protocol/json.js";
import { unicodeEscapes } from "../core/util/text.js";

// The syntax is that of a .env file. dotenv cannot write one, and no quoting that it reads can hold every text.

const FORMAT = 1;
const HEADER = `# golem settings, format ${FORMAT}\n`;

const VALUE = /"((?:[^"\\]|\\[\s\S])*)"|'([^']*)'|(?!["'\s])([^\n]*?)|/;
const ENTRY = new RegExp(
  `[ \\t]*(?:(?:export[ \\t]+)?([A-Za-z_]\\w*)[ \\t]*=[ \\t]*(?:${VALUE.source}))?(?:(?<!\\S)#[^\\n]*|[ \\t]+#[^\\n]*|[ \\t]*)\\n`,
  "y",
);

/** A setting, a comment or a blank line. */
interface Entry {
  text: string;
  name: string | undefined;
  value: string;
}

export function settingsFileIn(stateFolder: string): string {
  return join(stateFolder, "settings.env");
}

export function readSettingsFile(file: string): Map<string, string> {
  return new Map(entriesOf(file).flatMap(({ name, value }) => (name ? [[name, value]] : [])));
}

/** An empty value removes the setting. Whatever else the file holds stays as it was written. */
export function changeSettingsFile(file: string, changes: Map<string, string>): void {
  const kept = entriesOf(file).filter(({ name, text }) => text !== HEADER && !(name && changes.has(name)));
  const added = [...changes].map(([name, value]) => (value ? `${name}=${encode(value)}\n` : ""));
  // The user may keep the file elsewhere, behind a link.
  const target = existsSync(file) ? realpathSync(file) : file;
  replacePrivateFile(target, [HEADER, ...kept.map(({ text }) => text), ...added].join(""), { flush: true });
}

function entriesOf(file: string): Entry[] {
  const text = (readText(file) ?? "").replace(/\r\n?/g, "\n").replace(/(?<=[^\n])$/, "\n");
  const format = /^# golem settings, format (\d+)/.exec(text)?.[1] ?? FORMAT;
  if (Number(format) !== FORMAT) throw newerFormat(file, format);
  const entries: Entry[] = [];
  for (let start = 0; start < text.length; start = ENTRY.lastIndex) {
    ENTRY.lastIndex = start;
    const [whole, name, escaped, literal, bare] = ENTRY.exec(text) ?? [];
    // The line may hold a secret, so it is not quoted.
    const refusal = (reason: string): SetupError =>
      new SetupError(`${file}:${text.slice(0, start).split("\n").length}: ${reason}`);
    if (whole === undefined || whole.includes("\0"))
      throw refusal("this line is not NAME=value, or a quote is not closed. Correct or delete it.");
    const value = escaped === undefined ? (literal ?? bare ?? "") : decode(escaped);
    if (value === undefined)
      throw refusal("a backslash in double quotes must start one of JSON's escapes. Use single quotes.");
    entries.push({ text: whole, name, value });
  }
  return entries;
}

/** The simplest quoting that holds the value, so that other readers of .env files get most values right too. */
function encode(value: string): string {
  if (/^[\w@%+=:,./-]+$/.test(value)) return value;
  if (!/['\p{Cc}]|\\$/u.test(value)) return `'${value}'`;
  const json = JSON.stringify(value);
  // An escape after `C:` would be read as a path, so the first character is written as an escape too.
  const first = unicodeEscapes(value.charAt(0));
  return isWindowsPath(json.slice(1)) ? `"${first}${JSON.stringify(value.slice(1)).slice(1)}` : json;
}

/**
 * Reads a double-quoted value as JSON does, except that it may span lines and a Windows path stays as it is written.
 */
function decode(escaped: string): string | undefined {
  if (isWindowsPath(escaped)) return escaped;
  return parseJson(`"${escaped.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1))}"`) as
    | string
    | undefined;
}
