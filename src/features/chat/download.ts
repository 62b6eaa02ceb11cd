import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { HASH_LENGTH } from "../../core/call/results/files.js";
import { PRIVATE_FILE } from "../../core/extension/state-files.js";
import { CHAT_DOWNLOAD_MS } from "../../core/protocol/limits.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import type { IncomingFile } from "./types.js";

/** Writes a file to `path`, and gives its content's hash. */
export async function downloadInTime(
  file: IncomingFile,
  path: string,
  limit: number,
  stops: AbortSignal[],
): Promise<string> {
  const ended = new AbortController();
  try {
    const downloading = download(file, path, limit, AbortSignal.any([...stops, ended.signal]));
    if (await settlesWithin(downloading, CHAT_DOWNLOAD_MS)) return await downloading;
    throw new Error(`it did not arrive within ${seconds(CHAT_DOWNLOAD_MS)}`);
  } finally {
    ended.abort();
  }
}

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

export function tooLarge(limit: number): Error {
  return new Error(`it is larger than ${limit >= 2 ** 20 ? `${+(limit / 2 ** 20).toFixed(1)} MiB` : `${limit} bytes`}`);
}
