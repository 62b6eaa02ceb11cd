import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { didYouMean } from "../../../runtime/manifest/nearest.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { extensionNameOf } from "../../../runtime/protocol/names.js";
import { describeThrown } from "../../../runtime/util/thrown.js";
import { inScratchFolder } from "../scratch.js";
import { diskAdvice, extensionsFolder, isInstalled } from "./layout.js";

/** Takes the extension's name or its package's. Gives the former. */
export async function uninstallExtension(given: string): Promise<string> {
  const extensions = extensionsFolder();
  const isName = /^(@[\w.-]+\/)?\w[\w.-]*$/.test(given);
  const name = extensionNameOf(given);
  if (!isName || !name || !isInstalled(join(extensions, name))) {
    const installed = existsSync(extensions) ? readdirSync(extensions).filter((entry) => !entry.startsWith(".")) : [];
    throw new SetupError(`${given} is not installed in ${extensions}.${didYouMean(name, installed)}`);
  }
  // Out of the host's sight in one step: a half-deleted folder could stop it from starting.
  await inScratchFolder(extensions, (scratch) => renameSync(join(extensions, name), join(scratch, name))).catch(
    (error) => {
      const reason = describeThrown(error);
      throw new SetupError(`${name} was not removed: ${reason}${diskAdvice(reason)}`);
    },
  );
  return name;
}
