import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { SDK_NAME } from "../../../runtime/manifest/own-package.js";
import { readText } from "../../../runtime/manifest/package-json.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { isObject, parseJson } from "../../../runtime/protocol/json.js";

/** Marks a folder as made by `golem install`. Every later release must keep reading each format that was released. */
export const MARKER_FILE = "golem-install.json";
export const INSTALL_FORMAT = 1;

/** Of a folder that holds the package and its dependencies. The launcher names the one in use. */
export const RELEASE_PREFIX = "release-";
export const LAUNCHER_FILE = join(".venv", "bin", "python");
export const PYPROJECT_FILE = "pyproject.toml";

export function extensionsFolder(): string {
  if (process.platform === "win32") {
    throw new SetupError(
      "installing into Golem is not supported on Windows. Run the extension beside it with `golem start`.",
    );
  }
  return join(homedir(), ".golem", "extensions");
}

/** The fix for a failure, ours or npm's, that names a full or read-only disk. */
export function diskAdvice(failure: string): string {
  if (/\b(ENOSPC|EDQUOT)\b/.test(failure)) return "\nThe disk is full. Make room, and try again.";
  const isReadOnly = /\b(EROFS|EACCES|EPERM)\b/.test(failure) && failure.includes(".golem");
  return isReadOnly ? `\nMake ${extensionsFolder()} writable, and try again.` : "";
}

/** Whether an extension of ours is in the folder. Throws when it holds anything else. */
export function isInstalled(folder: string): boolean {
  if (!lstatSync(folder, { throwIfNoEntry: false })) return false;
  const marker = parseJson(readText(join(folder, MARKER_FILE)) ?? "");
  if (!isObject(marker)) {
    throw new SetupError(
      `${folder} was not made by \`golem install\`, and may be a Python extension, so it is left alone. The host's \`golem extension remove\` removes it.`,
    );
  }
  if (marker.format === INSTALL_FORMAT) return true;
  throw new SetupError(`${folder} was installed by a newer release. Upgrade this one: npm install ${SDK_NAME}@latest`);
}
