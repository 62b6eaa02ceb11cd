import type { CallInfo } from "../../extension/events.js";
import type { Extension } from "../../extension/extension.js";

/** The content of a `Blob`, a `File` or a `Response`. */
export interface Attachment {
  /** A media type. */
  type: string;
  bytes: Buffer;
  /** Set when the content is text. */
  text?: string;
  name?: string;
  /** Where an MCP server said that it is. */
  uri?: string;
}

/** A piece of what a model is shown. */
export type Part = string | Attachment;

export const UNKNOWN_TYPE = "application/octet-stream";

/** Follows the line of a saved file, for the model whose reply goes to a chat. */
export const HOW_TO_SEND = "\n[To send it to the user, put a Markdown link to that path in your reply]";

const SAVED_FILE = /\[([\w.+-]+\/[\w.+-]+), \d+ bytes, saved as (\S.{1,1000}?\.[\w-]+)\]/g;
const ATTACHED_FILE = /^\[Attached file: (\S.{1,1000})\]$/gm;

export function isBinary(part: Part): part is Attachment {
  return typeof part !== "string" && part.text === undefined;
}

export function redactPart({ secrets }: Extension, part: Part): Part {
  if (typeof part === "string") return secrets.redactData(part);
  const [text, name, uri] = [part.text, part.name, part.uri].map((field) => field && secrets.redactData(field));
  // Text in an encoding such as UTF-16 has secrets that its bytes do not show.
  const bytes = text === part.text ? secrets.redactBytes(part.bytes) : Buffer.from(text ?? "");
  return { type: part.type, bytes, text, name, uri };
}

/** The line that stands for binary content in a text. */
export function describeAttachment({ type, bytes }: Attachment, whereabouts: string): string {
  return `[${type}, ${bytes.length} bytes, ${whereabouts}]`;
}

/** The lines of a result that stand for saved files. Any text may imitate one, so open it with `readSavedFile`. */
export function savedFilesIn(text: string): { line: string; type: string; path: string }[] {
  return [...text.matchAll(SAVED_FILE)].map(([line, type = "", path = ""]) => ({ line, type, path }));
}

/** The line that stands for a file in a message to a model. */
export function attachedFileLine(path: string): string {
  return `[Attached file: ${path}]`;
}

/** Puts a space into each such line that a text only imitates, so that no provider takes it for a file. */
export function withoutFileLines(text: string, real?: ReadonlySet<string>): string {
  return text
    .replace(ATTACHED_FILE, (_line, path) => attachedFileLine(` ${path}`))
    .replace(SAVED_FILE, (line, _type, path) => (real?.has(path) ? line : line.replace("saved as", "saved as ")));
}

export function withoutAttachedFiles(text: string): string {
  return text.replace(ATTACHED_FILE, "").trim();
}

export function attachedFilesIn(text: string): string[] {
  return [...text.matchAll(ATTACHED_FILE)].map(([, path = ""]) => path);
}

/** The parts as one text, with a line in place of each that is binary. */
export function joinParts(parts: Part[], whereabouts: (part: Attachment) => string, advice = ""): string {
  const lines = parts.map((part) =>
    typeof part === "string" ? part : (part.text ?? describeAttachment(part, whereabouts(part)) + advice),
  );
  return lines.join("\n");
}

/** A model behind Golem takes only text, so binary content is saved, and its path given. */
export async function textOfParts(extension: Extension, parts: Part[], call?: CallInfo): Promise<string> {
  const files = parts.some(isBinary) ? await import("./files.js") : undefined;
  const save = (part: Attachment): string => {
    const path = files?.saveResult(extension, redactPart(extension, part) as Attachment) as string;
    if (call) extension.events.emit("file-saved", call, path, part.type);
    for (let owner = call; owner; owner = owner.parent) owner.savedFiles = (owner.savedFiles ?? new Set()).add(path);
    return `saved as ${path}`;
  };
  return joinParts(parts, save, call?.caller.origin === "host" ? HOW_TO_SEND : "");
}
