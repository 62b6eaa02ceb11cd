import { SetupError } from "../../core/protocol/errors.js";
import type { SavedFile } from "./files.js";
import { escapeMarkdown } from "./markdown.js";
import type { Incoming } from "./types.js";

/** Services give ids as numbers too. A missing one would make every message look like a repeat of the first. */
export function checkedIncoming(message: Incoming): Incoming {
  const idOf = (key: "id" | "chat" | "sender"): string => {
    const value: unknown = message?.[key];
    if (["string", "number", "bigint"].includes(typeof value) && value !== "") return String(value);
    throw new SetupError(`receive() needs a message with its ${key}, as in { id, chat, sender, text }.`);
  };
  // The host would keep half a surrogate pair as another character, and the turn would not be found again.
  const text = Buffer.from(message?.text ?? "").toString();
  return { ...message, id: idOf("id"), chat: idOf("chat"), sender: idOf("sender"), text: text.trim() };
}

/** What a message comes to: the text of a turn, a note for its sender, or both. */
export function contentsOf({ text, reply }: Incoming, files: SavedFile[]): { turn?: string; note?: string } {
  if (reply?.trim()) return { note: reply };
  const failures = files.flatMap((file) => ("problem" in file ? [`${file.name} was not saved: ${file.problem}`] : []));
  const note = failures.map((failure) => `${escapeMarkdown(failure)}.`).join("\n");
  if (!text && failures.length === files.length) return { note: note || "I can read only text and files." };
  const paths = files.flatMap((file) => ("path" in file ? [`Attached file: ${file.path}`] : []));
  const lines = [...paths, ...failures].map((line) => `[${line}]`);
  return { turn: [text, lines.join("\n")].filter(Boolean).join("\n\n"), note };
}
