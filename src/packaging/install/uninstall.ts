import { existsSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { didYouMean } from "../../manifest/nearest.js";
import { SetupError } from "../../protocol/errors.js";
import { extensionNameOf } from "../../protocol/names.js";
import { extensionsFolder, isInstalled, removeAbandonedScratch, scratchPrefix } from "./layout.js";

/** Takes the extension's name or its package's. Gives the former. */
export function uninstallExtension(given: string): string {
  const extensions = extensionsFolder();
  const isName = /^(@[\w.-]+\/)?\w[\w.-]*$/.test(given);
  const name = extensionNameOf(given);
  if (!isName || !name || !isInstalled(join(extensions, name))) {
    const installed = existsSync(extensions) ? readdirSync(extensions).filter((entry) => !entry.startsWith(".")) : [];
    throw new SetupError(`${given} is not installed in ${extensions}.${didYouMean(name, installed)}`);
  }
  removeAbandonedScratch();
  // Out of the host's sight in one step: a half-deleted folder could stop it from starting.
  const scratch = mkdtempSync(scratchPrefix());
  try {
    renameSync(join(extensions, name), join(scratch, name));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return name;
}
