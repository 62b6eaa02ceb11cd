import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { writeFiles } from "../compile/cache.js";
import { compile } from "../compile/compile.js";
import { DIST, DIST_RECORD, readDistRecord } from "../compile/dist.js";
import { locateModule } from "../compile/locate.js";
import { entrypointsOf, type Manifest } from "../manifest/manifest.js";
import { SetupError } from "../protocol/errors.js";
import { describeThrown } from "../protocol/thrown.js";

const STAGING = ".golem-build-";

/** The entrypoints that are this package's own source, and not another package's. */
export async function ownEntries({ folder, ...section }: Manifest): Promise<string[]> {
  const located = await Promise.all(
    entrypointsOf(section).map(({ module }) => locateModule(folder, module, readDistRecord)),
  );
  return [...new Set(located.filter(({ root }) => root === folder).map(({ entry }) => entry))].sort();
}

/** Gives the names of the files written into `dist`; none for an extension with no code. */
export async function buildExtension(manifest: Manifest): Promise<string[]> {
  const { folder: root } = manifest;
  const entries = await ownEntries(manifest);
  if (entries.length === 0) return [];
  const { files, record } = await compile({ root, entries, target: "dist" });
  const all = { ...files, [DIST_RECORD]: `${JSON.stringify(record)}\n` };
  const dist = join(root, DIST);
  const outdated = Object.keys(readDistRecord(root)?.outputs ?? {}).filter((name) => !(name in all));
  try {
    replaceFiles(dist, all);
  } catch (error) {
    throw new SetupError(
      `cannot write ${dist}: ${describeThrown(error)}. Make room or make it writable; the earlier build is as it was.`,
    );
  }
  // Only what an earlier build wrote is removed: the rest of dist may be the author's.
  for (const name of outdated)
    if (resolve(dist, name).startsWith(join(dist, "/"))) rmSync(join(dist, name), { force: true });
  return Object.keys(all);
}

/** All is written before anything is replaced. The record goes last, and until then its hashes show the rest as stale. */
function replaceFiles(dist: string, files: Record<string, string>): void {
  mkdirSync(dist, { recursive: true });
  for (const name of readdirSync(dist))
    if (name.startsWith(STAGING)) rmSync(join(dist, name), { recursive: true, force: true });
  const staging = mkdtempSync(join(dist, STAGING));
  try {
    writeFiles(staging, files);
    for (const name of Object.keys(files)) {
      mkdirSync(dirname(join(dist, name)), { recursive: true });
      renameSync(join(staging, name), join(dist, name));
    }
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
