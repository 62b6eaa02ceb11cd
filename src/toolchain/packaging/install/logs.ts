import { type FileHandle, open } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { newerFormat } from "../../../core/extension/state-files.js";
import { errorCode } from "../../../core/protocol/errors.js";
import { LOG_HEADER, logFilesIn } from "../../../installed/log-file.js";

const POLL_MS = 200;

/** An installed extension's log, oldest first, in pieces that end with a line. With `follow`, it has no end. */
export async function* readLog(stateFolder: string, { follow = false }): AsyncGenerator<string> {
  const { earlier, current } = logFilesIn(stateFolder);
  let last: LogReader | undefined;
  try {
    do {
      // The current file is opened first, so that a rotation between the two shows as one file opened twice.
      const found = [await LogReader.open(current), await LogReader.open(earlier)].reverse();
      const readers = found.filter((reader) => reader !== undefined);
      for (const [index, reader] of readers.entries()) {
        const isKnown = reader.inode === last?.inode;
        const isPassed = readers.slice(index + 1).some(({ inode }) => inode === last?.inode);
        if (isKnown || isPassed) await reader.close();
        else {
          if (last) yield await last.readRest();
          await last?.close();
          last = reader;
        }
      }
      if (last) yield await last.readRest();
      if (follow) await setTimeout(POLL_MS);
    } while (follow);
  } finally {
    await last?.close();
  }
}

/** Keeps its file open, so it reads on when the file is renamed, and no other file can take its inode. */
class LogReader {
  #position = 0;

  private constructor(
    private readonly file: string,
    private readonly handle: FileHandle,
    readonly inode: number,
  ) {}

  static async open(file: string): Promise<LogReader | undefined> {
    try {
      const handle = await open(file);
      return new LogReader(file, handle, (await handle.stat()).ino);
    } catch (error) {
      if (errorCode(error) === "ENOENT") return undefined;
      throw error;
    }
  }

  async readRest(): Promise<string> {
    const { size } = await this.handle.stat();
    // Somebody has emptied the file.
    if (size < this.#position) this.#position = 0;
    const { buffer, bytesRead } = await this.handle.read({
      buffer: Buffer.alloc(size - this.#position),
      position: this.#position,
    });
    const lines = buffer.subarray(0, buffer.subarray(0, bytesRead).lastIndexOf("\n") + 1);
    this.#position += lines.length;
    return lines.toString().replace(/^# golem log, format (\d+)\n/gm, (header, format) => {
      if (header === LOG_HEADER) return "";
      throw newerFormat(this.file, format);
    });
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}
