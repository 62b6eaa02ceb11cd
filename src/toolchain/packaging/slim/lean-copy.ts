import { SDK_NAME } from "../../../core/environment/own-package.js";
import type { PackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { download, type NpmOptions } from "../npm.js";
import { localPathOf } from "../specs.js";
import { repack } from "../tarball.js";
import { loadedBySdk } from "./slim.js";

export interface Needs {
  /** Keys of `golemRuntime` in this package's package.json. */
  features: Set<string>;
  /** The packages that the code imports. It may use one of this package's dependencies without declaring it. */
  imports: string[];
}

/** Most of this package's files, none of which an installed extension loads. */
const FOR_AUTHORS = /^[^/]+\/(dist\/types|templates|docs)\//;

/**
 * The spec of a copy of this package that depends only on what a built extension may load. Most of an install's time
 * would otherwise go to fetching the compiler, only to delete it.
 */
export async function leanCopy(spec: string, needs: Needs, work: string, options: NpmOptions): Promise<string> {
  const path = localPathOf(spec);
  if (path && !isFile(path)) return spec;
  const whole = path ?? (await download(`${SDK_NAME}@${spec}`, work, options));
  function dropUnloaded(packageJson: PackageJson): void {
    const loadable = [...loadedBySdk(packageJson, needs.features), ...needs.imports];
    const dependencies = Object.entries(packageJson.dependencies ?? {}).filter(([name]) => loadable.includes(name));
    packageJson.dependencies = Object.fromEntries(dependencies);
  }
  return `file:${await repack(whole, work, dropUnloaded, FOR_AUTHORS)}`;
}
