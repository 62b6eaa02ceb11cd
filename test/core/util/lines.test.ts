import { once } from "node:events";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { onEachLine } from "../../../src/core/util/lines.js";

async function linesOf(chunks) {
  const lines = [];
  const output = Readable.from(chunks, { objectMode: false });
  onEachLine(output, (line) => lines.push(line));
  await once(output, "close");
  return lines;
}

test("lines end with LF, CRLF, CR or the output, wherever the bytes are cut", async () => {
  const bytes = Buffer.from("one\r\n\ntwo é\rthree😀\nlast");
  for (let cut = 1; cut < bytes.length; cut++) {
    expect(await linesOf([bytes.subarray(0, cut), bytes.subarray(cut)])).toEqual([
      "one",
      "",
      "two é",
      "three😀",
      "last",
    ]);
  }
});

test("a long line is cut, with its length, and the next is whole", async () => {
  const lines = await linesOf([...Array(20).fill("x".repeat(10_000)), "\nnext\n"]);
  expect(lines).toEqual([`${"x".repeat(65_536)}… [the line has 200000 characters]`, "next"]);
});
