import { existsSync, rmSync, statSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { readText } from "../../../core/environment/package-json.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { UNINSTALL_WAIT_MS } from "../../../core/protocol/limits.js";
import { replaceFile } from "../../../core/util/replace-file.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { currentRelease, LAUNCHER_FILE } from "../../../installed/layout.js";
import { releasesIn } from "../../../installed/leftovers.js";
import { Upgrade } from "../../../installed/upgrade.js";
import { discard } from "../scratch.js";
import { stateFolderOf } from "./host-conf.js";
import { releaseInRemoval, removalScript } from "./host-files.js";
import { awaitsRemoval, type Copy, folderNamed, notInstalled, readableInstalled, runningCopies } from "./installed.js";
import { keepIfWrittenIn, keptReleaseOf, notePackageOfState } from "./kept-state.js";
import { diskAdvice, isInstalled } from "./layout.js";

/** Well within the second after which the host would start the extension again. */
const POLL_MS = 100;

interface Uninstalled {
  name: string;
  /** False when only the extension's state was left. */
  wasInstalled: boolean;
  /** The files stay until these have ended. */
  stillRunning: Copy[];
  /** Left out when the extension had no state folder. */
  state?: { folder: string; isKept: boolean };
}

/** Takes the extension's name or its package's. */
export async function uninstallExtension(given: string, { purge = false }): Promise<Uninstalled> {
  const folder = folderNamed(given);
  const name = basename(folder);
  const stateFolder = stateFolderOf(name);
  const wasInstalled = isInstalled(folder);
  if (!wasInstalled && !(purge && existsSync(stateFolder))) throw notInstalled(given);
  const stillRunning = wasInstalled ? await remove(folder, purge) : [];
  if (!existsSync(stateFolder)) return { name, wasInstalled, stillRunning };
  const isKept = !purge || stillRunning.length > 0;
  if (!isKept) rmSync(stateFolder, { recursive: true, force: true });
  return { name, wasInstalled, stillRunning, state: { folder: stateFolder, isKept } };
}

/** Deletes the folder of an extension that is not running, and keeps what was written in it. */
export function removeStopped(folder: string): void {
  const name = basename(folder);
  for (const release of releasesIn(folder)) {
    const upgrade = new Upgrade(folder, release, stateFolderOf(name));
    if (upgrade.isUnproven) upgrade.restoreData();
  }
  const release = provenReleaseOf(folder);
  if (release) keepIfWrittenIn(name, join(folder, release));
  // A half-deleted folder could stop the host from starting.
  discard(folder);
}

/** Where the launcher names no release, the latest is the one. */
function provenReleaseOf(folder: string): string | undefined {
  const changedAt = (release: string): number => statSync(join(folder, release)).mtimeMs;
  const release =
    currentRelease(folder) ??
    releaseInRemoval(readText(join(folder, LAUNCHER_FILE)) ?? "") ??
    releasesIn(folder).sort((a, b) => changedAt(b) - changedAt(a))[0];
  return release && new Upgrade(folder, release, stateFolderOf(basename(folder))).provenRelease;
}

async function remove(folder: string, purge: boolean): Promise<Copy[]> {
  try {
    const name = basename(folder);
    const packageName = readableInstalled(folder)?.packageName;
    const copies = await retire(folder);
    // A purge needs no room on the disk.
    if (copies.length === 0 && purge) discard(folder);
    else {
      if (packageName) notePackageOfState(name, packageName);
      if (copies.length === 0) removeStopped(folder);
      else if (!awaitsRemoval(folder)) {
        const script = removalScript(provenReleaseOf(folder) as string, keptReleaseOf(name));
        replaceFile(join(folder, LAUNCHER_FILE), script, { mode: 0o755, flush: true });
      }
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
