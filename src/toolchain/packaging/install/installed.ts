import { basename, join } from "node:path";
import { readPackageJson, readText } from "../../../core/environment/package-json.js";
import type { Settings } from "../../../core/environment/settings.js";
import type { ToolAccess } from "../../../core/extension/events.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { extensionNameOf } from "../../../core/protocol/names.js";
import type { Capabilities } from "../../../core/protocol/wire.js";
import { didYouMean } from "../../../core/util/nearest.js";
import { LAUNCHER_FILE, readReleaseRecord, releaseOf } from "../../../installed/layout.js";
import { releasesIn } from "../../../installed/leftovers.js";
import { listProcesses, usesRelease } from "../../../installed/processes.js";
import { readableRun } from "../../../installed/run-record.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { ownerOfState } from "../identity.js";
import { settingsOf } from "../settings.js";
import { stateFolderOf } from "./host-conf.js";
import { pathsIn, REMOVAL_HEADER } from "./host-files.js";
import { extensionNames, extensionsFolder, isInstalled } from "./layout.js";

/** An extension that `golem install` made, in any format. */
export interface InstalledExtension {
  name: string;
  /** For an import, this names its server or API. */
  packageName: string | undefined;
  folder: string;
  release: string;
  version: string | undefined;
  /** The Node.js that its launcher tries first. */
  node: string;
  /** The folder of its package, and the `golem` that runs that. */
  packageFolder: string;
  bin: string;
  settings: Settings;
  /** What the extension offered in its trial start, if it had one. */
  capabilities: Capabilities | undefined;
  /** All of its tools, as that trial found them. */
  tools: ToolAccess[] | undefined;
  /** What that trial had to do without. */
  lacked: string[] | undefined;
  /** Format 1 has no wrapper, so it reads no settings.env, keeps no log and notices no upgrade. */
  hasWrapper: boolean;
}

/** The folder of an extension, from its name or its package's. It need not exist. */
export function folderNamed(given: string): string {
  const name = /^(@[\w.-]+\/)?\w[\w.-]*$/.test(given) && extensionNameOf(given);
  if (!name) throw notInstalled(given);
  return join(extensionsFolder(), name);
}

/** The installed extension that a command names. `advice` is for a folder that `golem install` did not make. */
export function installedNamed(given: string, advice: string): InstalledExtension {
  const folder = folderNamed(given);
  if (!isInstalled(folder, advice)) throw notInstalled(given);
  return readInstalled(folder);
}

export function notInstalled(given: string): SetupError {
  const suggestion = didYouMean(extensionNameOf(given), extensionNames());
  return new SetupError(`${given} is not installed in ${extensionsFolder()}.${suggestion}`);
}

/** Whether an extension of ours was uninstalled while it ran, and its files are still there. */
export function awaitsRemoval(folder: string): boolean {
  return readText(join(folder, LAUNCHER_FILE))?.startsWith(REMOVAL_HEADER) ?? false;
}

/** As `readInstalled`, but gives `undefined` for an install that has lost some of its files. */
export function readableInstalled(folder: string): InstalledExtension | undefined {
  try {
    return readInstalled(folder);
  } catch (error) {
    if (error instanceof SetupError) return undefined;
    throw error;
  }
}

/** The release that a launcher runs, by default the one in use. */
export function readInstalled(folder: string, launcher = join(folder, LAUNCHER_FILE)): InstalledExtension {
  if (awaitsRemoval(folder)) throw new SetupError(`${basename(folder)} was uninstalled.`);
  const release = releaseOf(launcher);
  const paths = pathsIn(readText(launcher) ?? "");
  const packageJson = paths && readPackageJson(join(folder, paths.folder));
  if (!release || !paths || !packageJson)
    throw new SetupError(`${folder} has lost some of its files. Install it again with \`golem install --force\`.`);
  const record = readReleaseRecord(join(folder, release));
  return {
    name: basename(folder),
    packageName: ownerOfState(packageJson),
    folder,
    release,
    version: packageJson.version,
    node: paths.node,
    packageFolder: join(folder, paths.folder),
    bin: join(folder, paths.bin),
    settings: record?.settings ?? settingsOf(readManifest(join(folder, paths.folder))),
    capabilities: record?.capabilities,
    tools: record?.tools,
    lacked: record?.lacked,
    hasWrapper: record !== undefined,
  };
}

/** A process that the launcher of an installed extension became. */
export interface Copy {
  pid: number;
  release: string;
  /** Only a copy with a wrapper exits by itself when it is replaced or removed. */
  hasWrapper: boolean;
}

/** The processes of an installed extension, without the programs that it has started. */
export function runningCopies(folder: string, processes = listProcesses() ?? []): Copy[] {
  const name = basename(folder);
  // An extension that sets `process.title` loses its command line.
  const recorded = readableRun(stateFolderOf(name))?.pid;
  const candidates = processes.filter(({ pid, command }) => pid === recorded || command.endsWith(` --name ${name}`));
  return releasesIn(folder).flatMap((release) => {
    const hasWrapper = readReleaseRecord(join(folder, release)) !== undefined;
    return candidates.flatMap((running) =>
      usesRelease(running, release) ? [{ pid: running.pid, release, hasWrapper }] : [],
    );
  });
}
