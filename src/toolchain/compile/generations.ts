import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { cacheFolders } from "../../core/environment/cache-folders.js";
import { isRunning } from "../../core/util/processes.js";
import { type Compiled, storeIn, writeFiles } from "../../start/modules/cache.js";
import type { LinkedCompilation } from "./compile-package.js";

export interface GenerationOptions {
  /** The folders that a process runs from, or may be started from again. */
  inUse: string[];
  /** Every file is written anew, for a process that would not follow a symbolic link to the file's first place. */
  isWhole: boolean;
}

/** The folder in which each compiled file of one version really is, by its name. */
type Homes = Map<string, string>;

/**
 * The compiled code of one `golem dev`. Node never loads a path twice, so a process that has loaded one version ahead of
 * time can use the next only if what changed has a new path, and what did not has its old one. So a new folder holds the
 * changed files and all that import them, with links to the rest.
 */
export class Generations {
  readonly #versions = new Map<string, Homes>();
  #session: string | undefined;
  #count = 0;
  #latest: Compiled | undefined;

  add(root: string, compilation: LinkedCompilation, { inUse, isWhole }: GenerationOptions): Compiled {
    const { files, record, links } = compilation;
    // `npm ci` deletes the cache.
    if (!this.#session || !existsSync(this.#session)) this.#open(root);
    const earlier = this.#latest && this.#versions.get(this.#latest.folder);
    const names = Object.keys(files);
    const canLink = earlier && !isWhole && process.platform !== "win32";
    const changed = names.filter((name) => !canLink || record.outputs[name] !== this.#latest?.record.outputs[name]);
    const fresh = withImporters(changed, compilation);

    const folder = join(this.#session as string, String(++this.#count));
    const homes: Homes = new Map(names.map((name) => [name, (!fresh.has(name) && earlier?.get(name)) || folder]));
    const imported = new Set([...links.values()].flatMap((targets) => [...targets]));
    const needed = new Set([
      ...Object.values(record.modules).map(({ file }) => file),
      ...[...fresh].flatMap((name) => [...(links.get(name) ?? [])]),
      ...names.filter((name) => !imported.has(name) && !name.endsWith(".map")),
    ]);
    writeFiles(folder, Object.fromEntries([...fresh].map((name) => [name, files[name] as string])));
    try {
      for (const name of needed) if (!fresh.has(name)) link(join(homes.get(name) as string, name), join(folder, name));
    } catch {
      // Some file systems have no symbolic links.
      rmSync(folder, { recursive: true });
      return this.add(root, compilation, { inUse, isWhole: true });
    }
    this.#versions.set(folder, homes);
    this.#latest = { folder, record };
    this.#removeAllBut([folder, ...inUse]);
    return this.#latest;
  }

  close(): void {
    if (this.#session) rmSync(this.#session, { recursive: true, force: true });
  }

  /** The folder is named for the process of `golem dev`, so that a later one can tell when it was left behind. */
  #open(root: string): void {
    this.#versions.clear();
    this.#session = storeIn(cacheFolders(root), (cache) => {
      for (const name of readdirSync(cache)) {
        const owner = Number(/^dev-(\d+)-/.exec(name)?.[1]);
        if (owner && !isRunning(owner)) rmSync(join(cache, name), { recursive: true, force: true });
      }
      return mkdtempSync(join(cache, `dev-${process.ppid}-`));
    });
  }

  #removeAllBut(kept: string[]): void {
    const dropped = [...this.#versions].filter(([folder]) => !kept.includes(folder));
    for (const [folder] of dropped) this.#versions.delete(folder);
    const left = [...this.#versions];
    const folders = new Set(left.flatMap(([folder, homes]) => [folder, ...new Set(homes.values())]));
    for (const [folder, homes] of dropped) {
      for (const [name, home] of homes)
        if (!left.some(([, others]) => others.get(name) === home)) rmSync(join(home, name), { force: true });
      for (const home of new Set([folder, ...homes.values()]))
        if (!folders.has(home)) rmSync(home, { recursive: true, force: true });
    }
  }
}

/** Node reads a source map when it loads the script, so the two move together. */
function withImporters(changed: string[], { files, links }: LinkedCompilation): Set<string> {
  const importers = new Map<string, string[]>();
  for (const [from, targets] of links)
    for (const target of targets) importers.get(target)?.push(from) ?? importers.set(target, [from]);
  const fresh = new Set(changed);
  for (const name of fresh) {
    const partner = name.endsWith(".map") ? name.slice(0, -".map".length) : `${name}.map`;
    for (const other of [partner, ...(importers.get(name) ?? [])]) if (Object.hasOwn(files, other)) fresh.add(other);
  }
  return fresh;
}

function link(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}
