import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { splitMarkdown } from "../../../src/features/chat/split.js";

const word = fc.oneof(
  fc.integer({ min: 0, max: 99 }).map((number) => `w${number}`),
  fc.constantFrom("w👨‍👩‍👧w", "wé", "w日本語"),
);
const words = (maxLength) => fc.array(word, { minLength: 1, maxLength, size: "max" }).map((list) => list.join(" "));
const span = fc.oneof(
  words(10),
  fc.tuple(fc.constantFrom("**", "*", "~~", "`"), words(40)).map(([mark, text]) => mark + text + mark),
  words(3).map((text) => `[${text}](https://example.com/a_b)`),
);
const line = fc.array(span, { minLength: 1, maxLength: 5 }).map((spans) => spans.join(" "));
const lines = (each) => fc.array(each, { minLength: 1, maxLength: 15, size: "max" });
const code = fc.tuple(fc.constantFrom("```", "~~~~"), lines(words(6)));
const block = fc.oneof(
  lines(line).map((list) => list.join("\n")),
  code.map(([fence, body]) => `${fence}js\n${body.join("\n")}\n${fence}`),
  lines(line).map((list) => list.map((text) => `- ${text}`).join("\n")),
  lines(words(6)).map((list) => list.map((text) => `> ${text}`).join("\n")),
  lines(words(3)).map((rows) => `| h |\n| - |\n${rows.map((row) => `| ${row} |`).join("\n")}`),
);

/** Each word, with the marks that a renderer gives it. */
function styledWords(markdown) {
  const open = [];
  return marked
    .parse(markdown)
    .split(/(<[^>]+>)/)
    .flatMap((part) => {
      const [, closes, tag] = /^<(\/?)(strong|em|del|code|pre|a|td|blockquote)\b/.exec(part) ?? [];
      if (tag && closes) open.pop();
      else if (tag) open.push(part);
      return part.startsWith("<")
        ? []
        : (part.match(/\S+/g) ?? []).filter((text) => text !== "h").map((text) => open.join("") + text);
    });
}

test("every word keeps its place and its formatting, in pieces that fit", () => {
  const document = fc.array(block, { minLength: 1, maxLength: 4 }).map((blocks) => blocks.join("\n\n# w0\n\n"));
  const property = fc.property(document, fc.integer({ min: 100, max: 400 }), (markdown, limit) => {
    const pieces = splitMarkdown(markdown, limit);
    expect(pieces.filter((piece) => piece.length > limit || !piece.trim())).toEqual([]);
    expect(pieces.flatMap(styledWords)).toEqual(styledWords(markdown));
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
});

test("any text at all gives pieces that fit, lose no letter and hold no half of a character", () => {
  const scraps = [
    "a",
    "b ",
    "😀",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    "    ",
    "```",
    "`",
    "*",
    "**",
    "> ",
    "- ",
    "1. ",
    "|",
    "|-|",
    "[",
    "](",
    ")",
    "<",
    "\\",
    "[c]: d\n",
  ];
  const text = fc.array(fc.constantFrom(...scraps), { maxLength: 150, size: "max" }).map((list) => list.join(""));
  const property = fc.property(text, fc.integer({ min: 16, max: 120 }), (markdown, limit) => {
    const pieces = splitMarkdown(markdown, limit);
    expect(pieces.filter((piece) => piece.length > limit || !piece.trim() || /\p{Surrogate}/u.test(piece))).toEqual([]);
    const letters = (all) => all.match(/[a-d😀]/gu) ?? [];
    // A fence's language and a table's titles are repeated.
    const sent = letters(pieces.join(""))[Symbol.iterator]();
    const next = (letter) => {
      for (let step = sent.next(); !step.done; step = sent.next()) if (step.value === letter) return true;
      return false;
    };
    expect(letters(markdown).every(next)).toBe(true);
  });
  fc.assert(property, { seed: 14, numRuns: 3000 });
});

test.each([
  ["a short text is untouched", " *a* \n", 16, [" *a* \n"]],
  ["paragraphs before lines", "one two\n\nthree\nfour five", 20, ["one two", "three\nfour five"]],
  ["a family stays together", "👨‍👩‍👧".repeat(3), 20, ["👨‍👩‍👧👨‍👩‍👧", "👨‍👩‍👧"]],
  [
    "code keeps its indentation",
    "```py\nif a:\n    first()\n    second()\n```",
    30,
    ["```py\nif a:\n    first()\n```", "```py\n    second()\n```"],
  ],
])("%s", (_name, markdown, limit, pieces) => {
  expect(splitMarkdown(markdown, limit)).toEqual(pieces);
});

test("nesting that no parser can follow is cut as plain text", () => {
  const markdown = `${"> ".repeat(20_000)}deep`;
  expect(splitMarkdown(markdown, 4000).join(" ")).toBe(markdown);
});

test("lines that look like the definitions of links are kept, even two of one name", () => {
  expect(splitMarkdown("Status of today:\n\n[db]: down\n\n[db]: up", 16)).toEqual([
    "Status of today:",
    "[db]: down",
    "[db]: up",
  ]);
});
