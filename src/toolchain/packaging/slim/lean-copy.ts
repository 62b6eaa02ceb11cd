import { readdirSync } from "node:fs";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { readPackageJson, writePackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { newTarballPath } from "../local-packages.js";
import { download, type NpmOptions } from "../npm.js";
import { localPathOf } from "../specs.js";
import { packFiles, unpack } from "../tarball.js";
import { loadedBySdk } from "./slim.js";

export interface Needs {
  /** Keys of `golemRuntime` in this package's package.json. */
  features: Set<string>;
  /** The packages that the code imports. It may use one of this package's dependencies without declaring it. */
  imports: string[];
}

/** Most of its files are these. */
const ONLY_READ = /^[^/]+\/(dist\/types|templates|docs)\//;

/**
 * The spec of a copy of this package that depends only on what a built extension may load. Most of an install's time
 * would otherwise go to fetching the compiler, only to delete it.
 */
export async function leanCopy(spec: string, needs: Needs, work: string, options: NpmOptions): Promise<string> {
  const path = localPathOf(spec);
  if (path && !isFile(path)) return spec;
  const whole = path ?? (await download(`${SDK_NAME}@${spec}`, work, options));
  const { unpacked } = await unpack(whole, work, ONLY_READ);
  const packageJson = readPackageJson(unpacked) ?? {};
  // The first release does not say what it loads.
  if (!packageJson.golemRuntime) return spec;
  const loadable = [...loadedBySdk(packageJson, needs.features), ...needs.imports];
  const dependencies = Object.entries(packageJson.dependencies ?? {}).filter(([name]) => loadable.includes(name));
  writePackageJson(unpacked, { ...packageJson, dependencies: Object.fromEntries(dependencies) });
  const file = newTarballPath(work);
  await packFiles(unpacked, readdirSync(unpacked), file);
  return `file:${file}`;
}
