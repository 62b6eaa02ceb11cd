import { mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { log } from "../../api/log.js";
import { SetupError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Manifest } from "../../start/manifest/manifest.js";
import { writeFiles } from "../../start/modules/cache.js";
import { DIST, distFilesOf, isDistFresh, readDistRecord } from "../../start/modules/dist.js";
import { locateEntrypoints } from "../../start/modules/locate.js";
import { requestFor } from "../../start/modules/prepare.js";
import type { CompileRequest } from "../../start/modules/record.js";
import { compile } from "../compile/compile.js";
import { inScratchFolder } from "./scratch.js";

const UNDECLARED =
  "the build has no declarations, which only code that imports this package needs. To get them, give these a type:";

/** Gives the names of the files written into `dist`; none for an extension with no code. */
export async function buildExtension(manifest: Manifest, compileWith = compile): Promise<string[]> {
  const { folder: root } = manifest;
  const request = await ownRequest(manifest);
  if (request.entries.length === 0) return [];
  const compilation = await compileWith({ ...request, target: "dist" });
  if (compilation.undeclared) log.warn(`${UNDECLARED}\n${compilation.undeclared}`);
  const all = distFilesOf(compilation);
  const dist = join(root, DIST);
  const outdated = Object.keys(readDistRecord(root)?.outputs ?? {}).filter((name) => !(name in all));
  try {
    await inScratchFolder(dist, (staging) => replaceFiles(dist, staging, all));
  } catch (error) {
    throw new SetupError(`cannot write ${dist}: ${describeThrown(error)}. Make room there, or make it writable.`);
  }
  // Only what an earlier build wrote is removed: the rest of dist may be the author's.
  for (const name of outdated)
    if (resolve(dist, name).startsWith(join(dist, "/"))) rmSync(join(dist, name), { force: true });
  return Object.keys(all);
}

/** The request to compile the entrypoints that are this package's own source, and not another package's. */
export async function ownRequest(manifest: Manifest): Promise<CompileRequest> {
  return requestFor(manifest.folder, manifest, await locateEntrypoints(manifest, readDistRecord));
}

/** Whether every entrypoint has a build that is up to date, in whichever package it is. */
export async function isBuilt(manifest: Manifest): Promise<boolean> {
  const locations = await locateEntrypoints(manifest, readDistRecord);
  return [...locations.values()].every(({ root, entry }) => {
    const record = readDistRecord(root);
    return record !== undefined && isDistFresh(root, record, [entry]);
  });
}

/** All is written before anything is replaced. The record goes last, and until then its hashes show the rest as stale. */
function replaceFiles(dist: string, staging: string, files: Record<string, string>): void {
  writeFiles(staging, files);
  for (const name of Object.keys(files)) mkdirSync(dirname(join(dist, name)), { recursive: true });
  for (const name of Object.keys(files)) renameSync(join(staging, name), join(dist, name));
}
