import { readdirSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { findPackage, readPackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { hashOf, hashOfFile } from "../../../core/util/hash.js";
import { localPathOf, PRODUCTION_KINDS, productionDependencies } from "../specs.js";
import { lockFilesOf, testedFor } from "../tested.js";
import type { FetchedExtension } from "./provenance.js";

/**
 * A hash of what a source gave: its files, its lock file and the local packages that it depends on. It is the one test
 * of change for every kind of source, since a version need not change with the code.
 */
export function fingerprintOf({ tarball, origin }: FetchedExtension): string {
  const tested = testedFor(tarball);
  const locks = tested ? lockFilesOf(tested).map(hashOfFile) : [];
  return hashOf(JSON.stringify([contentOf(tarball.unpacked, origin, new Set()), locks]));
}

/** A local dependency counts by its content, and not by its path, which may be a temporary one. */
function contentOf(folder: string, origin: string | undefined, seen: Set<string>): unknown {
  const packageJson = readPackageJson(folder) ?? {};
  const dependencies = Object.entries(productionDependencies(packageJson)).map(([name, spec]) => {
    const local = localPathOf(spec);
    if (!local && !spec.startsWith("workspace:")) return [name, spec];
    // The copy of this package is compared by its version.
    if (name === SDK_NAME || !origin) return [name];
    const path = local ? resolve(origin, local) : findPackage(origin, name);
    if (!path || isFile(path) || !readPackageJson(path)) return [name, path && hashOfFile(path)];
    const real = realpathSync(path);
    return [name, seen.has(real) || contentOf(real, real, seen.add(real))];
  });
  const fields = Object.entries(packageJson).filter(([key]) => !PRODUCTION_KINDS.includes(key));
  // Only a local package has not been packed, and so still holds what npm leaves out.
  const files = filesIn(folder, folder === origin ? /^(\.|node_modules$)/ : /$^/).filter(
    (file) => file !== "package.json",
  );
  return [fields, dependencies, files.map((file) => [file, hashOfFile(join(folder, file))])];
}

function filesIn(folder: string, skipped: RegExp, within = ""): string[] {
  return readdirSync(join(folder, within), { withFileTypes: true })
    .filter(({ name }) => !skipped.test(name))
    .flatMap((entry) =>
      entry.isDirectory() ? filesIn(folder, skipped, join(within, entry.name)) : join(within, entry.name),
    )
    .sort();
}
