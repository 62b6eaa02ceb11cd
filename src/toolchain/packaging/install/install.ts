import { chmodSync, existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { findUp } from "../../../core/environment/package-json.js";
import type { Environment } from "../../../core/environment/settings.js";
import { isFile } from "../../../core/environment/source-files.js";
import { PRIVATE_FILE } from "../../../core/extension/state-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { withoutEmptyLists } from "../../../core/protocol/wire.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { PLATFORM, type ReleaseRecord } from "../../../installed/layout.js";
import { failedUpgradeFile, withInstallLock } from "../../../installed/upgrade.js";
import { listInstalledFiles, removeAdded } from "../../../installed/written-files.js";
import { isNamedAsSecret } from "../check/contents.js";
import { ownerOfState } from "../identity.js";
import { requireRulesFollowed } from "../permissions.js";
import { inTemporaryFolder } from "../scratch.js";
import { settingsOf } from "../settings.js";
import { installSlim } from "../slim/install-slim.js";
import { type Trial, trial } from "../trial.js";
import { type Configurable, type SettingState, settingStates, withSettings } from "./config.js";
import { fetchExtension, labelOf, type Source } from "./fetch.js";
import { fingerprintOf } from "./fingerprint.js";
import { stateFolderOf } from "./host-conf.js";
import { awaitsRemoval, readableInstalled, readInstalled, runningCopies } from "./installed.js";
import { bringBackWritten, keptReleaseOf, notePackageOfState, packageOfState } from "./kept-state.js";
import { diskAdvice, extensionsFolder, isInstalled } from "./layout.js";
import { type FetchedExtension, provenanceOf, saveProvenance, withoutCredentials } from "./provenance.js";
import { completeRelease, type Installation, replaceRelease, withNewRelease } from "./release.js";
import { removeStopped } from "./uninstall.js";

export interface InstallOptions {
  force?: boolean;
  registry?: string;
  /** False installs the extension without starting it. */
  trial?: boolean;
  /** Settings that came with the source. The trial gets them, and they are stored before the host can start it. */
  settings?: Map<string, string>;
  progress(step: string): void;
  /** Asks the person for the settings that `isWanted` picks. An earlier version still serves meanwhile. */
  ask(extension: Configurable, isWanted: (state: SettingState) => boolean): Promise<Map<string, string>>;
}

export function installExtension(source: Source, options: InstallOptions): Promise<Installation> {
  // Windows is refused before anything is fetched.
  extensionsFolder();
  const provenance = provenanceOf(source, options);
  return inTemporaryFolder(async (work) => {
    options.progress(withoutCredentials(`Fetching ${labelOf(source)}`, provenance));
    const fetched = await fetchExtension(source, work, options.registry).catch((error) => {
      throw new SetupError(withoutCredentials(describeThrown(error), provenance));
    });
    // npm has fetched it with the .npmrc of the nearest project.
    const configured = findUp(process.cwd(), "package.json") ?? process.cwd();
    return installFetched({ ...fetched, work, configured, provenance }, options);
  });
}

/** Assembles and tries the extension where the host does not look, and only then moves it into place. */
export function installFetched(fetched: FetchedExtension, options: InstallOptions): Promise<Installation> {
  const { manifest, provenance } = fetched;
  const { name } = manifest;
  const folder = join(extensionsFolder(), name);
  const packageName = ownerOfState(manifest.packageJson) as string;
  const wasInstalled = isReplacing(folder, packageName, options.force);
  const isImport = Boolean(manifest.packageJson.imported);
  const declared = { name, settings: settingsOf(manifest), hasWrapper: true };
  const settings = new Map(options.settings);
  async function ask(isWanted: (state: SettingState) => boolean): Promise<void> {
    const answers = await options.ask(declared, (state) => isWanted(state) && !settings.has(state.name));
    for (const [key, value] of answers) settings.set(key, value);
  }

  return withNewRelease(folder, async (release) => {
    // An import shows nothing without its keys, so it is tried with them. A new one is asked for its optional ones too.
    if (isImport) await ask(({ isMissing, source }) => (wasInstalled ? isMissing : !source));
    const stored = isImport ? settingStates(declared).flatMap(({ name, value }) => (value ? [[name, value]] : [])) : [];
    const environment = { ...process.env, ...Object.fromEntries([...stored, ...settings]) };
    const warnings = await assemble(release, fetched, environment, options.progress);
    const staged = readInstalled(dirname(release));
    requireRulesFollowed(staged);
    // Asked again, since another install may have finished meanwhile.
    const isUpgrade = isReplacing(folder, packageName, options.force);
    if (isUpgrade && !isImport) await ask(({ isMissing }) => isMissing);
    const replaced = isUpgrade ? { extension: readInstalled(folder), copies: runningCopies(folder) } : undefined;
    if (isUpgrade) {
      notePackageOfState(name, packageName);
      await withInstallLock(folder, () => withSettings(name, settings, () => replaceRelease(release, folder)));
    } else await installAnew(release, folder, packageName, settings);
    return { manifest, extension: readInstalled(folder), replaced, warnings };
  }).catch((error) => {
    const reason = withoutCredentials(describeThrown(error), provenance);
    throw new SetupError(`${name} was not installed, and nothing was changed: ${reason}${diskAdvice(reason)}`);
  });
}

/** Fills the folder of a release. Gives the warnings. */
async function assemble(
  release: string,
  fetched: FetchedExtension,
  environment: Environment,
  progress: InstallOptions["progress"],
): Promise<string[]> {
  const { tarball, origin, manifest, work, provenance } = fetched;
  progress("Installing its dependencies");
  const fingerprint = fingerprintOf(fetched);
  const place = { into: release, configured: origin ?? fetched.configured };
  const installed = await installSlim({ ...place, tarball, work, origin, registry: provenance.registry });
  listInstalledFiles(release);
  const record: ReleaseRecord = {
    version: manifest.packageJson.version,
    platform: PLATFORM,
    settings: settingsOf(manifest),
    needsServer:
      Boolean(manifest.packageJson.imported) &&
      Object.values(manifest.mcpServers ?? {}).some((server) => "command" in server),
  };
  let tried: Trial | undefined;
  if (provenance.trial) {
    progress("Trying it");
    tried = await trial(installed.folder, environment, installed.bin).catch((error) => {
      throw new SetupError([describeThrown(error), ...installed.warnings].join("\n"));
    });
    if (tried.uselessRules.length > 0) throw new SetupError(tried.uselessRules.join("\n"));
    // An empty database of the trial's must not be mixed with the files of the real one.
    removeAdded(release);
    record.capabilities = withoutEmptyLists(tried.registration);
    record.tools = tried.tools;
    record.lacked = [
      ...Object.keys(record.settings).filter((key) => !environment[key]),
      ...tried.serverFailures.keys(),
    ];
  }
  saveProvenance(release, { ...provenance, fingerprint });
  const paths = { folder: relative(release, installed.folder), bin: relative(release, installed.bin) };
  completeRelease(release, manifest, record, { ...paths, node: process.execPath });
  return [
    ...installed.warnings,
    ...protectSecrets(tarball.unpacked, installed.folder),
    ...(tried?.serverFailures.values() ?? []),
  ].map((text) => withoutCredentials(text, provenance));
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
        `Give one of them another name, or delete all of that first: golem uninstall ${name} --purge`,
    );
  }
  if (!isTaken) return false;
  if (!awaitsRemoval(folder) && !force)
    throw new SetupError(`${name} is already installed. Add --force to replace it, or run: golem upgrade ${name}`);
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

async function installAnew(
  release: string,
  folder: string,
  packageName: string,
  settings: Map<string, string>,
): Promise<void> {
  const name = basename(folder);
  if (existsSync(folder)) removeStopped(folder);
  bringBackWritten(name, release);
  const hadState = existsSync(stateFolderOf(name));
  try {
    notePackageOfState(name, packageName);
    rmSync(failedUpgradeFile(stateFolderOf(name)), { force: true });
    await withSettings(name, settings, () => renameSync(dirname(release), folder));
  } catch (error) {
    // Another install may have won the race, and the state is then its own.
    if (!hadState && !existsSync(folder)) rmSync(stateFolderOf(name), { recursive: true, force: true });
    throw error;
  }
  rmSync(keptReleaseOf(name), { recursive: true, force: true });
}
