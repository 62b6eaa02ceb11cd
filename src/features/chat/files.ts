import { statSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { basename, dirname, extname, join } from "node:path";
import { HASH_LENGTH, readSavedFile } from "../../core/call/results/files.js";
import type { Extension } from "../../core/extension/extension.js";
import { replacePrivateFile } from "../../core/extension/state-files.js";
import { trimFolder } from "../../core/extension/trim-folder.js";
import { CHAT_FILES, CHAT_FILES_BYTES, CHAT_FILES_MS } from "../../core/protocol/limits.js";
import type { SentFile } from "../../core/protocol/user.js";
import { hexHash } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";
import { downloadInTime, tooLarge } from "./download.js";
import type { Incoming, Transport } from "./types.js";

/** In characters of up to four bytes, within the 255 bytes that a file system takes. */
const STEM_LENGTH = 48;
const BOUNDS = {
  // Clearing reads the whole folder, so it makes room for many files.
  bytes: 0.9 * CHAT_FILES_BYTES,
  leastFileBytes: CHAT_FILES_BYTES / CHAT_FILES,
  age: CHAT_FILES_MS,
  // The folders of release 0.1.0 have shorter names, and it promised that they stay.
  folders: new RegExp(`^[\\da-f]{${HASH_LENGTH}}$`),
};

export type SavedFile = { name: string; isQuoted: boolean } & (
  | { path: string; isVoice?: boolean }
  | { problem: string }
);

/** The files that a channel has received or is sending. Each lies in a folder that is named by its content. */
export class Files {
  readonly #extension: Extension;
  readonly #transport: Transport;
  readonly #stop: AbortSignal;
  #room = 0;

  constructor(extension: Extension, transport: Transport, stop: AbortSignal) {
    this.#extension = extension;
    this.#transport = transport;
    this.#stop = stop;
  }

  /** Gives the quoted files first. It ends early when the message is `dropped`. */
  async download(message: Incoming, dropped: AbortSignal): Promise<SavedFile[]> {
    const { chat, id, files = [], quotedFiles = [], forwardedFrom } = message;
    const limit = this.#transport.maxFileSize;
    const saved: SavedFile[] = [];
    for (const [index, file] of [...quotedFiles, ...files].entries()) {
      if (dropped.aborted) break;
      const isQuoted = index < quotedFiles.length;
      const name = safeName(file.name);
      try {
        if ((file.size ?? 0) > limit) throw tooLarge(limit);
        // A message that comes again after a kill has the same draft, so it leaves no second copy.
        const draft = this.#pathOf(`${hexHash(JSON.stringify([chat, id, index]), 12)}.new`);
        try {
          const hash = await downloadInTime(file, draft, limit, [this.#stop, dropped]);
          this.#makeRoom(statSync(draft).size);
          const path = this.#pathOf(hash, name);
          await rename(draft, path);
          // The words of somebody else's voice note must not pass as the sender's request.
          saved.push({ name, isQuoted, path, isVoice: file.isVoice && !isQuoted && forwardedFrom === undefined });
        } finally {
          await rm(draft, { force: true });
        }
      } catch (error) {
        this.#stop.throwIfAborted();
        saved.push({ name, isQuoted, problem: this.#extension.secrets.redact(describeThrown(error)) });
      }
    }
    return saved;
  }

  /** Copies a saved file that is to be sent, since results are soon cleared. It throws the reason why one cannot be sent. */
  keep({ name: given, path: source }: SentFile): SentFile {
    const { id, maxSendSize, sendFile } = this.#transport;
    const name = safeName(given);
    try {
      if (!sendFile) throw new Error(`the channel ${id} has no sendFile(), so it sends no files`);
      const saved = readSavedFile(source, maxSendSize);
      if (saved === "too large")
        throw new Error(
          `${tooLarge(maxSendSize).message}, the most that ${id} takes. It is on Golem's machine as ${source}`,
        );
      if (!saved) throw new Error("it has been cleared, or is neither a saved result nor a received file");
      if (saved.bytes.length === 0) throw new Error("it is empty");
      const bytes = this.#extension.secrets.redactBytes(saved.bytes);
      this.#makeRoom(bytes.length);
      const path = this.#pathOf(hexHash(bytes, HASH_LENGTH), name);
      replacePrivateFile(path, bytes, { flush: true });
      return { name, path };
    } catch (error) {
      throw new Error(`${name} could not be sent: ${describeThrown(error)}`);
    }
  }

  clear(): void {
    const { state, log } = this.#extension;
    try {
      this.#room = CHAT_FILES_BYTES - trimFolder(state.pathIn("data", ["chat", "files"]), BOUNDS);
    } catch (error) {
      log.warn(`old files were not cleared: ${describeThrown(error)}`);
    }
  }

  #makeRoom(size: number): void {
    const bytes = Math.max(size, BOUNDS.leastFileBytes);
    if (bytes > this.#room) this.clear();
    this.#room -= bytes;
  }

  #pathOf(...names: string[]): string {
    return this.#extension.state.pathIn("data", ["chat", "files", ...names]);
  }
}

/** The model puts the path in shell commands, and a transport the name in a header, so it holds only letters, digits and `._-`. */
function safeName(given: string): string {
  const last =
    String(given ?? "")
      .split(/[\\/]/)
      .at(-1) ?? "";
  const plain = last.normalize().replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_");
  const extension = /^\.[a-z\d]{1,10}$/i.test(extname(plain)) ? extname(plain) : "";
  const stem = plain.slice(0, plain.length - extension.length).replace(/^[._-]+/, "");
  return ([...stem].slice(0, STEM_LENGTH).join("") || "file") + extension;
}

/** Where a file that the channel has kept is now. The state may have moved since its path was stored. */
export function presentPath({ state }: Extension, stored: string): string {
  return join(state.placeOf("data") ?? "", "chat", "files", basename(dirname(stored)), basename(stored));
}
