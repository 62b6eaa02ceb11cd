import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { PRIVATE_FILE } from "../../../runtime/extension/state-files.js";
import {
  LAUNCHER_FILE,
  RELEASE_PREFIX,
  RELEASE_RECORD,
  type ReleaseRecord,
  WRAPPER_FILE,
} from "../../../runtime/installed/layout.js";
import { clearLeftovers } from "../../../runtime/installed/leftovers.js";
import type { Manifest } from "../../../runtime/manifest/manifest.js";
import { SDK_ROOT } from "../../../runtime/manifest/own-package.js";
import { isFile } from "../../../runtime/manifest/source-files.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { withoutEmptyLists } from "../../../runtime/protocol/wire.js";
import { describeThrown } from "../../../runtime/util/thrown.js";
import { isNamedAsSecret } from "../check/contents.js";
import { inScratchFolder, inTemporaryFolder } from "../scratch.js";
import { settingsOf } from "../settings.js";
import { installSlim } from "../slim/install-slim.js";
import { type Trial, trial } from "../trial.js";
import { type Copy, runningCopies } from "./copies.js";
import { fetchExtension, labelOf, type Source } from "./fetch.js";
import { launcherScript, pyproject } from "./host-files.js";
import { awaitsRemoval } from "./installed.js";
import { diskAdvice, extensionsFolder, INSTALL_FORMAT, isInstalled, MARKER_FILE, PYPROJECT_FILE } from "./layout.js";

export interface InstallOptions {
  force?: boolean;
  registry?: string;
  /** False installs it without starting it. */
  trial?: boolean;
  progress(step: string): void;
}

export interface Installation {
  manifest: Manifest;
  folder: string;
  /** The copies that ran the earlier install. Left out when there was no such install. */
  replaced: Copy[] | undefined;
  warnings: string[];
}

/** Assembles and tries the extension where the host does not look, and only then moves it into place. */
export function installExtension(source: Source, options: InstallOptions): Promise<Installation> {
  const { force, registry, progress } = options;
  const extensions = extensionsFolder();
  return inTemporaryFolder(async (work) => {
    progress(`Fetching ${labelOf(source)}`);
    const { tarball, origin, manifest } = await fetchExtension(source, work, registry);
    const { name } = manifest;
    const folder = join(extensions, name);
    isReplacing(folder, force);

    const installation = await inScratchFolder(extensions, async (scratch) => {
      progress("Installing its dependencies");
      const staged = join(realpathSync(scratch), name);
      const release = RELEASE_PREFIX + randomBytes(4).toString("hex");
      const place = { into: join(staged, release), configured: origin ?? process.cwd() };
      const installed = await installSlim({ ...place, tarball, work, origin, registry });
      let tried: Trial | undefined;
      if (options.trial !== false) {
        progress("Trying it");
        tried = await trial(installed.folder, process.env, installed.bin);
      }
      addWrapper(place.into, {
        settings: settingsOf(manifest),
        capabilities: tried && withoutEmptyLists(tried.registration),
      });
      const paths = { folder: relative(staged, installed.folder), bin: relative(staged, installed.bin) };
      const wrapper = join(release, WRAPPER_FILE);
      writeHostFiles(staged, manifest, launcherScript({ ...paths, wrapper, name, node: process.execPath }));
      const warnings = [
        ...protectSecrets(tarball.unpacked, installed.folder),
        ...(tried?.serverFailures.values() ?? []),
      ];
      // Asked again, since another install may have finished meanwhile.
      const replaced = isReplacing(folder, force) ? runningCopies(folder) : undefined;
      if (replaced) replaceRelease(staged, folder, release);
      else renameSync(staged, folder);
      return { manifest, folder, replaced, warnings };
    }).catch((error) => {
      const reason = describeThrown(error);
      throw new SetupError(`${name} was not installed, and nothing was changed: ${reason}${diskAdvice(reason)}`);
    });
    await clearLeftovers(folder);
    return installation;
  });
}

/** Throws when the folder is taken and may not be replaced. */
function isReplacing(folder: string, force = false): boolean {
  const isTaken = isInstalled(folder);
  if (isTaken && !force && !awaitsRemoval(folder))
    throw new SetupError(`${basename(folder)} is already installed. Add --force to replace it.`);
  return isTaken;
}

/** npm makes every file readable by all. Gives a warning for each that it should not have. */
function protectSecrets(unpacked: string, installed: string): string[] {
  const files = (readdirSync(unpacked, { recursive: true }) as string[]).filter(isNamedAsSecret);
  return files
    .filter((file) => isFile(join(installed, file)))
    .map((file) => {
      chmodSync(join(installed, file), PRIVATE_FILE);
      return `${file} looks like secrets, and was copied with the package. Settings come from \`golem config\`, so leave it out of "files" in package.json.`;
    });
}

function addWrapper(release: string, record: ReleaseRecord): void {
  writeFileSync(join(release, WRAPPER_FILE), readFileSync(join(SDK_ROOT, "dist", WRAPPER_FILE)), { flush: true });
  writeFileSync(join(release, RELEASE_RECORD), `${JSON.stringify(record)}\n`, { flush: true });
}

function writeHostFiles(folder: string, manifest: Manifest, launcher: string): void {
  mkdirSync(dirname(join(folder, LAUNCHER_FILE)), { recursive: true });
  // Flushed, since a pyproject.toml left empty by a power cut would stop the host from starting.
  writeFileSync(join(folder, LAUNCHER_FILE), launcher, { mode: 0o755, flush: true });
  writeFileSync(join(folder, PYPROJECT_FILE), pyproject(manifest), { flush: true });
  writeFileSync(join(folder, MARKER_FILE), `${JSON.stringify({ format: INSTALL_FORMAT })}\n`, { flush: true });
}

/**
 * Two folders cannot be swapped in one step, so the new release moves in beside the old, and the launcher's rename
 * decides. The marker goes before it, so that the first release never takes a folder of this format for its own.
 */
function replaceRelease(staged: string, folder: string, release: string): void {
  mkdirSync(dirname(join(folder, LAUNCHER_FILE)), { recursive: true });
  for (const entry of [release, MARKER_FILE, LAUNCHER_FILE, PYPROJECT_FILE])
    renameSync(join(staged, entry), join(folder, entry));
}
