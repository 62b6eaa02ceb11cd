import { attachedFileLine, withoutFileLines } from "../../core/call/results/parts.js";
import { SetupError } from "../../core/protocol/errors.js";
import { forwardLine, quoteLine } from "../../core/protocol/wake.js";
import type { SavedFile } from "./files.js";
import { escapeMarkdown } from "./markdown.js";
import type { COMMANDS, Incoming } from "./types.js";

// What a message from the service means.

/** Only `/new` takes a text, which is then the first of the fresh conversation. "/stop the music" is for the agent. */
const COMMAND = /^\/(?:(new)(?:\s+|$)|(stop|help)$)/i;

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
  return { ...message, ...ids, quote, forwardedFrom, batch, thread, command, text: text.slice(typed.length) };
}

/** Somebody else's words answer no question, whatever they say. */
export function mayBeAnswer({ files = [], reply, forwardedFrom, command }: Arrival): boolean {
  return files.length === 0 && !reply && !command && forwardedFrom === undefined;
}

/** What a message comes to: the text of a turn, a note for its sender, or both. */
export function contentsOf(message: Arrival, files: SavedFile[]): { turn?: string; note?: string } {
  const { text, reply, quote, forwardedFrom, command } = message;
  if (reply?.trim()) return { note: reply };
  const failures = files.flatMap((file) => ("problem" in file ? [`${file.name} was not saved: ${file.problem}`] : []));
  const note = failures.map((failure) => `${escapeMarkdown(failure)}.`).join("\n");
  // A bare mention in reply to a message points the agent at that message.
  const points = quote?.trim() && message.isGroup && !command;
  if (!text && !points && failures.length === files.length)
    return { note: note || (command ? "" : "I can read only text and files.") };
  const paths = files.flatMap((file) => ("path" in file ? [attachedFileLine(file.path)] : []));
  const parts = [
    quote?.trim() && quoteLine(quote.trim()),
    forwardedFrom === undefined ? withoutFileLines(text) : forwardLine(forwardedFrom, text),
    [...paths, ...failures.map((failure) => `[${failure}]`)].join("\n"),
  ];
  return { turn: parts.filter(Boolean).join("\n\n"), note };
}
