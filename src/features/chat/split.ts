import { Lexer, type Token, Tokenizer, type Tokens } from "marked";

/** Ends a piece, whatever room it has left. */
const BREAK = Symbol();

type Part = string | typeof BREAK;

export const SHORTEST_PIECE = 16;
/** Finding the spans of a paragraph takes quadratic time at worst, so a longer one is first cut at its lines or words. */
const LONGEST_PARAGRAPH = 10_000;

/**
 * Pieces of at most `limit` that are each whole Markdown, and not blank. A cut falls between blocks if it can, then
 * between lines, then between words. Code, a table, a quotation or a span that has to be cut is opened again after it.
 */
export function splitMarkdown(markdown: string, limit: number): string[] {
  if (markdown.length <= limit) return markdown.trim() ? [markdown] : [];
  let pieces: string[];
  try {
    pieces = cutBlocks(markdown, limit);
  } catch (error) {
    // The parser runs out of stack on thousands of nested quotations.
    if (!(error instanceof RangeError)) throw error;
    pieces = cutText(markdown, limit);
  }
  return pieces.map((piece) => piece.replace(/^\n+/, "").trimEnd()).filter(Boolean);
}

function cutBlocks(markdown: string, limit: number): string[] {
  const blocks = new Lexer({ gfm: true, tokenizer: withoutDefinitions() }).blockTokens(
    markdown.replace(/\r\n?/g, "\n"),
  );
  return pack(
    blocks.flatMap((block) => (block.raw.length <= limit ? [block.raw] : ownPieces(cutBlock(block, limit)))),
    limit,
  );
}

/** The parser would take `[db]: down` for the definition of a link, and drop a second one of that name. */
function withoutDefinitions(): Tokenizer {
  return Object.assign(new Tokenizer(), { def: () => undefined });
}

function cutBlock(block: Token, limit: number): string[] {
  if (block.type === "code") return cutCode(block as Tokens.Code, limit);
  if (block.type === "table") return cutTable(block.raw, limit);
  if (block.type === "blockquote") return cutQuotation(block as Tokens.Blockquote, limit);
  if (block.type !== "list") return cutParagraph(block.raw, limit);
  const items = (block as Tokens.List).items;
  return pack(
    items.flatMap((item) => (item.raw.length <= limit ? [item.raw] : ownPieces(cutItem(item, limit)))),
    limit,
  );
}

function cutCode({ raw, text, lang = "" }: Tokens.Code, limit: number): string[] {
  const fence = /^ {0,3}(`{3,}|~{3,})/.exec(raw)?.[1] ?? "```";
  const [open, close] = [`${fence}${lang}\n`, `\n${fence}`];
  const room = limit - open.length - close.length;
  if (room < SHORTEST_PIECE) return cutText(raw, limit);
  return cutText(text, room).map((part) => open + part.replace(/\n$/, "") + close);
}

function cutTable(raw: string, limit: number): string[] {
  const [titles = "", rule = "", ...rows] = linesOf(raw);
  const room = limit - titles.length - rule.length;
  if (rows.length === 0 || rows.some((row) => row.length > room)) return cutParagraph(raw, limit);
  return pack(rows, room).map((part) => titles + rule + part);
}

function cutQuotation({ raw, text }: Tokens.Blockquote, limit: number): string[] {
  // Each line gains two characters, and a line of code may have only one of its own.
  const room = Math.floor((limit - 2) / 3);
  if (room < SHORTEST_PIECE) return cutParagraph(raw, limit);
  return cutBlocks(text, room).map((part) => part.trimEnd().replace(/^/gm, "> "));
}

function cutItem({ raw, text }: Tokens.ListItem, limit: number): string[] {
  const marker = `${/^\s*(\S+( \[[ xX]\])?)/.exec(raw)?.[1]} `;
  if (limit - marker.length < SHORTEST_PIECE) return cutParagraph(raw, limit);
  const [first = "", ...rest] = cutBlocks(text, limit - marker.length);
  return [/^(```|~~~)/.test(first) ? first : marker + first, ...rest];
}

function cutParagraph(raw: string, limit: number): string[] {
  return cutText(raw, Math.max(limit, LONGEST_PARAGRAPH)).flatMap((part) => cutSpans(Lexer.lexInline(part), limit));
}

function cutSpans(spans: Token[], limit: number): string[] {
  const atoms = spans.flatMap((span): (string | Token)[] => (span.type === "text" ? wordsOf(span.raw) : [span]));
  const lines: string[][] = [[]];
  for (const atom of atoms) {
    const raw = typeof atom === "string" ? atom : atom.raw;
    const parts = raw.length <= limit ? [raw] : typeof atom === "string" ? cutText(raw, limit) : cutSpan(atom, limit);
    lines.at(-1)?.push(...parts);
    if (raw.endsWith("\n")) lines.push([]);
  }
  return pack(
    lines.flatMap((line) => pack(line, limit)),
    limit,
  );
}

function cutSpan(span: Token, limit: number): string[] {
  const { type, raw } = span;
  const mark = {
    strong: raw.slice(0, 2),
    em: raw.slice(0, 1),
    del: /^~+/.exec(raw)?.[0],
    codespan: /^`+/.exec(raw)?.[0],
  }[type];
  const room = limit - 2 * (mark?.length ?? 0) - 1;
  if (!mark || room < SHORTEST_PIECE) return cutText(raw, limit);
  const inner = raw.slice(mark.length, -mark.length);
  const parts = type === "codespan" ? cutText(inner, room) : cutSpans(Lexer.lexInline(inner), room);
  return parts.flatMap((part, index) => (part.trim() ? [`${index > 0 ? " " : ""}${mark}${part.trim()}${mark}`] : []));
}

/** At lines, then at words, then between characters as a reader counts them. */
function cutText(text: string, limit: number): string[] {
  const cutLine = (line: string): string[] => wordsOf(line).flatMap((word) => cutWord(word, limit));
  return pack(
    linesOf(text).flatMap((line) => (line.length <= limit ? [line] : cutLine(line))),
    limit,
  );
}

function cutWord(word: string, limit: number): string[] {
  const parts: string[] = [];
  let start = 0;
  while (word.length - start > limit) {
    const ahead = word.slice(start, start + limit + 2);
    // One character that is longer than a piece, which only a pile of accents can be, is cut between code points.
    const length =
      new Intl.Segmenter().segment(ahead).containing(limit)?.index ||
      ahead.slice(0, limit).replace(/\p{Surrogate}$/u, "").length;
    parts.push(ahead.slice(0, length));
    start += length;
  }
  return [...parts, word.slice(start)];
}

/** What follows a part of a block that was cut would be read as more of that block. */
function ownPieces(parts: string[]): Part[] {
  return parts.flatMap((part): Part[] => [part, BREAK]);
}

function pack(parts: Part[], limit: number): string[] {
  const pieces = [""];
  for (const part of parts) {
    if (part === BREAK) pieces.push("");
    else if ((pieces.at(-1) as string).length + part.length <= limit) pieces[pieces.length - 1] += part;
    else pieces.push(part);
  }
  return pieces.filter(Boolean);
}

function linesOf(text: string): string[] {
  return text.split(/(?<=\n)/);
}

function wordsOf(text: string): string[] {
  return text.split(/(?<=[ \t\n])/);
}
