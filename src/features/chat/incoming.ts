import { attachedFileLine, withoutFileLines } from "../../core/call/results/parts.js";
import { SetupError } from "../../core/protocol/errors.js";
import { withoutRedirects } from "../../core/protocol/redirects.js";
import { forwardLine, quoteLine } from "../../core/protocol/wake.js";
import type { SavedFile } from "./files.js";
import { escapeMarkdown } from "./markdown.js";
import type { COMMANDS, Incoming } from "./types.js";

// What a message from the service means.

/** Only `/new` takes a text, which is then the first of the fresh conversation. "/stop the music" is for the agent. */
const COMMAND = /^\/(?:(new)(?:\s+|$)|(stop|help)$)/i;
const UNUSED_REDIRECT =
  "No sign-in is waiting for that address from you, so I have neither used it nor passed it on. Ask again for what you wanted.";

export interface Arrival extends Incoming {
  /** It has been taken off the text. */
  command?: (typeof COMMANDS)[number]["name"];
}

/** Services give ids as numbers too. A missing one would make every message look like a repeat of the first. */
export function readIncoming(message: Incoming): Arrival {
  const idOf = (key: "id" | "chat" | "sender"): string => {
    const value: unknown = message?.[key];
    if (["string", "number", "bigint"].includes(typeof value) && value !== "") return String(value);
    throw new SetupError(`receive() needs a message with its ${key}, as in { id, chat, sender, text }.`);
  };
  const ids = { id: idOf("id"), chat: idOf("chat"), sender: idOf("sender") };
  const [quote, forwardedFrom, batch, thread] = [
    message.quote,
    message.forwardedFrom,
    message.batch,
    message.thread,
  ].map((value) => (value === undefined || value === null ? undefined : String(value)));
  const text = String(message.text ?? "").trim();
  const mayCommand = forwardedFrom === undefined && message.button === undefined && !message.reply;
  const [typed = "", first, name = first] = (mayCommand && COMMAND.exec(text)) || [];
  const command = name?.toLowerCase() as Arrival["command"];
  return {
    ...message,
    ...ids,
    quote: quote || (message.quotedFiles?.length ? "" : undefined),
    forwardedFrom,
    batch,
    thread,
    command,
    text: text.slice(typed.length),
  };
}

/** Somebody else's words answer no question, whatever they say. */
export function mayBeAnswer({ files = [], reply, forwardedFrom, command }: Arrival): boolean {
  return files.length === 0 && !reply && !command && forwardedFrom === undefined;
}

/** What a message comes to: the text of a turn, a note for its sender, or both. */
export function contentsOf(message: Arrival, files: SavedFile[]): { turn?: string; note?: string } {
  const { reply, forwardedFrom, command } = message;
  if (reply?.trim()) return { note: reply };
  const [text, quote] = [withoutRedirects(message.text), withoutRedirects(message.quote ?? "")];
  const failures = files.flatMap((file) => ("problem" in file ? `${escapeMarkdown(failureOf(file))}.` : []));
  const note = [...failures, ...(text === message.text ? [] : [UNUSED_REDIRECT])].join("\n");
  const [quoted, own] = [files.filter(({ isQuoted }) => isQuoted), files.filter(({ isQuoted }) => !isQuoted)];
  const quoting = quote.trim() || quoted.length > 0 ? [quoteLine(quote.trim()), ...quoted.map(lineOf)] : [];
  // A bare mention in reply to a message points the agent at that message.
  const points = quoting.length > 0 && message.isGroup && !command;
  if (!/[\p{L}\p{N}]/u.test(text) && text !== message.text) return { note };
  if (!text && !points && own.every((file) => "problem" in file))
    return { note: note || (command ? "" : "I can read only text and files.") };
  const parts =
    forwardedFrom === undefined
      ? [quoting, [withoutFileLines(text)], own.map(lineOf)]
      : [quoting, [forwardLine(forwardedFrom, text), ...own.map(lineOf)]];
  return {
    turn: parts
      .map((lines) => lines.join("\n"))
      .filter(Boolean)
      .join("\n\n"),
    note,
  };
}

function lineOf(file: SavedFile): string {
  return "path" in file ? attachedFileLine(file.path) : `[${failureOf(file)}]`;
}

function failureOf({ name, problem }: { name: string; problem: string }): string {
  return `${name} was not saved: ${problem}`;
}
