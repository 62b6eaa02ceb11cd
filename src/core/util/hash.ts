import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";

export function hashOf(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("base64url").slice(0, 22);
}

/** `null` for a file that is not there. */
export function hashOfFile(path: string): string | null {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? hashOf(readFileSync(path)) : null;
  } catch {
    return null;
  }
}

/** For names that are stored or shown, so it must stay as it is. */
export function hexHash(content: string | Uint8Array, length: number): string {
  return createHash("sha256").update(content).digest("hex").slice(0, length);
}

/** A stamp changes whenever the file does, and is far cheaper to get than its hash. */
export function stampOfFile(path: string): string | undefined {
  try {
    const { size, mtimeMs, ctimeMs, ino } = statSync(path);
    return `${size}:${mtimeMs}:${ctimeMs}:${ino}`;
  } catch {
    return undefined;
  }
}
