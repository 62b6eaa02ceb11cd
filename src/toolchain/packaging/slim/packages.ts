import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { findPackage, type PackageJson, readPackageJson } from "../../../core/environment/package-json.js";
import { productionDependencies } from "../specs.js";

/** The folders of the packages in a `node_modules` tree, each before those that are nested in it. */
export function packagesUnder(folder: string): string[] {
  const modules = join(folder, "node_modules");
  const packages = foldersIn(modules).flatMap((path) => (basename(path).startsWith("@") ? foldersIn(path) : [path]));
  return packages.flatMap((path) => [path, ...packagesUnder(path)]);
}

function foldersIn(parent: string): string[] {
  const entries = existsSync(parent) ? readdirSync(parent, { withFileTypes: true }) : [];
  return entries.flatMap((entry) => (entry.isDirectory() && entry.name[0] !== "." ? [join(parent, entry.name)] : []));
}

/** What npm installs for a package. It leaves an optional peer to whoever wants one, as Valibot does TypeScript. */
export function dependenciesOf(packageJson: PackageJson): string[] {
  const { dependencies, optionalDependencies, peerDependenciesMeta, bundleDependencies } = packageJson;
  const peers = (peerDependenciesMeta ?? {}) as Record<string, { optional?: boolean } | undefined>;
  const direct = { ...dependencies, ...(optionalDependencies as object) };
  const declared = Object.keys(productionDependencies(packageJson));
  const bundled = Array.isArray(bundleDependencies) ? bundleDependencies : [];
  return [...declared.filter((name) => name in direct || !peers[name]?.optional), ...bundled];
}

/** The packages under `root` that `first` leads to, at any remove, and itself. */
export function reachableFrom(
  first: string,
  root: string,
  needsOf: (packageJson: PackageJson, folder: string) => string[],
): Map<string, PackageJson> {
  const reached = new Map([[first, readPackageJson(first) ?? {}]]);
  for (const [folder, packageJson] of reached) {
    for (const name of needsOf(packageJson, folder)) {
      const found = findPackage(folder, name);
      if (found?.startsWith(join(root, "/")) && !reached.has(found)) reached.set(found, readPackageJson(found) ?? {});
    }
  }
  return reached;
}
