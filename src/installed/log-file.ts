import { appendFileSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { makePrivateFolder, PRIVATE_FILE } from "../core/extension/state-files.js";
import { LOG_FILE_BYTES } from "../core/protocol/limits.js";
import { printable } from "../core/util/text.js";

/** The first line of each file. Every other line is a time, a space and text. */
export const LOG_HEADER = "# golem log, format 1\n";

export function logFilesIn(stateFolder: string): { earlier: string; current: string } {
  const current = join(stateFolder, "logs", "extension.log");
  return { earlier: `${current}.1`, current };
}

/** Two files, of which the earlier is dropped when the current one is full. It never throws. */
export class LogFile {
  readonly #files: { earlier: string; current: string };
  /** A write failed, so the file may end in half a line. */
  #hasGap = false;

  constructor(stateFolder: string) {
    this.#files = logFilesIn(stateFolder);
  }

  /** Writes synchronously, because the host ends an extension with SIGKILL. */
  write(line: string): void {
    const time = new Date().toISOString();
    const gap = this.#hasGap
      ? `\n${time} warning: lines are missing here, because the log could not be written.\n`
      : "";
    const text = `${gap}${time} ${printable(line)}\n`;
    const { earlier, current } = this.#files;
    try {
      const size = statSync(current, { throwIfNoEntry: false })?.size ?? 0;
      const isFull = size + Buffer.byteLength(text) > LOG_FILE_BYTES;
      if (isFull) renameSync(current, earlier);
      if (size === 0) makePrivateFolder(dirname(current));
      appendFileSync(current, size === 0 || isFull ? LOG_HEADER + text : text, { mode: PRIVATE_FILE });
      this.#hasGap = false;
    } catch {
      this.#hasGap = true;
    }
  }
}
