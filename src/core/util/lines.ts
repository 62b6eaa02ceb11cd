import type { Readable } from "node:stream";
import { shorten } from "./text.js";

const LONGEST_LINE = 65_536;

/** Gives each line of another program's output. `readline` would hold an endless line whole, so a long one is cut. */
export function onEachLine(output: Readable, onLine: (line: string) => void, longest = LONGEST_LINE): void {
  let start = "";
  let length = 0;
  let followsReturn = false;

  function endLine(): void {
    onLine(length > longest ? `${shorten(start, longest)} [the line has ${length} characters]` : start);
    start = "";
    length = 0;
  }

  output.setEncoding("utf8").on("data", (text: string) => {
    const pieces = text.slice(followsReturn && text.startsWith("\n") ? 1 : 0).split(/\r\n?|\n/);
    followsReturn = text.endsWith("\r");
    for (const [index, piece] of pieces.entries()) {
      if (index > 0) endLine();
      if (length <= longest) start += piece;
      length += piece.length;
    }
  });
  output.on("end", () => length > 0 && endLine());
}
