import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { readText } from "../core/environment/package-json.js";
import { withLock } from "../core/extension/process-lock.js";
import { makePrivateFolder, PRIVATE_FILE, readRecord, writeRecord } from "../core/extension/state-files.js";
import {
  BEGUN_FILE,
  EARLIER_LAUNCHER,
  LAUNCHER_FILE,
  PREVIOUS_FOLDER,
  PREVIOUS_LAUNCHER,
  PYPROJECT_FILE,
  previousRelease,
  RELEASE_PREFIX,
  readReleaseRecord,
} from "./layout.js";
import { copyFiles, copyWritten } from "./written-files.js";

// A release that replaces another is unproven until it has registered. For that long it holds the launcher and the
// pyproject.toml of the one before, and a copy of the data is kept. Each step is one rename, and can be taken again, so
// a kill at any moment leaves either the new release on its data or the way back to the old one on its own.
// A rollback is such a release too, made of an earlier one's code.

const FAILED_UPGRADE_FORMAT = 1;
const WAITING_FILE = join(PREVIOUS_FOLDER, "waiting");
const PREVIOUS_PYPROJECT = join(PREVIOUS_FOLDER, PYPROJECT_FILE);

/** Runs work that changes which release of an installed extension is in use. */
export function withInstallLock<Value>(folder: string, work: () => Value | Promise<Value>): Promise<Value> {
  return withLock(join(folder, "locks"), work);
}

/** The way from one release of an installed extension back to the release before it. */
export class Upgrade {
  readonly #folder: string;
  readonly #release: string;
  readonly #stateFolder: string;

  constructor(folder: string, release: string, stateFolder: string) {
    this.#folder = folder;
    this.#release = release;
    this.#stateFolder = stateFolder;
  }

  /** Makes a release that is not in place yet the successor of the one that `folder` runs now. */
  static prepare(staged: string, folder: string): void {
    mkdirSync(join(staged, PREVIOUS_FOLDER));
    writeFileSync(join(staged, WAITING_FILE), "", { mode: PRIVATE_FILE });
    writeFileSync(join(staged, PREVIOUS_LAUNCHER), readFileSync(join(folder, LAUNCHER_FILE)), {
      mode: 0o755,
      flush: true,
    });
    if (existsSync(join(folder, PYPROJECT_FILE)))
      writeFileSync(join(staged, PREVIOUS_PYPROJECT), readFileSync(join(folder, PYPROJECT_FILE)), { flush: true });
  }

  get isUnproven(): boolean {
    return this.#previous !== undefined;
  }

  get hasBegun(): boolean {
    return existsSync(this.#path(BEGUN_FILE));
  }

  /** What `noteFailure` was given. */
  get failure(): string | undefined {
    return readText(this.#path(BEGUN_FILE))?.trim() || undefined;
  }

  /** The latest release that has been proven, which has the files that were written. */
  get provenRelease(): string {
    return this.#previous?.provenRelease ?? this.#release;
  }

  /** Where a rollback keeps the data as the later version left it, since the earlier code may damage what it misreads. */
  get keptByRollback(): string {
    return this.#places.kept;
  }

  /** Copies the data, and takes over the files that were written in the release before. Call it before any code runs. */
  begin(): void {
    this.skipUnproven({ evenBegun: true });
    renameSync(this.#path(WAITING_FILE), this.#path(BEGUN_FILE));
    const { data, copy, kept } = this.#places;
    makePrivateFolder(data);
    if (statSync(data).dev !== statSync(dirname(data)).dev)
      throw new Error(`${data} is a disk of its own, so a copy of it could not be put back`);
    copyFiles(data, `${copy}.new`);
    renameSync(`${copy}.new`, copy);
    const proven = join(this.#folder, this.provenRelease);
    copyWritten(proven, this.#path());
    if (this.#copyOf && this.#copyOf !== this.provenRelease) copyWritten(proven, join(kept, "files"));
  }

  /** Leads back to the latest proven release, past those that were replaced before they were proven. */
  skipUnproven({ evenBegun }: { evenBegun: boolean }): void {
    for (let previous = this.#previous; previous?.isUnproven; previous = this.#previous) {
      if (previous.hasBegun && !evenBegun) return;
      previous.restoreData();
      moveIfThere(previous.#path(PREVIOUS_PYPROJECT), this.#path(PREVIOUS_PYPROJECT));
      renameSync(previous.#path(PREVIOUS_LAUNCHER), this.#path(PREVIOUS_LAUNCHER));
    }
  }

  /** Ends the upgrade, once this release is proven. Also clears what a killed `finish` left. */
  async finish(): Promise<void> {
    if (!existsSync(this.#path(PREVIOUS_FOLDER))) return;
    const [{ copy, kept }, previous] = [this.#places, this.#previous];
    // A second rollback must not lead forward again, to the version that the first one left.
    if (this.#copyOf) rmSync(this.#path(PREVIOUS_LAUNCHER), { force: true });
    else moveIfThere(this.#path(PREVIOUS_LAUNCHER), this.#path(EARLIER_LAUNCHER));
    rmSync(this.#path(BEGUN_FILE), { force: true });
    if (existsSync(kept)) moveIfThere(copy, join(kept, "data"));
    // The release before may have been killed here, and never started again.
    await previous?.finish();
    for (const path of [copy, this.#path(PREVIOUS_FOLDER)]) await rm(path, { recursive: true, force: true });
  }

  noteFailure(reason: string): void {
    try {
      writeFileSync(this.#path(BEGUN_FILE), reason, { flag: "r+" });
    } catch {
      // The upgrade is undone even without its reason.
    }
  }

  /** Puts the data back as it was before this release ran. Gives the folder that keeps what this release left, if any. */
  restoreData(): string | undefined {
    const { data, copy, aside, kept } = this.#places;
    for (const path of [`${copy}.new`, kept]) rmSync(path, { recursive: true, force: true });
    if (existsSync(copy)) {
      makePrivateFolder(aside);
      // Another copy of the extension may have made the folder again since a kill.
      moveIfThere(data, join(aside, existsSync(join(aside, "data")) ? `data-${Date.now()}` : "data"));
      renameSync(copy, data);
    }
    if (!existsSync(aside)) return undefined;
    try {
      copyWritten(this.#path(), join(aside, "files"));
    } catch {
      // A full disk must not keep the release before from running, and that one has the files as they were.
    }
    return aside;
  }

  /** Has the host start the release before. */
  switchBack(): void {
    moveIfThere(this.#path(PREVIOUS_PYPROJECT), join(this.#folder, PYPROJECT_FILE));
    renameSync(this.#path(PREVIOUS_LAUNCHER), join(this.#folder, LAUNCHER_FILE));
  }

  get #previous(): Upgrade | undefined {
    const release = previousRelease(this.#path());
    return release ? new Upgrade(this.#folder, release, this.#stateFolder) : undefined;
  }

  get #copyOf(): string | undefined {
    return readReleaseRecord(this.#path())?.rollback?.copyOf;
  }

  /** The user may keep the data on another disk, behind a link. The copies lie beside it, within reach of a rename. */
  get #places(): Record<"data" | "copy" | "aside" | "kept", string> {
    const named = join(this.#stateFolder, "data");
    const isLink = lstatSync(named, { throwIfNoEntry: false })?.isSymbolicLink();
    const data = isLink ? resolve(this.#stateFolder, readlinkSync(named)) : named;
    const beside = (name: string): string =>
      join(dirname(data), `${name}-${this.#release.slice(RELEASE_PREFIX.length)}`);
    return { data, copy: beside("before-upgrade"), aside: beside("failed-upgrade"), kept: beside("before-rollback") };
  }

  #path(entry = ""): string {
    return join(this.#folder, this.#release, entry);
  }
}

function moveIfThere(from: string, to: string): void {
  if (existsSync(from)) renameSync(from, to);
}

/** An upgrade that was undone. The record stays until the next install. */
export interface FailedUpgrade {
  /** The version that failed. */
  version: string;
  time: string;
  reason: string;
  /** The folder that has its data, if it came as far as to have any. */
  keptIn?: string;
  isRollback?: boolean;
}

export const failedUpgradeFile = (stateFolder: string): string => join(stateFolder, "failed-upgrade.json");

export function readFailedUpgrade(stateFolder: string): FailedUpgrade | undefined {
  return readRecord(failedUpgradeFile(stateFolder), FAILED_UPGRADE_FORMAT);
}

export function saveFailedUpgrade(stateFolder: string, failed: FailedUpgrade): void {
  writeRecord(failedUpgradeFile(stateFolder), FAILED_UPGRADE_FORMAT, failed);
}

export function describeFailedUpgrade(name: string, { version, reason, keptIn, isRollback }: FailedUpgrade): string {
  const kept = keptIn ? ` What ${version} left is kept in ${keptIn}` : "";
  const [change, other] = isRollback ? ["rollback", "later version"] : ["upgrade", "version before"];
  return `The ${change} of ${name} to ${version} was undone: ${reason}\nThe ${other} is back, with its data as it was.${kept}`;
}
