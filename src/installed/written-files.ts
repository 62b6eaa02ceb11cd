import {
  constants,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { makePrivateFolder, readRecord } from "../core/extension/state-files.js";
import { KIB, UPGRADE_SPARE_BYTES } from "../core/protocol/limits.js";
import { hashOfFile } from "../core/util/hash.js";
import { RELEASE_RECORD } from "./layout.js";

// An extension or its MCP server may keep data beside its code. Such files are told from those that were installed by a
// list that each release has.

const FORMAT = 1;
const FILE_LIST = "golem-files.json";
/** What `golem install` puts in a release itself, and the cache of compiled code. */
const OURS = /^golem-[\w.-]+$|(^|\/)node_modules\/\.cache\/golem$/;
const CACHE = /(^|\/)node_modules\/\.cache\/golem(\/|$)/;
/** Code, which an upgrade replaces even if somebody has edited it, or put a link in the place of a package. */
const CODE =
  /\.([cm]?[jt]sx?|map|node|wasm|pyc?|so|sh)$|(^|\/)((\.?package(-lock)?|golem)\.json$|\.bin\/|node_modules\/(@[^/]+\/)?[^/]+$)/;
/** npm takes at least this long to start, and a copy of a folder does not. */
const NPM_START_MS = 100;
const AS_IT_IS = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true };

export function listInstalledFiles(release: string): void {
  const files = Object.fromEntries(pathsIn(release).map((path) => [path, fingerprintOf(join(release, path))]));
  writeFileSync(join(release, FILE_LIST), `${JSON.stringify({ format: FORMAT, files })}\n`, { flush: true });
}

/** The files that were added to a release or changed since it was installed. `next` is the release that replaces it. */
export function writtenIn(release: string, next?: string): string[] {
  const installed = readList(release);
  if (!installed) return writtenByTime(release, next);
  return pathsIn(release).filter(
    (path) => !installed.has(path) || (!CODE.test(path) && installed.get(path) !== fingerprintOf(join(release, path))),
  );
}

/** Deletes the files that a release has gained since it was listed. */
export function removeAdded(release: string): void {
  const installed = readList(release);
  for (const path of pathsIn(release))
    if (installed?.has(path) === false) rmSync(join(release, path), { recursive: true });
}

/** Copies what was written in a release to the same places in another folder, where it replaces all but code. */
export function copyWritten(release: string, target: string): void {
  const paths = writtenIn(release, target).filter((path) => !(CODE.test(path) && existsSync(join(target, path))));
  copyFiles(release, target, paths);
}

/**
 * Copies a replaced release without the files that were written in it. Those are out of date, and `current` has them as
 * they are now, so one that has been deleted since does not come back.
 */
export function copyInstalled(release: string, target: string, current: string): void {
  const installed = readList(release);
  const [written, carried] = installed ? [] : [new Set(writtenIn(release, current)), new Set(writtenIn(current))];
  function isInstalled(path: string): boolean {
    if (installed) return installed.has(path);
    if (CODE.test(path)) return !(written?.has(path) && carried?.has(path));
    // Times do not tell an added file from a changed one. One that `current` was installed with is no addition.
    return !carried?.has(path) && (!written?.has(path) || existsSync(join(current, path)));
  }
  const paths = pathsIn(release, /^golem-[\w.-]+$/).filter((path) => CACHE.test(path) || isInstalled(path));
  const kept = new Set(["", FILE_LIST, ...paths]);
  for (const path of kept) kept.add(dirname(path));
  const filter = (path: string): boolean => kept.has(relative(release, path));
  cpSync(release, target, { ...AS_IT_IS, mode: constants.COPYFILE_FICLONE, filter });
  if (!installed) listInstalledFiles(target);
}

/**
 * Copies files, links and empty folders, by default all that a folder has. Where they would fill the disk it only
 * tries to clone them, which takes no room, and throws if the file system cannot.
 */
export function copyFiles(source: string, target: string, paths = pathsIn(source, /$^/)): void {
  makePrivateFolder(target);
  const bytes = paths.reduce((sum, path) => sum + lstatSync(join(source, path)).size, 0);
  const { bavail, bsize } = statfsSync(target);
  const fits = bytes + Math.min(bytes, UPGRADE_SPARE_BYTES) <= bavail * bsize;
  const mode = fits ? constants.COPYFILE_FICLONE : constants.COPYFILE_FICLONE_FORCE;
  for (const path of paths) {
    if (lstatSync(join(source, path)).isSymbolicLink()) rmSync(join(target, path), { force: true });
    mkdirSync(dirname(join(target, path)), { recursive: true, mode: lstatSync(dirname(join(source, path))).mode });
    try {
      cpSync(join(source, path), join(target, path), { ...AS_IT_IS, mode });
    } catch (cause) {
      if (fits) throw cause;
      throw new Error(`the disk has no room for a copy of ${source}, which takes ${Math.ceil(bytes / KIB / KIB)} MiB`);
    }
  }
}

function readList(release: string): Map<string, string> | undefined {
  const list = readRecord<{ files: Record<string, string> }>(join(release, FILE_LIST), FORMAT);
  return list && new Map(Object.entries(list.files));
}

/**
 * Tells written files by their times, since release 0.1.0 made no list.
 * It installed a release's package.json first, and wrote its record last.
 */
function writtenByTime(release: string, next: string | undefined): string[] {
  const paths = pathsIn(release);
  const timeOf = (path: string): number => lstatSync(join(release, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const packages = paths.filter((path) => /^node_modules\/.*package(-lock)?\.json$/.test(path));
  const installedAt = packages.reduce((latest, path) => Math.max(latest, timeOf(path)), timeOf(RELEASE_RECORD));
  const hasItsTimes = packages.every((path) => timeOf(path) >= timeOf("package.json") + NPM_START_MS);
  // A file that was moved in keeps its old time, and only the time of its last change of any kind shows it.
  const changedAt = (path: string): number => lstatSync(join(release, path)).ctimeMs;
  const isUntouched = packages.every((path) => changedAt(path) <= installedAt);
  if (hasItsTimes) return paths.filter((path) => (isUntouched ? changedAt(path) : timeOf(path)) > installedAt);
  // The folder was copied without its times. What is no code, and is not in the next release, is then the best guess.
  const folders = packages.filter((path) => basename(path) === "package.json").map((path) => `${dirname(path)}/`);
  const isLeftOut = (path: string): boolean => {
    const owner = folders.findLast((folder) => path.startsWith(folder)) ?? "";
    return !next || (!existsSync(join(next, path)) && existsSync(join(next, owner)));
  };
  return paths.filter((path) => !CODE.test(path) && isLeftOut(path));
}

/** The files, links and empty folders under a folder, from that folder. */
function pathsIn(folder: string, skipped = OURS, within = ""): string[] {
  const entries = existsSync(join(folder, within)) ? readdirSync(join(folder, within), { withFileTypes: true }) : [];
  if (entries.length === 0) return within ? [within] : [];
  return entries.flatMap((entry) => {
    const path = join(within, entry.name);
    if (skipped.test(path)) return [];
    if (entry.isDirectory()) return pathsIn(folder, skipped, path);
    return entry.isFile() || entry.isSymbolicLink() ? [path] : [];
  });
}

function fingerprintOf(path: string): string {
  return lstatSync(path).isSymbolicLink() ? `link to ${readlinkSync(path)}` : (hashOfFile(path) ?? "folder");
}
