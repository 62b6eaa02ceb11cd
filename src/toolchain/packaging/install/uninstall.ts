import { randomUUID } from "node:crypto";
import { existsSync, renameSync, rmSync, utimesSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { LAUNCHER_FILE, REMOVED_PREFIX } from "../../../runtime/installed/layout.js";
import { clearLeftovers } from "../../../runtime/installed/leftovers.js";
import { listProcesses, usesRelease } from "../../../runtime/installed/processes.js";
import { readRun } from "../../../runtime/installed/run-record.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { UNINSTALL_WAIT_MS } from "../../../runtime/protocol/limits.js";
import { describeThrown } from "../../../runtime/util/thrown.js";
import { type Copy, runningCopies } from "./copies.js";
import { stateFolderOf } from "./host-conf.js";
import { folderNamed, notInstalled } from "./installed.js";
import { diskAdvice, isInstalled } from "./layout.js";

/** Well within the second after which the host would start the extension again. */
const POLL_MS = 100;

interface Uninstalled {
  name: string;
  /** False when only its state was left. */
  wasInstalled: boolean;
  /** Their files stay, out of the host's sight, until they have ended. */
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
  await clearLeftovers(folder);
  if (!existsSync(stateFolder)) return { name, wasInstalled, stillRunning };
  const isKept = !purge || isInUse(stateFolder);
  if (!isKept) rmSync(stateFolder, { recursive: true, force: true });
  return { name, wasInstalled, stillRunning, state: { folder: stateFolder, isKept } };
}

async function remove(folder: string): Promise<Copy[]> {
  try {
    const copies = await retire(folder);
    // Out of the host's sight in one step: a half-deleted folder could stop it from starting.
    renameSync(folder, join(dirname(folder), `${REMOVED_PREFIX}${basename(folder)}-${randomUUID()}`));
    return copies;
  } catch (error) {
    const reason = describeThrown(error);
    throw new SetupError(`${basename(folder)} was not removed: ${reason}${diskAdvice(reason)}`);
  }
}

/** Lets a copy finish its calls while its files are still where it loads them from. Gives the copies that are left. */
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

function isInUse(stateFolder: string): boolean {
  const run = readRun(stateFolder);
  return Boolean(
    run && listProcesses()?.some((running) => running.pid === run.pid && usesRelease(running, run.release)),
  );
}
