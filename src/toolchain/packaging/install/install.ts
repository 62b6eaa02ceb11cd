import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Manifest } from "../../../runtime/manifest/manifest.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { describeThrown } from "../../../runtime/util/thrown.js";
import { installWithDependencies } from "../dependencies.js";
import { inScratchFolder, inTemporaryFolder } from "../scratch.js";
import { trial } from "../trial.js";
import { fetchExtension } from "./fetch.js";
import { launcherScript, pyproject } from "./host-files.js";
import {
  diskAdvice,
  extensionsFolder,
  INSTALL_FORMAT,
  isInstalled,
  LAUNCHER_FILE,
  MARKER_FILE,
  PYPROJECT_FILE,
  RELEASE_PREFIX,
} from "./layout.js";

interface InstallOptions {
  force?: boolean;
  registry?: string;
  progress(step: string): void;
}

interface Installed {
  manifest: Manifest;
  folder: string;
  replaced: boolean;
  warnings: string[];
}

/** Assembles and tries the extension where the host does not look, and only then moves it into place. */
export function installExtension(spec: string, { force, registry, progress }: InstallOptions): Promise<Installed> {
  const extensions = extensionsFolder();
  return inTemporaryFolder(async (work) => {
    progress(`Fetching ${spec}`);
    const { tarball, origin, manifest } = await fetchExtension(spec, work, registry);
    const { name } = manifest;
    const folder = join(extensions, name);
    isReplacing(folder, force);

    return inScratchFolder(extensions, async (scratch) => {
      progress("Installing its dependencies");
      const staged = join(realpathSync(scratch), name);
      const release = RELEASE_PREFIX + randomBytes(4).toString("hex");
      const place = { into: join(staged, release), configured: origin ?? process.cwd() };
      const installed = await installWithDependencies({ ...place, tarball, work, origin, registry });
      progress("Trying it");
      const { serverFailures } = await trial(installed.folder, process.env, installed.bin);
      const paths = { folder: relative(staged, installed.folder), bin: relative(staged, installed.bin) };
      writeHostFiles(staged, manifest, launcherScript({ ...paths, name, node: process.execPath }));
      // Asked again, since another install may have finished meanwhile.
      const replaced = isReplacing(folder, force);
      if (replaced) replaceRelease(staged, folder, release);
      else renameSync(staged, folder);
      return { manifest, folder, replaced, warnings: [...serverFailures.values()] };
    }).catch((error) => {
      const reason = describeThrown(error);
      throw new SetupError(`${name} was not installed, and nothing was changed: ${reason}${diskAdvice(reason)}`);
    });
  });
}

/** Throws when the folder is taken and may not be replaced. */
function isReplacing(folder: string, force = false): boolean {
  const isTaken = isInstalled(folder);
  if (isTaken && !force) throw new SetupError(`${basename(folder)} is already installed. Add --force to replace it.`);
  return isTaken;
}

function writeHostFiles(folder: string, manifest: Manifest, launcher: string): void {
  mkdirSync(dirname(join(folder, LAUNCHER_FILE)), { recursive: true });
  // Flushed, since a pyproject.toml left empty by a power cut would stop the host from starting.
  writeFileSync(join(folder, LAUNCHER_FILE), launcher, { mode: 0o755, flush: true });
  writeFileSync(join(folder, PYPROJECT_FILE), pyproject(manifest), { flush: true });
  writeFileSync(join(folder, MARKER_FILE), `${JSON.stringify({ format: INSTALL_FORMAT })}\n`, { flush: true });
}

/** Two folders cannot be swapped in one step, so the new release moves in beside the old, and the launcher's rename decides. */
function replaceRelease(staged: string, folder: string, release: string): void {
  const earlier = readdirSync(folder).filter((name) => name.startsWith(RELEASE_PREFIX));
  mkdirSync(dirname(join(folder, LAUNCHER_FILE)), { recursive: true });
  for (const entry of [release, LAUNCHER_FILE, PYPROJECT_FILE]) renameSync(join(staged, entry), join(folder, entry));
  for (const name of earlier) renameSync(join(folder, name), join(staged, name));
}
