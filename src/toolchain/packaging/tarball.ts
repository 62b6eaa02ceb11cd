import { existsSync, mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { create, extract, type ReadEntry } from "tar";
import { SDK_ROOT } from "../../core/environment/own-package.js";
import {
  findPackage,
  type PackageJson,
  readPackageJson,
  writePackageJson,
} from "../../core/environment/package-json.js";
import { errorCode, SetupError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Manifest } from "../../start/manifest/manifest.js";
import { DIST, isBuiltFrom, readDistRecord } from "../../start/modules/dist.js";
import { packFolder } from "./npm.js";

export interface Tarball {
  file: string;
  /** A folder that holds its files. */
  unpacked: string;
  /** The folder that it was packed from, whose lock file an install keeps to. */
  project?: string;
}

/** `skipped` matches the paths, from the top of the tarball, to leave out. */
export async function unpack(file: string, work: string, skipped?: RegExp): Promise<Tarball> {
  const unpacked = mkdtempSync(join(work, "files-"));
  // npm installs no links either.
  const filter = (path: string, entry: unknown): boolean =>
    /File$/.test((entry as ReadEntry).type) && !skipped?.test(path);
  try {
    await extract({ file, cwd: unpacked, strip: 1, strict: true, preserveOwner: false, filter });
  } catch (error) {
    const isDamaged = /^(TAR_BAD_ARCHIVE|TAR_ENTRY_INVALID|TAR_ABORT|Z_)/.test(errorCode(error) ?? "");
    const fix = isDamaged ? "It must be a whole tarball, as `npm pack` makes." : `Make room in ${work}, or set TMPDIR.`;
    throw new SetupError(`cannot unpack ${file}: ${describeThrown(error)}. ${fix}`);
  }
  return { file, unpacked };
}

/** Packs an author's project as `npm publish` would, running its scripts. */
export async function packProject({ folder, packageJson }: Manifest, work: string): Promise<Tarball> {
  const file = await packFolder(folder, work).catch((error: Error) => {
    const needed = Object.keys({ ...packageJson.dependencies, ...(packageJson.devDependencies as object) });
    const absent = needed.find((name) => !findPackage(folder, name));
    if (!absent) throw error;
    throw new SetupError(`${error.message}\n${absent} is not installed. Run \`npm install\` in ${folder} first.`);
  });
  const tarball = await unpack(file, work);
  const record = readDistRecord(tarball.unpacked);
  // Away from its source, nothing could tell that such a build is stale.
  if (record && !isBuiltFrom(folder, record)) {
    throw new SetupError(
      `${join(folder, DIST)} is older than its source, and would be packed. Run \`golem build\`, and add "prepack": "golem build" to the scripts in package.json.`,
    );
  }
  return { ...tarball, project: folder };
}

/** Packs the running copy of this package. `npm pack` would try to build it, which an installed copy cannot do. */
export async function packOwnPackage(file: string): Promise<void> {
  const shipped = ["package.json", "LICENSE", ...((readPackageJson(SDK_ROOT)?.files ?? []) as string[])];
  const present = shipped.filter((entry) => existsSync(join(SDK_ROOT, entry)));
  // In a checkout, someone may have installed a template's dependencies or given it real settings.
  const filter = (path: string): boolean => !/(^|\/)(node_modules|\.env)$/.test(path);
  await packFiles(SDK_ROOT, present, file, filter);
}

/** Gives a copy of a tarball in which `edit` has changed the package.json. `skipped` is as for `unpack`. */
export async function repack(
  tarball: string,
  work: string,
  edit: (packageJson: PackageJson) => void,
  skipped?: RegExp,
): Promise<string> {
  const { unpacked } = await unpack(tarball, work, skipped);
  const packageJson = readPackageJson(unpacked) ?? {};
  edit(packageJson);
  writePackageJson(unpacked, packageJson);
  const file = newTarballPath(work);
  await packFiles(unpacked, readdirSync(unpacked), file);
  return file;
}

export function newTarballPath(work: string): string {
  return join(mkdtempSync(join(work, "local-")), "package.tgz");
}

export function packFiles(
  cwd: string,
  entries: string[],
  file: string,
  filter?: (path: string) => boolean,
): Promise<void> {
  // To tar, a name that starts with "@" is another archive.
  const paths = entries.map((entry) => (entry.startsWith("@") ? `./${entry}` : entry));
  // Nobody downloads these tarballs, so speed matters more than size.
  return create({ file, cwd, gzip: { level: 1 }, portable: true, prefix: "package", filter }, paths);
}
