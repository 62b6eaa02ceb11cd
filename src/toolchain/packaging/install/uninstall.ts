import { existsSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { LAUNCHER_FILE } from "../../../runtime/installed/layout.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { UNINSTALL_WAIT_MS } from "../../../runtime/protocol/limits.js";
import { describeThrown } from "../../../runtime/util/thrown.js";
import { discard } from "../scratch.js";
import { type Copy, runningCopies } from "./copies.js";
import { stateFolderOf } from "./host-conf.js";
import { REMOVAL_SCRIPT } from "./host-files.js";
import { folderNamed, notInstalled } from "./installed.js";
import { diskAdvice, isInstalled } from "./layout.js";

/** Well within the second after which the host would start the extension again. */
const POLL_MS = 100;

interface Uninstalled {
  name: string;
  /** False when only its state was left. */
  wasInstalled: boolean;
  /** The files stay until these have ended. */
  stillRunning: Copy[];
  /** Left out when there was none. */
  state?: { folder: string; isKept: boolean };
}

/** Takes the extension's name or its package's. */
export async function uninstallExtension(given: string, { purge = false }): Promise<Uninstalled> {
  const folder = folderNamed(given);
  const name = basename(folder);
  const stateFolder = stateFolderOf(name);
  const wasInstalled = isInstalled(folder);
  if (!wasInstalled && !(purge && existsSync(stateFolder))) throw notInstalled(given);
  const stillRunning = wasInstalled ? await remove(folder) : [];
  if (!existsSync(stateFolder)) return { name, wasInstalled, stillRunning };
  const isKept = !purge || stillRunning.length > 0;
  if (!isKept) rmSync(stateFolder, { recursive: true, force: true });
  return { name, wasInstalled, stillRunning, state: { folder: stateFolder, isKept } };
}

async function remove(folder: string): Promise<Copy[]> {
  try {
    const copies = await retire(folder);
    // A half-deleted folder could stop the host from starting.
    if (copies.length === 0) discard(folder);
    else {
      const launcher = join(folder, LAUNCHER_FILE);
      writeFileSync(`${launcher}.new`, REMOVAL_SCRIPT, { mode: 0o755, flush: true });
      renameSync(`${launcher}.new`, launcher);
    }
    return copies;
  } catch (error) {
    const reason = describeThrown(error);
    throw new SetupError(`${basename(folder)} was not removed: ${reason}${diskAdvice(reason)}`);
  }
}

/** Tells each copy to finish its calls and exit, and waits a while for that. Gives the copies that are left. */
async function retire(folder: string): Promise<Copy[]> {
  let copies = runningCopies(folder);
  const launcher = join(folder, LAUNCHER_FILE);
  if (copies.length > 0 && existsSync(launcher)) utimesSync(launcher, new Date(), new Date());
  const deadline = Date.now() + UNINSTALL_WAIT_MS;
  while (copies.some(({ hasWrapper }) => hasWrapper) && Date.now() < deadline) {
    await setTimeout(POLL_MS);
    copies = runningCopies(folder);
  }
  return copies;
}
