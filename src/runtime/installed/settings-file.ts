import { join } from "node:path";
import { readText } from "../manifest/package-json.js";
import { SetupError } from "../protocol/errors.js";
import { parseJson } from "../protocol/json.js";
import { newerFormat, replacePrivateFile } from "./state-files.js";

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
  replacePrivateFile(file, [HEADER, ...kept.map(({ text }) => text), ...added].join(""), { flush: true });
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
    if (whole === undefined || whole.includes("\0")) {
      const line = text.slice(0, start).split("\n").length;
      throw new SetupError(
        `${file}:${line}: this line is not NAME=value, or a quote is not closed. Correct or delete it.`,
      );
    }
    entries.push({ text: whole, name, value: escaped === undefined ? (literal ?? bare ?? "") : decode(escaped) });
  }
  return entries;
}

/** The simplest quoting that holds the value, so that other readers of .env files get most values right too. */
function encode(value: string): string {
  if (/^[\w@%+=:,./-]+$/.test(value)) return value;
  return /['\p{Cc}]|\\$/u.test(value) ? JSON.stringify(value) : `'${value}'`;
}

/** An escape that JSON does not have stays as it is written. */
function decode(escaped: string): string {
  return escaped.replace(/\\(?:u[\da-fA-F]{4}|.)/gs, (sequence) => (parseJson(`"${sequence}"`) as string) ?? sequence);
}
