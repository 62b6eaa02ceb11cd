import { cpSync, existsSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { makePrivateFolder, readRecord, writeRecord } from "../../../core/extension/state-files.js";
import { errorCode } from "../../../core/protocol/errors.js";
import { copyWritten, writtenIn } from "../../../installed/written-files.js";
import { stateFolderOf } from "./host-conf.js";

// What an extension's state folder remembers of an install, for the next install under that name.

const FORMAT = 1;

const packageFileOf = (name: string): string => join(stateFolderOf(name), "installed.json");

/** The package that the state belongs to. Several packages can have one extension's name. */
export function packageOfState(name: string): string | undefined {
  const record = readRecord<{ package: unknown }>(packageFileOf(name), FORMAT);
  return record && String(record.package);
}

export function notePackageOfState(name: string, packageName: string): void {
  if (packageOfState(name) !== packageName) writeRecord(packageFileOf(name), FORMAT, { package: packageName });
}

/** Where an uninstalled release stays, for the sake of the files that were written in it. */
export function keptReleaseOf(name: string): string {
  return join(stateFolderOf(name), "uninstalled");
}

export function keepIfWrittenIn(name: string, release: string): void {
  if (!existsSync(release) || writtenIn(release).length === 0) return;
  const kept = keptReleaseOf(name);
  makePrivateFolder(dirname(kept));
  rmSync(kept, { recursive: true, force: true });
  try {
    renameSync(release, kept);
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
    cpSync(release, kept, { recursive: true, preserveTimestamps: true, verbatimSymlinks: true });
  }
}

/** Gives a new install the files that were written in the one that was uninstalled. */
export function bringBackWritten(name: string, release: string): void {
  if (existsSync(keptReleaseOf(name))) copyWritten(keptReleaseOf(name), release);
}
