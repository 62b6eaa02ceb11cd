import { shorten } from "../../core/util/text.js";

const ARGUMENT_LENGTH = 400;

/** A document's Markdown as a model needs it: on one line, short, and without the addresses of its links. */
export function prose(text: unknown, length = ARGUMENT_LENGTH): string | undefined {
  if (typeof text !== "string") return undefined;
  const plain = text
    .slice(0, length * 10)
    .replace(/\[([^[\]]*)\]\([^()\s]*\)/g, "$1")
    .replace(/\s+/g, " ");
  return shorten(plain.trim(), length) || undefined;
}
