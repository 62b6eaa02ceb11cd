import { existsSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import semver from "semver";
import { findPackage, type PackageJson, readJsonFile, readPackageJson } from "../../core/environment/package-json.js";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject } from "../../core/protocol/json.js";
import { isInNodeModules } from "../../start/modules/fingerprint.js";
import { kindOf, productionDependencies, specForNpm, WORKSPACE_SPEC } from "./specs.js";
import type { Tarball } from "./tarball.js";

/** A package as a lock file lists it, or else its own package.json. */
export interface Entry extends PackageJson {
  resolved?: string;
  link?: boolean;
}

/** Packages by their folders. Those of a lock file need not be on the disk. */
export interface Tree {
  entryAt(folder: string): Entry | undefined;
  /** The package that an import of `name` gets in the folder `from`. */
  find(from: string, name: string): string | undefined;
}

/** The packages that an author worked with. */
export interface Tested extends Tree {
  project: string;
  /** The top of the project's workspace, or else the project. */
  root: string;
  /** A lock file that cannot be read here. What its package manager has installed takes its place. */
  foreignLock?: string;
}

const SHRINKWRAP = "npm-shrinkwrap.json";
const NPM_LOCKS = [SHRINKWRAP, "package-lock.json"];
const NPM_RECORD = join("node_modules", ".package-lock.json");
const OTHER_LOCKS = ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

export const INSTALLED: Tree = {
  entryAt: readPackageJson,
  find(from, name) {
    const found = findPackage(from, name);
    return found && realpathSync(found);
  },
};

export function testedFor({ project, unpacked }: Tarball): Tested | undefined {
  return project ? testedIn(project) : shrinkwrapIn(unpacked);
}

export function lockFilesOf({ root }: Tested): string[] {
  return [...NPM_LOCKS, ...OTHER_LOCKS].map((name) => join(root, name));
}

/** What npm's lock file lists for a project, or else what is installed in it. */
function testedIn(folder: string): Tested {
  const project = realpathSync(folder);
  for (let root = project; root !== dirname(root); root = dirname(root)) {
    const has = (name: string): boolean => existsSync(join(root, name));
    const [npmLock, otherLock] = [NPM_LOCKS.find(has), OTHER_LOCKS.find(has)];
    if (!npmLock && !otherLock) continue;
    if (root !== project && !has("pnpm-workspace.yaml") && !readPackageJson(root)?.workspaces) continue;
    // With two managers' locks, npm's record of its own install tells which is a leftover.
    const isNpms = npmLock && (!otherLock || !has("node_modules") || has(NPM_RECORD));
    const locked = isNpms ? lockedTree(join(root, npmLock)) : undefined;
    if (!locked) return { ...INSTALLED, project, root, foreignLock: otherLock ?? npmLock };
    if (locked.entryAt(project)) return { ...locked, project, root };
  }
  return { ...INSTALLED, project, root: project };
}

/** What a package's own npm-shrinkwrap.json lists. npm reads none in a tarball, and npm 12 none at all. */
function shrinkwrapIn(unpacked: string): Tested | undefined {
  const project = realpathSync(unpacked);
  const locked = existsSync(join(project, SHRINKWRAP)) ? lockedTree(join(project, SHRINKWRAP)) : undefined;
  return locked && { ...locked, project, root: project };
}

/** `undefined` for the format of npm 6, which has no `packages`. */
function lockedTree(file: string): Tree | undefined {
  const lock = readJsonFile(file);
  if (!isObject(lock)) throw new SetupError(`${file} is not valid JSON. Run \`npm install\` beside it to mend it.`);
  if (!isObject(lock.packages)) return undefined;
  const root = dirname(file);
  const entries = new Map(Object.entries(lock.packages as Record<string, Entry>));
  const entryAt = (folder: string): Entry | undefined => entries.get(relative(root, folder).replaceAll(sep, "/"));
  function find(from: string, name: string): string | undefined {
    const folder = join(from, "node_modules", name);
    const entry = entryAt(folder);
    if (entry) return entry.link ? resolve(root, entry.resolved ?? "") : folder;
    return from === dirname(from) ? undefined : find(dirname(from), name);
  }
  return { entryAt, find };
}

/** The tested package for a dependency of the project in `from`, unless its package.json now asks for another. */
export function stillWanted(tested: Tree, from: string, name: string, spec: string): string | undefined {
  const found = tested.find(from, name);
  const entry = found && tested.entryAt(found);
  if (!entry) return undefined;
  if (!semver.validRange(spec))
    return productionDependencies(tested.entryAt(from) ?? {})[name] === spec ? found : undefined;
  return spec === "*" || semver.satisfies(entry.version ?? "", spec) ? found : undefined;
}

/** A dependency's spec as npm can read it. A workspace's own package is its folder, even where a version names it. */
export function testedSpec(name: string, spec: string, from: string | undefined, tested: Tree | undefined): string {
  if (WORKSPACE_SPEC.test(spec)) return specForNpm(name, spec, from);
  const found = tested && from && kindOf(spec) === "registry" && stillWanted(tested, from, name, spec);
  return found && !isInNodeModules(found) ? `file:${found}` : spec;
}
