import { unescape as unescapePath } from "node:querystring";
import { Marked } from "marked";
import { readSavedFile, readSavedPath } from "../../core/call/results/files.js";
import { CALLBACK_BODY_BYTES } from "../../core/protocol/limits.js";
import type { SentFile } from "../../core/protocol/user.js";
import { escapeMarkdown } from "./markdown.js";

/** Parsing takes quadratic time at worst, so only a reply that may name a saved file is parsed. */
const MAY_NAME_FILE = /(?:results|files)[\\/]+[\da-f]{16}/;
/** Markdown wants a path that has a space in `<>`, which models forget. */
const SPACED_TARGET = /\]\((\/[^()<>"\s]{0,500} [^()<>"\n]{1,500})\)/g;
/** Some models put `sandbox:` before any path that they link to. */
const SCHEME = /^(?:file:(?:\/\/)?|sandbox:)/i;

/**
 * The files that a reply links to, and its text with each such link's label in its place. A path only looks like that of a
 * saved file, so open it with `readSavedFile`.
 */
export function filesLinkedIn(reply: string): { text: string; files: SentFile[] } {
  const files = new Map<string, SentFile>();
  if (!MAY_NAME_FILE.test(reply)) return { text: reply, files: [] };
  let text = reply.replace(SPACED_TARGET, (target, path) => (readSavedPath(path) ? `](<${path}>)` : target));
  for (const { raw, href, text: label } of linksOf(text)) {
    const path = unescapePath(href.replace(SCHEME, ""));
    const name = /^\/(?!\/)/.test(path) ? readSavedPath(path)?.name : undefined;
    if (name === undefined) continue;
    files.set(path, { name, path });
    text = text.replace(raw, () => (label && !label.includes(path) ? label : escapeMarkdown(name)));
  }
  return { text, files: [...files.values()] };
}

/** The files of a reply, for a person at hand, who needs no copy of them. */
export function filesSentBy(reply: string): SentFile[] {
  return filesLinkedIn(reply).files.filter(({ path }) => typeof readSavedFile(path, CALLBACK_BODY_BYTES) === "object");
}

function linksOf(markdown: string): { raw: string; href: string; text: string }[] {
  const parser = new Marked();
  const links: ReturnType<typeof linksOf> = [];
  try {
    parser.walkTokens(parser.lexer(markdown), (token) => {
      if (token.type === "link" || token.type === "image") links.push(token as (typeof links)[number]);
    });
  } catch (error) {
    // The parser runs out of stack on thousands of nested quotations.
    if (!(error instanceof RangeError)) throw error;
  }
  return links;
}
