import { existsSync, lstatSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { upgradeAdvice } from "../../../core/environment/origin.js";
import { readJsonFile } from "../../../core/environment/package-json.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { isObject } from "../../../core/protocol/json.js";

/** Marks a folder as made by `golem install`. Every later release must keep reading each format that was released. */
export const MARKER_FILE = "golem-install.json";
export const INSTALL_FORMAT = 4;
const READABLE_FORMATS: unknown[] = [1, 2, 3, INSTALL_FORMAT];

export function extensionsFolder(): string {
  if (process.platform === "win32") {
    throw new SetupError(
      "installing into Golem is not supported on Windows. Run the extension beside it with `golem start`.",
    );
  }
  return join(homedir(), ".golem", "extensions");
}

/** The folders that the host takes for extensions, whoever made them. */
export function extensionNames(): string[] {
  const extensions = extensionsFolder();
  const names = existsSync(extensions) ? readdirSync(extensions) : [];
  return names.filter((name) => !name.startsWith(".") && existsSync(join(extensions, name, "/"))).sort();
}

/** The fix for a failure, ours or npm's, that names a full or read-only disk. */
export function diskAdvice(failure: string): string {
  if (/\b(ENOSPC|EDQUOT)\b/.test(failure)) return "\nThe disk is full. Make room, and try again.";
  const isReadOnly = /\b(EROFS|EACCES|EPERM)\b/.test(failure) && failure.includes(".golem");
  return isReadOnly ? `\nMake ${extensionsFolder()} writable, and try again.` : "";
}

export function hasMarker(folder: string): boolean {
  return existsSync(join(folder, MARKER_FILE));
}

/** Whether an extension of ours is in the folder. Throws when it holds anything else, with `advice` if it is not ours. */
export function isInstalled(folder: string, advice = "The host's `golem extension remove` removes it."): boolean {
  if (!lstatSync(folder, { throwIfNoEntry: false })) return false;
  const marker = readJsonFile(join(folder, MARKER_FILE));
  if (!isObject(marker)) {
    throw new SetupError(
      `${folder} was not made by \`golem install\`, and may be a Python extension, so it is left alone. ${advice}`,
    );
  }
  if (READABLE_FORMATS.includes(marker.format)) return true;
  throw new SetupError(`${folder} was installed by a newer release. ${upgradeAdvice()}`);
}

export function writeAdvice(file: string, reason: string): string {
  return /\b(EROFS|EACCES|EPERM)\b/.test(reason) ? `\nMake ${file} and its folder writable.` : diskAdvice(reason);
}
