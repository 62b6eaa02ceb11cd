import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../core/util/replace-file.js";
import type { Api, Apis } from "../../features/openapi/config.js";
import { BUILT_FOLDER, builtFileOf, cacheFoldersOf, isBuilt, readDocument } from "../../features/openapi/store.js";
import type { Manifest } from "../../start/manifest/manifest.js";

/** Reads the documents of `golem.openapi` into dist, and gives the files. A start reads any other document anew. */
export async function buildApis({ folder, openapi = {} }: Manifest): Promise<string[]> {
  const files = await Promise.all(bySpec(openapi).map(([spec, apis]) => buildApi(folder, spec, apis)));
  const built = join(folder, BUILT_FOLDER);
  const earlier = existsSync(built) ? readdirSync(built).filter((name) => /^[\w-]{22}\.jsonl$/.test(name)) : [];
  const outdated = earlier.map((name) => join(built, name)).filter((file) => !files.includes(file));
  for (const path of [...outdated, ...cacheFoldersOf(folder)]) rmSync(path, { recursive: true, force: true });
  return files;
}

/** Reads only the documents that dist lacks, for a package that was published without a build. */
export async function buildMissingApis({ folder, openapi = {} }: Manifest): Promise<void> {
  for (const [spec, apis] of bySpec(openapi)) if (!isBuilt(folder, spec, apis)) await buildApi(folder, spec, apis);
}

function bySpec(apis: Apis): [spec: string, apis: Api[]][] {
  const all = Object.values(apis);
  return [...new Set(all.map(({ spec }) => spec))].map((spec) => [spec, all.filter((api) => api.spec === spec)]);
}

async function buildApi(folder: string, spec: string, apis: Api[]): Promise<string> {
  const file = builtFileOf(folder, spec);
  const bytes = await readDocument(folder, spec, apis);
  mkdirSync(join(folder, BUILT_FOLDER), { recursive: true });
  replaceFile(file, bytes);
  return file;
}
