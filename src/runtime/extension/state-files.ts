import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { SetupError } from "../protocol/errors.js";

export const PRIVATE_FILE = 0o600;

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** A reader sees the old content or the new, and a full disk leaves the old. */
export function replacePrivateFile(file: string, content: string | Uint8Array, { flush = false } = {}): void {
  const draft = `${file}.${process.pid}.new`;
  makePrivateFolder(dirname(file));
  try {
    writeFileSync(draft, content, { mode: PRIVATE_FILE, flush });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function newerFormat(file: string, format: unknown): SetupError {
  return new SetupError(
    `${file} has format ${format}, which a newer release wrote. Upgrade this one: npm install golem-agent-sdk@latest`,
  );
}
