import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import semver from "semver";
import { type Manifest, readManifest } from "../../manifest/manifest.js";
import { readPackageJson } from "../../manifest/package-json.js";
import { SetupError } from "../../protocol/errors.js";
import { extensionNameProblem } from "../../protocol/names.js";
import { describeThrown } from "../../protocol/thrown.js";
import { inTemporaryFolder, pack } from "../npm.js";
import { packageNameProblem } from "../scaffold/scaffold.js";
import { installTarball, unpack } from "../tarball.js";
import { trial } from "../trial.js";
import { launcherScript, pyproject } from "./host-files.js";
import {
  extensionsFolder,
  INSTALL_FORMAT,
  isInstalled,
  LAUNCHER_FILE,
  MARKER_FILE,
  PYPROJECT_FILE,
  RELEASE_PREFIX,
  removeAbandonedScratch,
  scratchPrefix,
} from "./layout.js";

interface InstallOptions {
  force?: boolean;
  registry?: string;
  progress(step: string): void;
}

/** Assembles and tries the extension where the host does not look, and only then moves it into place. */
export function installExtension(
  spec: string,
  { force, registry, progress }: InstallOptions,
): Promise<{ manifest: Manifest; folder: string }> {
  const extensions = extensionsFolder();
  return inTemporaryFolder(async (work) => {
    progress(`Fetching ${spec}`);
    const { tarball, origin } = await fetchPackage(spec, work, registry);
    const manifest = manifestOf(spec, await unpack(tarball, work));
    const folder = join(extensions, manifest.name);
    if (isInstalled(folder) && !force)
      throw new SetupError(`${manifest.name} is already installed. Add --force to replace it.`);

    let staging: string | undefined;
    try {
      mkdirSync(extensions, { recursive: true });
      removeAbandonedScratch();
      staging = mkdtempSync(scratchPrefix());
      progress("Installing its dependencies");
      const staged = join(staging, manifest.name);
      const release = RELEASE_PREFIX + randomBytes(4).toString("hex");
      const installed = await installTarball({
        tarball,
        packageJson: manifest.packageJson,
        into: join(staged, release),
        origin,
        registry,
      });
      progress("Trying it");
      await trial(installed.folder, process.env, installed.bin);
      const paths = { folder: relative(staged, installed.folder), bin: relative(staged, installed.bin) };
      writeHostFiles(staged, manifest, launcherScript({ ...paths, name: manifest.name, node: process.execPath }));
      if (isInstalled(folder) && force) replaceRelease(staged, folder, release);
      else renameSync(staged, folder);
      return { manifest, folder };
    } catch (error) {
      throw new SetupError(`${manifest.name} was not installed, and nothing was changed: ${describeThrown(error)}`);
    } finally {
      if (staging) rmSync(staging, { recursive: true, force: true });
    }
  });
}

/** `origin` is the folder that the package's relative paths start from. */
async function fetchPackage(
  spec: string,
  work: string,
  registry?: string,
): Promise<{ tarball: string; origin: string }> {
  const path = resolve(spec.replace(/^file:/, ""));
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return { tarball: path, origin: dirname(path) };
  if (stats && existsSync(join(path, "package.json"))) {
    manifestOf(spec, path);
    return { tarball: await pack(".", work, { cwd: path, registry }), origin: path };
  }
  if (/^[./]/.test(spec)) throw new SetupError(`${path} is neither a tarball nor a folder with a package.json.`);
  return { tarball: await pack(spec, work, { cwd: process.cwd(), registry }), origin: process.cwd() };
}

function manifestOf(spec: string, folder: string): Manifest {
  const packageJson = readPackageJson(folder);
  if (!packageJson?.golem)
    throw new SetupError(`${spec} is not a Golem extension: its package.json has no "golem" section.`);
  const manifest = readManifest(folder);
  const problem = extensionNameProblem(manifest.name) ?? packageNameProblem(packageJson.name as string);
  if (problem) throw new SetupError(`${spec} cannot be installed: ${problem}`);
  if (!semver.valid(packageJson.version))
    throw new SetupError(`${spec} cannot be installed: its package.json needs a "version", such as "0.1.0".`);
  return manifest;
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
