import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../core/util/replace-file.js";
import { BUILT_FOLDER, builtFileOf, cacheFoldersOf, isBuilt, readDocument } from "../../features/openapi/store.js";
import type { Manifest } from "../../start/manifest/manifest.js";

/** Reads the documents of `golem.openapi` into dist, and gives the files. A start reads any other document anew. */
export async function buildApis({ folder, openapi = {} }: Manifest): Promise<string[]> {
  const files = await Promise.all([...specsOf(openapi)].map((spec) => buildApi(folder, spec)));
  const built = join(folder, BUILT_FOLDER);
  const earlier = existsSync(built) ? readdirSync(built).filter((name) => /^[\w-]{22}\.jsonl$/.test(name)) : [];
  const outdated = earlier.map((name) => join(built, name)).filter((file) => !files.includes(file));
  for (const path of [...outdated, ...cacheFoldersOf(folder)]) rmSync(path, { recursive: true, force: true });
  return files;
}

/** Reads only the documents that dist lacks, for a package that was published without a build. */
export async function buildMissingApis({ folder, openapi = {} }: Manifest): Promise<void> {
  for (const spec of specsOf(openapi)) if (!isBuilt(folder, spec)) await buildApi(folder, spec);
}

function specsOf(apis: NonNullable<Manifest["openapi"]>): Set<string> {
  return new Set(Object.values(apis).map(({ spec }) => spec));
}

async function buildApi(folder: string, spec: string): Promise<string> {
  const file = builtFileOf(folder, spec);
  const bytes = await readDocument(folder, spec);
  mkdirSync(join(folder, BUILT_FOLDER), { recursive: true });
  replaceFile(file, bytes);
  return file;
}
