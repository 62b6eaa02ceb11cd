import { mkdirSync, readdirSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { upgradeAdvice } from "../environment/origin.js";
import { readJsonFile } from "../environment/package-json.js";
import { SetupError } from "../protocol/errors.js";
import { isObject } from "../protocol/json.js";
import { replaceFile } from "../util/replace-file.js";

export const PRIVATE_FILE = 0o600;

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

export function replacePrivateFile(file: string, content: string | Uint8Array, { flush = false } = {}): void {
  makePrivateFolder(dirname(file));
  replaceFile(file, content, { mode: PRIVATE_FILE, flush });
}

let lastDraft = 0;

/**
 * Runs work that cannot be repeated, such as sending a message, only once there is room on the disk to record it. The
 * work gets the way to replace the file within that room.
 */
export async function withRoomFor<Value>(
  file: string,
  bytes: number,
  work: (replace: (content: string) => void) => Promise<Value>,
): Promise<Value> {
  const draft = `${file}.${process.pid}.${++lastDraft}.new`;
  try {
    makePrivateFolder(dirname(file));
    writeFileSync(draft, Buffer.alloc(bytes, " "), { mode: PRIVATE_FILE });
    return await work((content) => {
      writeFileSync(draft, content, { flag: "r+", flush: true });
      truncateSync(draft, Buffer.byteLength(content));
      renameSync(draft, file);
    });
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The content of a JSON file that has a `format` number. `undefined` when the file is missing or damaged. */
export function readRecord<Content>(file: string, format: number): Content | undefined {
  const record = readJsonFile(file);
  if (!isObject(record) || record.format === undefined) return undefined;
  if (record.format !== format) throw newerFormat(file, record.format);
  return record as Content;
}

export function writeRecord(file: string, format: number, content: object, options?: { flush: boolean }): void {
  replacePrivateFile(file, `${JSON.stringify({ format, ...content })}\n`, options);
}

/** The names in a folder, which need not be there. */
export function namesIn(folder: string): string[] {
  return statSync(folder, { throwIfNoEntry: false }) ? readdirSync(folder) : [];
}

/** The names of the records in a folder, which need not be there, without their `.json`. */
export function recordsIn(folder: string | undefined): string[] {
  const names = folder ? namesIn(folder) : [];
  return names.flatMap((name) => (name.endsWith(".json") ? [name.slice(0, -".json".length)] : []));
}

/** For a reader that judges all other values of `format` itself, since it must not take a damaged file for a missing one. */
export function refuseNewerFormat(file: string, format: unknown, latest: number): void {
  if (typeof format === "number" && format > latest) throw newerFormat(file, format);
}

export function newerFormat(file: string, format: unknown): SetupError {
  return new SetupError(`${file} has format ${format}, which a newer release wrote. ${upgradeAdvice()}`);
}
