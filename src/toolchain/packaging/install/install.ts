import { randomBytes } from "node:crypto";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SDK_ROOT } from "../../../core/environment/own-package.js";
import { isFile } from "../../../core/environment/source-files.js";
import { PRIVATE_FILE } from "../../../core/extension/state-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { UPGRADE_WAIT_MS } from "../../../core/protocol/limits.js";
import { withoutEmptyLists } from "../../../core/protocol/wire.js";
import { describeThrown } from "../../../core/util/thrown.js";
import {
  currentRelease,
  LAUNCHER_FILE,
  PYPROJECT_FILE,
  RELEASE_PREFIX,
  RELEASE_RECORD,
  type ReleaseRecord,
  UNDO_FILE,
  WRAPPER_FILE,
} from "../../../installed/layout.js";
import { clearLeftovers } from "../../../installed/leftovers.js";
import {
  type FailedUpgrade,
  failedUpgradeFile,
  readFailedUpgrade,
  Upgrade,
  withInstallLock,
} from "../../../installed/upgrade.js";
import { listInstalledFiles, removeAdded } from "../../../installed/written-files.js";
import type { Manifest } from "../../../start/manifest/manifest.js";
import { isNamedAsSecret } from "../check/contents.js";
import { inScratchFolder, inTemporaryFolder } from "../scratch.js";
import { settingsOf } from "../settings.js";
import { installSlim } from "../slim/install-slim.js";
import { type Trial, trial } from "../trial.js";
import { storeSettings } from "./config.js";
import { fetchExtension, labelOf, type Source } from "./fetch.js";
import { stateFolderOf } from "./host-conf.js";
import { launcherScript, pyproject } from "./host-files.js";
import {
  awaitsRemoval,
  type Copy,
  type InstalledExtension,
  readableInstalled,
  readInstalled,
  runningCopies,
} from "./installed.js";
import { bringBackWritten, keptReleaseOf, notePackageOfState, packageOfState } from "./kept-state.js";
import { diskAdvice, extensionsFolder, INSTALL_FORMAT, isInstalled, MARKER_FILE } from "./layout.js";
import { removeStopped } from "./uninstall.js";

const POLL_MS = 100;

export interface InstallOptions {
  force?: boolean;
  registry?: string;
  /** False installs the extension without starting it. */
  trial?: boolean;
  /** Settings that came with the source. The trial gets them, and they are stored before the host can start it. */
  settings?: Map<string, string>;
  progress(step: string): void;
  /** Called for an upgrade that is ready, just before it takes effect. The old version still serves meanwhile. */
  beforeUpgrade?(extension: InstalledExtension): Promise<void>;
}

export interface Installation {
  manifest: Manifest;
  folder: string;
  release: string;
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
    const packageName = manifest.packageJson.name as string;
    isReplacing(folder, packageName, force);

    const installation = await inScratchFolder(extensions, async (scratch) => {
      progress("Installing its dependencies");
      const staged = join(realpathSync(scratch), name);
      const release = RELEASE_PREFIX + randomBytes(4).toString("hex");
      const place = { into: join(staged, release), configured: origin ?? process.cwd() };
      const installed = await installSlim({ ...place, tarball, work, origin, registry });
      listInstalledFiles(place.into);
      let tried: Trial | undefined;
      if (options.trial !== false) {
        progress("Trying it");
        tried = await trial(
          installed.folder,
          { ...process.env, ...Object.fromEntries(options.settings ?? []) },
          installed.bin,
        ).catch((error) => {
          throw new SetupError([describeThrown(error), ...installed.warnings].join("\n"));
        });
        if (tried.uselessRules.length > 0) throw new SetupError(tried.uselessRules.join("\n"));
        // An empty database of the trial's must not be mixed with the files of the real one.
        removeAdded(place.into);
      }
      addWrapper(place.into, {
        version: manifest.packageJson.version,
        settings: settingsOf(manifest),
        capabilities: tried && withoutEmptyLists(tried.registration),
        tools: tried?.tools,
      });
      const paths = { folder: relative(staged, installed.folder), bin: relative(staged, installed.bin) };
      writeHostFiles(staged, manifest, launcherScript({ ...paths, release, name, node: process.execPath }));
      const warnings = [
        ...installed.warnings,
        ...protectSecrets(tarball.unpacked, installed.folder),
        ...(tried?.serverFailures.values() ?? []),
      ];
      // Asked again, since another install may have finished meanwhile.
      const isUpgrade = isReplacing(folder, packageName, force);
      if (options.settings?.size) await storeSettings(name, options.settings);
      if (isUpgrade) await options.beforeUpgrade?.(readInstalled(staged));
      const replaced = isUpgrade ? runningCopies(folder) : undefined;
      notePackageOfState(name, packageName);
      rmSync(failedUpgradeFile(stateFolderOf(name)), { force: true });
      if (isUpgrade) await withInstallLock(folder, () => replaceRelease(staged, folder, release));
      else installAnew(staged, folder, release);
      return { manifest, folder, release, replaced, warnings };
    }).catch((error) => {
      const reason = describeThrown(error);
      throw new SetupError(`${name} was not installed, and nothing was changed: ${reason}${diskAdvice(reason)}`);
    });
    await clearLeftovers(folder);
    return installation;
  });
}

/** Waits a while for the host to start a new release. Gives whether it has registered, or how it failed. */
export async function awaitUpgrade({ folder, release }: Installation): Promise<boolean | FailedUpgrade> {
  const stateFolder = stateFolderOf(basename(folder));
  const upgrade = new Upgrade(folder, release, stateFolder);
  for (const deadline = Date.now() + UPGRADE_WAIT_MS; upgrade.isUnproven && Date.now() < deadline; )
    await sleep(POLL_MS);
  return readFailedUpgrade(stateFolder) ?? (!upgrade.isUnproven && currentRelease(folder) === release);
}

/** Whether there is a whole install to replace. Throws when the folder or its state may not be taken over. */
function isReplacing(folder: string, packageName: string, force = false): boolean {
  const name = basename(folder);
  const isTaken = isInstalled(folder);
  const earlier = isTaken ? readableInstalled(folder) : undefined;
  const other = earlier?.packageName ?? packageOfState(name);
  if (other !== undefined && other !== packageName) {
    throw new SetupError(
      `${packageName} and ${other} are both named ${name} in Golem, and the settings and data under that name belong to ${other}. ` +
        `Rename one of the packages, or delete all of that first: golem uninstall ${name} --purge`,
    );
  }
  if (!isTaken) return false;
  if (!awaitsRemoval(folder) && !force)
    throw new SetupError(`${name} is already installed. Add --force to replace it.`);
  const [leaving] = earlier ? [] : runningCopies(folder);
  if (leaving)
    throw new SetupError(
      `${name} was uninstalled or has lost files, and still runs. Try again when it has ended, or end it: kill ${leaving.pid}`,
    );
  return earlier !== undefined;
}

/** npm makes every file readable by all. This makes files of secrets private, and warns of each. */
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
  for (const file of [WRAPPER_FILE, UNDO_FILE])
    writeFileSync(join(release, file), readFileSync(join(SDK_ROOT, "dist", file)), { flush: true });
  writeFileSync(join(release, RELEASE_RECORD), `${JSON.stringify(record)}\n`, { flush: true });
}

function writeHostFiles(folder: string, manifest: Manifest, launcher: string): void {
  mkdirSync(dirname(join(folder, LAUNCHER_FILE)), { recursive: true });
  // Flushed, since a pyproject.toml left empty by a power cut would stop the host from starting.
  writeFileSync(join(folder, LAUNCHER_FILE), launcher, { mode: 0o755, flush: true });
  writeFileSync(join(folder, PYPROJECT_FILE), pyproject(manifest), { flush: true });
  writeFileSync(join(folder, MARKER_FILE), `${JSON.stringify({ format: INSTALL_FORMAT })}\n`, { flush: true });
}

function installAnew(staged: string, folder: string, release: string): void {
  const name = basename(folder);
  if (existsSync(folder)) removeStopped(folder);
  bringBackWritten(name, join(staged, release));
  renameSync(staged, folder);
  rmSync(keptReleaseOf(name), { recursive: true, force: true });
}

/**
 * Two folders cannot be swapped in one step, so the new release moves in beside the old, and the launcher's rename
 * decides. The marker goes before it, so that an earlier release never takes a folder of this format for its own.
 */
function replaceRelease(staged: string, folder: string, release: string): void {
  Upgrade.prepare(join(staged, release), folder);
  for (const entry of [release, MARKER_FILE, LAUNCHER_FILE, PYPROJECT_FILE])
    renameSync(join(staged, entry), join(folder, entry));
  new Upgrade(folder, release, stateFolderOf(basename(folder))).skipUnproven({ evenBegun: false });
}
