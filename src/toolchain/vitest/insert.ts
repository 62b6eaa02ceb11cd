import { encode, type SourceMapSegment } from "@jridgewell/sourcemap-codec";
import { applyEdits, type Edit } from "../compile/edits.js";

/** A line's end, a word, or any other character. */
const TOKEN = /(\r\n|[\n\r\u2028\u2029])|\w+|./g;
/** What stands before the first thing that an expression evaluates. */
const OPENING = /(?:[\s(]|\/\*.*?\*\/|\/\/[^\n]*)*/sy;

interface Mapped {
  code: string;
  map: { version: 3; names: string[]; sources: string[]; sourcesContent: string[]; mappings: string };
}

/**
 * Applies edits that add and remove no line, with a source map. Text that opens an expression maps to that expression,
 * and text that closes one to its last token, so coverage finds each statement where the author wrote it.
 */
export function insertWithMap(file: string, text: string, edits: Edit[]): Mapped {
  const left = edits.toSorted((a, b) => a.start - b.start).reverse();
  const lines: SourceMapSegment[][] = [[]];
  let lineStart = 0;
  let shift = 0;
  let removedUpTo = 0;

  for (const { 0: token, 1: lineEnd, index } of text.matchAll(TOKEN)) {
    const line = lines.length - 1;
    const segments = lines[line] as SourceMapSegment[];
    const column = index - lineStart;
    while ((left.at(-1)?.start ?? Number.POSITIVE_INFINITY) <= index) {
      const { start, end = start, text: inserted } = left.pop() as Edit;
      if (/(return |\()$/.test(inserted)) {
        OPENING.lastIndex = start;
        const skipped = (OPENING.exec(text)?.[0] ?? "").split("\n");
        const last = (skipped.at(-1) as string).length;
        segments.push([column + shift, 0, line + skipped.length - 1, skipped.length > 1 ? last : column + last]);
      }
      shift += inserted.length - (end - start);
      removedUpTo = end;
    }
    if (lineEnd) {
      lines.push([]);
      lineStart = index + token.length;
      shift = 0;
    } else if (index >= removedUpTo && token.trim()) segments.push([column + shift, 0, line, column]);
  }
  const map = { version: 3 as const, names: [], sources: [file], sourcesContent: [text], mappings: encode(lines) };
  return { code: applyEdits(text, edits), map };
}
