import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SDK_ROOT } from "../../../core/environment/own-package.js";
import { UPGRADE_WAIT_MS } from "../../../core/protocol/limits.js";
import {
  currentRelease,
  LAUNCHER_FILE,
  PYPROJECT_FILE,
  RELEASE_PREFIX,
  RELEASE_RECORD,
  type ReleaseRecord,
  TELL_FILE,
  UNDO_FILE,
  WRAPPER_FILE,
} from "../../../installed/layout.js";
import { clearLeftovers } from "../../../installed/leftovers.js";
import { type FailedUpgrade, failedUpgradeFile, readFailedUpgrade, Upgrade } from "../../../installed/upgrade.js";
import type { Manifest } from "../../../start/manifest/manifest.js";
import { inScratchFolder } from "../scratch.js";
import { stateFolderOf } from "./host-conf.js";
import { launcherScript, pyproject } from "./host-files.js";
import type { Copy, InstalledExtension } from "./installed.js";
import { INSTALL_FORMAT, MARKER_FILE } from "./layout.js";

// How a new release is staged and put in place, whether an install or a rollback fills it.

const POLL_MS = 100;

export interface Installation {
  manifest: Manifest;
  extension: InstalledExtension;
  /** The install that was there before, and the copies that ran it. */
  replaced: { extension: InstalledExtension; copies: Copy[] } | undefined;
  warnings: string[];
}

/** Lends the path for a new release, in a likeness of the extension's folder that lies where the host does not look. */
export async function withNewRelease<Value>(folder: string, work: (release: string) => Promise<Value>): Promise<Value> {
  const value = await inScratchFolder(dirname(folder), (scratch) =>
    work(join(realpathSync(scratch), basename(folder), RELEASE_PREFIX + randomBytes(4).toString("hex"))),
  );
  await clearLeftovers(folder);
  return value;
}

/** Adds the wrapper to a staged release, and the host's files beside it. `folder` and `bin` start at the release. */
export function completeRelease(
  staged: string,
  manifest: Manifest,
  record: ReleaseRecord,
  { folder, bin, node }: Record<"folder" | "bin" | "node", string>,
): void {
  // Flushed, since a pyproject.toml left empty by a power cut would stop the host from starting.
  const write = (file: string, content: string | Buffer, mode?: number): void =>
    writeFileSync(file, content, { mode, flush: true });
  const [home, release] = [dirname(staged), basename(staged)];
  for (const file of [WRAPPER_FILE, UNDO_FILE, TELL_FILE])
    write(join(staged, file), readFileSync(join(SDK_ROOT, "dist", file)));
  write(join(staged, RELEASE_RECORD), `${JSON.stringify(record)}\n`);
  // An address with a credential may stand in a package.json or in npm's records.
  chmodSync(staged, 0o700);
  mkdirSync(dirname(join(home, LAUNCHER_FILE)), { recursive: true });
  const paths = { folder: join(release, folder), bin: join(release, bin), node };
  write(join(home, LAUNCHER_FILE), launcherScript({ ...paths, release, name: basename(home) }), 0o755);
  write(join(home, PYPROJECT_FILE), pyproject(manifest));
  write(join(home, MARKER_FILE), `${JSON.stringify({ format: INSTALL_FORMAT })}\n`);
}

/**
 * Two folders cannot be swapped in one step, so the new release moves in beside the old, and the launcher's rename
 * decides. The marker goes before it, so that an earlier release never takes a folder of this format for its own.
 * Call it under the install lock.
 */
export function replaceRelease(staged: string, folder: string): void {
  const [release, stateFolder] = [basename(staged), stateFolderOf(basename(folder))];
  Upgrade.prepare(staged, folder);
  for (const entry of [release, MARKER_FILE, LAUNCHER_FILE, PYPROJECT_FILE])
    renameSync(join(dirname(staged), entry), join(folder, entry));
  rmSync(failedUpgradeFile(stateFolder), { force: true });
  new Upgrade(folder, release, stateFolder).skipUnproven({ evenBegun: false });
}

/** Waits a while for the host to start a new release. Gives whether it has registered, or how it failed. */
export async function awaitUpgrade({ name, folder, release }: InstalledExtension): Promise<boolean | FailedUpgrade> {
  const stateFolder = stateFolderOf(name);
  const upgrade = new Upgrade(folder, release, stateFolder);
  for (const deadline = Date.now() + UPGRADE_WAIT_MS; upgrade.isUnproven && Date.now() < deadline; )
    await sleep(POLL_MS);
  return readFailedUpgrade(stateFolder) ?? (!upgrade.isUnproven && currentRelease(folder) === release);
}
