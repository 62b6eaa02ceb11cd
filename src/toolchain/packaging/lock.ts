import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import semver from "semver";
import { type PackageJson, readPackageJson } from "../../core/environment/package-json.js";
import { isFile } from "../../core/environment/source-files.js";
import { isInNodeModules } from "../../start/modules/fingerprint.js";
import { dependenciesOf } from "./slim/packages.js";
import { kindOf, localPathOf, PRODUCTION_KINDS, productionDependencies } from "./specs.js";
import { type Entry, INSTALLED, stillWanted, type Tested } from "./tested.js";

/** What npm takes from a lock file in place of a package's own package.json, besides its dependencies. */
const FIELDS = "version resolved integrity bin engines os cpu libc bundleDependencies peerDependenciesMeta".split(" ");
const CHANGES_SHOWN = 5;

/** A package, and where it lies in the new tree. */
interface Placed {
  /** Its folder in the tested tree. */
  at: string;
  entry: Entry;
  /** For a local package, the folder or tarball that it is installed from. */
  source?: string;
  location: string;
  parent?: Placed;
  children: Map<string, Placed>;
}

/**
 * A lock file for a new tree that holds the tested dependencies of a package. The tested tree may be a workspace's or
 * pnpm's, so each is placed anew. npm keeps what a lock file lists, and resolves only what is missing or does not fit.
 */
export function lockFileOf(tested: Tested, packageJson: PackageJson): object {
  const top: Placed = {
    at: tested.project,
    entry: packageJson,
    source: tested.project,
    location: "",
    children: new Map(),
  };
  const packages: Record<string, Entry> = {};
  const queue = [top];
  for (const dependent of queue) {
    const entry = lockEntryOf(dependent.entry);
    const declared = productionDependencies(dependent.entry);
    for (const name of unbundled(dependent.entry)) {
      const spec = declared[name] ?? "";
      const found = dependencyOf(tested, dependent, name, spec);
      if (!found) continue;
      const exact = exactSpec(name, spec, found.entry);
      // Exact specs keep what an override chose, though the declared range does not allow it.
      for (const kind of PRODUCTION_KINDS.filter((other) => Object.hasOwn(entry[other] ?? {}, name)))
        entry[kind] = { ...(entry[kind] as object), [name]: exact };
      const around = outwardsFrom(dependent);
      const seen = around.find(({ children }) => children.has(name))?.children.get(name);
      // A circle through two versions of a package would nest without end.
      if (seen?.at === found.at || around.some(({ at }) => at === found.at)) continue;
      const parent = seen || hasOtherPeers(tested, found, top) ? dependent : top;
      const location = `${parent.location && `${parent.location}/`}node_modules/${name}`;
      const placed = { ...found, location, parent, children: new Map() };
      parent.children.set(name, placed);
      queue.push(placed);
    }
    packages[dependent.location] = entry;
  }
  return { lockfileVersion: 3, requires: true, packages: { ...packages, "": {} } };
}

type Found = Pick<Placed, "at" | "entry" | "source">;

function dependencyOf(tested: Tested, dependent: Found, name: string, spec: string): Found | undefined {
  const at = dependent.source ? stillWanted(tested, dependent.at, name, spec) : tested.find(dependent.at, name);
  const entry = at && tested.entryAt(at);
  if (!entry) return undefined;
  const path = localPathOf(spec);
  const locked = localPathOf(entry.resolved ?? "");
  if (isInNodeModules(at) && !path && !locked) return { at, entry };
  const named = locked ? resolve(tested.root, locked) : resolve(dependent.source ?? dependent.at, path ?? "");
  const source = isInNodeModules(at) ? named : at;
  // A local package is installed as it is now, whatever it was when it was locked.
  const now = existsSync(source) && !isFile(source) ? readPackageJson(source) : entry;
  return { at, source, entry: { ...now, resolved: `file:${source}`, integrity: undefined } };
}

/** A spec that this very package fits, and no other version. */
export function exactSpec(name: string, declared: string, { name: realName = name, version, resolved }: Entry): string {
  // A package that is repacked still fits its version, and so is not installed twice.
  if (realName === name && semver.satisfies(version ?? "", declared)) return `${version}`;
  if (kindOf(declared) === "remote") return declared;
  if (resolved && (localPathOf(resolved) || kindOf(resolved) === "git")) return resolved;
  if (kindOf(declared) === "git") return declared;
  return realName === name ? `${version}` : `npm:${realName}@${version}`;
}

function lockEntryOf(entry: Entry): Entry {
  const scripts = Object.keys(entry.scripts ?? {});
  const hasInstallScript = entry.hasInstallScript ?? scripts.some((name) => /^(pre|post)?install$/.test(name));
  const fields = ["name", ...FIELDS, ...PRODUCTION_KINDS].map((field) => [field, entry[field]]);
  return { ...Object.fromEntries(fields), hasInstallScript };
}

function unbundled(entry: Entry): string[] {
  const bundled = entry.bundleDependencies ?? entry.bundledDependencies;
  if (bundled === true) return [];
  return dependenciesOf(entry).filter((name) => !(Array.isArray(bundled) && bundled.includes(name)));
}

function outwardsFrom(placed: Placed): Placed[] {
  return [placed, ...(placed.parent ? outwardsFrom(placed.parent) : [])];
}

/** npm does not let a package hold its own peer, so one whose peer differs from the top's must stay by its dependent. */
function hasOtherPeers(tested: Tested, { at, entry }: Found, top: Placed): boolean {
  return Object.keys(entry.peerDependencies ?? {}).some(
    (peer) => top.children.has(peer) && top.children.get(peer)?.at !== tested.find(at, peer),
  );
}

/** A warning of the packages that the extension in `folder` got, and that are not those that were tested. */
export function untestedWarnings(tested: Tested, folder: string): string[] {
  const changes = new Set<string>();
  const pairs = new Map([[realpathSync(folder), tested.project]]);
  for (const [installed, at] of pairs) {
    for (const name of unbundled(readPackageJson(installed) ?? {})) {
      const [got, had] = [INSTALLED.find(installed, name), tested.find(at, name)];
      const [now, then] = [got && readPackageJson(got)?.version, had && tested.entryAt(had)?.version];
      const isLocked = tested.entryAt !== INSTALLED.entryAt || tested.foreignLock;
      if (got && had && now === then) pairs.set(got, pairs.get(got) ?? had);
      else if (now && then) changes.add(`${name} ${now} in place of ${then}`);
      else if (now && at === tested.project && isLocked) changes.add(`${name} ${now}`);
    }
  }
  if (changes.size === 0) return [];
  const list = [...changes].slice(0, CHANGES_SHOWN).join(", ") + (changes.size > CHANGES_SHOWN ? " and more" : "");
  const cause = tested.foreignLock
    ? `${tested.foreignLock} counts only through what is installed from it`
    : "the project's lock file or node_modules is out of date";
  return [
    `it got versions that were not tested, since ${cause}: ${list}. Install the project's dependencies, test it, and install its folder again.`,
  ];
}
