import { mkdirSync, mkdtempSync, readdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { SetupError } from "../../core/protocol/errors.js";
import { isRunning } from "../../core/util/processes.js";
import { describeThrown } from "../../core/util/thrown.js";
import { SCRATCH } from "../../installed/layout.js";
import { STOP_SIGNALS } from "../../start/process/launcher.js";

type Work<Value> = (folder: string) => Value | Promise<Value>;

/** Lends a hidden folder inside `parent`, from where a rename is one step. First clears what killed runs left there. */
export async function inScratchFolder<Value>(parent: string, work: Work<Value>): Promise<Value> {
  mkdirSync(parent, { recursive: true });
  for (const name of readdirSync(parent)) {
    const owner = SCRATCH.exec(name)?.[1];
    if (owner && !isRunning(Number(owner))) remove(join(parent, name));
  }
  return removedAfter(mkdtempSync(join(parent, `.golem-${process.pid}-`)), work);
}

/** Each of `exitSignals` ends the process at once. A command that makes an orderly stop of its own gives none. */
export function inTemporaryFolder<Value>(work: Work<Value>, exitSignals?: readonly NodeJS.Signals[]): Promise<Value> {
  let folder: string;
  try {
    folder = realpathSync(mkdtempSync(join(tmpdir(), "golem-")));
  } catch (error) {
    throw new SetupError(`cannot make a temporary folder: ${describeThrown(error)}. Point TMPDIR at a writable one.`);
  }
  return removedAfter(folder, work, exitSignals);
}

async function removedAfter<Value>(
  folder: string,
  work: Work<Value>,
  exitSignals: readonly NodeJS.Signals[] = STOP_SIGNALS,
): Promise<Value> {
  const removeFolder = (): void => remove(folder);
  // Left to itself, a signal ends the process with no "exit" event.
  const stop = (signal: NodeJS.Signals): never => process.exit(128 + constants.signals[signal]);
  process.on("exit", removeFolder);
  for (const signal of exitSignals) process.on(signal, stop);
  try {
    return await work(folder);
  } finally {
    removeFolder();
    process.off("exit", removeFolder);
    for (const signal of exitSignals) process.off(signal, stop);
  }
}

/** Takes a folder away in one step, and then deletes it. It needs no room on the disk. */
export function discard(folder: string): void {
  const hidden = join(dirname(folder), `.golem-${process.pid}-${basename(folder)}`);
  renameSync(folder, hidden);
  remove(hidden);
}

function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // An npm that outlived its run may still be writing there. A leftover is harmless, and must not hide the result.
  }
}
