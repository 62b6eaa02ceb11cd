import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { SetupError } from "../protocol/errors.js";
import { replaceFile } from "../util/replace-file.js";

export const PRIVATE_FILE = 0o600;

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

export function replacePrivateFile(file: string, content: string | Uint8Array, { flush = false } = {}): void {
  makePrivateFolder(dirname(file));
  replaceFile(file, content, { mode: PRIVATE_FILE, flush });
}

export function newerFormat(file: string, format: unknown): SetupError {
  return new SetupError(
    `${file} has format ${format}, which a newer release wrote. Upgrade this one: npm install golem-agent-sdk@latest`,
  );
}
