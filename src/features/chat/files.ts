import { open, rm } from "node:fs/promises";
import { dirname, extname } from "node:path";
import type { Extension } from "../../core/extension/extension.js";
import { PRIVATE_FILE } from "../../core/extension/state-files.js";
import { CHAT_DOWNLOAD_MS } from "../../core/protocol/limits.js";
import { hexHash } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import type { Incoming, IncomingFile } from "./types.js";

/** In characters of up to four bytes, within the 255 bytes that a file system takes. */
const STEM_LENGTH = 48;

export type SavedFile = { name: string; path: string } | { name: string; problem: string };

/** A message that comes again after a kill gets the same folders, so it leaves no second copy. */
export async function saveFiles(
  { state, secrets }: Extension,
  { chat, id, files = [] }: Incoming,
  limit: number,
  stop: AbortSignal,
): Promise<SavedFile[]> {
  const saved: SavedFile[] = [];
  for (const [index, file] of files.entries()) {
    const name = safeName(file.name);
    const folder = hexHash(JSON.stringify([chat, id, index]), 12);
    try {
      if ((file.size ?? 0) > limit) throw tooLarge(limit);
      const path = state.pathIn("data", ["chat", "files", folder, name]);
      await downloadInTime(file, path, limit, stop).catch(async (error) => {
        await rm(dirname(path), { recursive: true, force: true });
        throw error;
      });
      saved.push({ name, path });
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

async function downloadInTime(file: IncomingFile, path: string, limit: number, stop: AbortSignal): Promise<void> {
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

async function download(file: IncomingFile, path: string, limit: number, signal: AbortSignal): Promise<void> {
  const response = await file.download(signal);
  if (!response.ok) throw new Error(`the service answered ${response.status}`);
  signal.throwIfAborted();
  const target = await open(path, "w", PRIVATE_FILE);
  try {
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      signal.throwIfAborted();
      bytes += chunk.length;
      if (bytes > limit) throw tooLarge(limit);
      await target.appendFile(chunk);
    }
    await target.sync();
  } finally {
    await target.close();
  }
}

function tooLarge(limit: number): Error {
  return new Error(`it is larger than ${limit >= 2 ** 20 ? `${+(limit / 2 ** 20).toFixed(1)} MiB` : `${limit} bytes`}`);
}
