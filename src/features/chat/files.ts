import { createHash } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";
import { extname } from "node:path";
import { HASH_LENGTH } from "../../core/call/results/files.js";
import type { Extension } from "../../core/extension/extension.js";
import { PRIVATE_FILE } from "../../core/extension/state-files.js";
import { CHAT_DOWNLOAD_MS } from "../../core/protocol/limits.js";
import { hexHash } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import type { Incoming, IncomingFile } from "./types.js";

/** In characters of up to four bytes, within the 255 bytes that a file system takes. */
const STEM_LENGTH = 48;

export type SavedFile = { name: string; path: string; isVoice?: boolean } | { name: string; problem: string };

/** Each file lies in a folder that is named by its content, which is how a provider knows it for one that was received. */
export async function saveFiles(
  { state, secrets }: Extension,
  { chat, id, files = [] }: Incoming,
  limit: number,
  stop: AbortSignal,
): Promise<SavedFile[]> {
  const saved: SavedFile[] = [];
  for (const [index, file] of files.entries()) {
    const name = safeName(file.name);
    try {
      if ((file.size ?? 0) > limit) throw tooLarge(limit);
      // A message that comes again after a kill has the same draft, so it leaves no second copy.
      const draft = state.pathIn("data", ["chat", "files", `${hexHash(JSON.stringify([chat, id, index]), 12)}.new`]);
      try {
        const path = state.pathIn("data", ["chat", "files", await downloadInTime(file, draft, limit, stop), name]);
        await rename(draft, path);
        saved.push({ name, path, isVoice: file.isVoice });
      } finally {
        await rm(draft, { force: true });
      }
    } catch (error) {
      stop.throwIfAborted();
      saved.push({ name, problem: secrets.redact(describeThrown(error)) });
    }
  }
  return saved;
}

/** The model puts the path in shell commands, so it holds only letters, digits and `._-`. */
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

async function downloadInTime(file: IncomingFile, path: string, limit: number, stop: AbortSignal): Promise<string> {
  const ended = new AbortController();
  const abort = (): void => ended.abort();
  stop.addEventListener("abort", abort);
  try {
    const downloading = download(file, path, limit, ended.signal);
    if (await settlesWithin(downloading, CHAT_DOWNLOAD_MS)) return await downloading;
    throw new Error(`it did not arrive within ${seconds(CHAT_DOWNLOAD_MS)}`);
  } finally {
    stop.removeEventListener("abort", abort);
    abort();
  }
}

/** Gives the content's hash. */
async function download(file: IncomingFile, path: string, limit: number, signal: AbortSignal): Promise<string> {
  const response = await file.download(signal);
  if (!response.ok) throw new Error(`the service answered ${response.status}`);
  signal.throwIfAborted();
  const target = await open(path, "w", PRIVATE_FILE);
  try {
    const hash = createHash("sha256");
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      signal.throwIfAborted();
      bytes += chunk.length;
      if (bytes > limit) throw tooLarge(limit);
      hash.update(chunk);
      await target.appendFile(chunk);
    }
    await target.sync();
    return hash.digest("hex").slice(0, HASH_LENGTH);
  } finally {
    await target.close();
  }
}

function tooLarge(limit: number): Error {
  return new Error(`it is larger than ${limit >= 2 ** 20 ? `${+(limit / 2 ** 20).toFixed(1)} MiB` : `${limit} bytes`}`);
}
