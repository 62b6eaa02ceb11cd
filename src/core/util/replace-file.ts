import { existsSync, renameSync, rmSync, type WriteFileOptions, writeFileSync } from "node:fs";

/** A reader sees the old content or the new, and a full disk leaves the old. */
export function replaceFile(file: string, content: string | Uint8Array, options?: WriteFileOptions): void {
  const draft = `${file}.${process.pid}.new`;
  try {
    writeFileSync(draft, content, options);
    renameSync(draft, file);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}
