import { expect, test } from "vitest";
import { splitMessage } from "../src/split.js";

test("a text that fits stays whole", () => {
  const text = "ab ".repeat(2000).slice(0, 4096);
  expect(splitMessage(text)).toEqual([text]);
});

test("prefers a paragraph's end to a line's, and a line's to a word's", () => {
  const [paragraph, line, words] = [`${"a".repeat(2500)}\n\n`, `${"b".repeat(500)}\n`, "c ".repeat(1000)];
  expect(splitMessage(paragraph + line + words)).toEqual([paragraph, line + words]);
  expect(splitMessage(line.repeat(5) + words)).toEqual([line.repeat(5), words]);
});

test.for(["x", "😀", "👩‍👩‍👧", "e\u0301", "word "])("never cuts through %s", (unit) => {
  const text = `.${unit.repeat(5000)}`;
  const pieces = splitMessage(text);
  expect(pieces.join("")).toBe(text);
  for (const piece of pieces) {
    expect(piece.length).toBeLessThanOrEqual(4096);
    expect(piece.endsWith(unit)).toBe(true);
  }
});

test("cuts one endless character", () => {
  expect(splitMessage(`e${"\u0301".repeat(5000)}`).map(({ length }) => length)).toEqual([4096, 905]);
});

test("gives no blank piece", () => {
  expect(splitMessage(`a${"\n".repeat(9000)}b`).map((piece) => piece.trim())).toEqual(["a", "b"]);
});
