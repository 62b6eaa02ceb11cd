import { copyFileSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { readPackageJson } from "../../core/environment/package-json.js";
import { isFile } from "../../core/environment/source-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { packFolder } from "./npm.js";
import { localPathOf, PRODUCTION_KINDS, productionDependencies, WORKSPACE_SPEC } from "./specs.js";
import { newTarballPath, repack } from "./tarball.js";
import { type Tree, testedSpec } from "./tested.js";

/** Gives npm the folders and tarballs that a package depends on. */
export class LocalPackages {
  readonly #work: string;
  readonly #tested: Tree | undefined;
  /** By real path. A package that several others need has one spec, so that npm installs one copy. */
  readonly specs = new Map<string, string>();

  constructor(work: string, tested: Tree | undefined) {
    this.#tested = tested;
    this.#work = work;
  }

  async specFor(given: string, dependents: string[] = []): Promise<string> {
    const path = realpathSync(given);
    if (dependents.includes(path)) {
      throw new SetupError(
        `the workspace packages in ${dependents.slice(dependents.indexOf(path)).join(" and ")} depend on each other, which npm cannot install from copies. Break the cycle, or bundle them as devDependencies.`,
      );
    }
    const spec =
      this.specs.get(path) ??
      (this.#usesWorkspace(path) ? await this.#packWithNpmSpecs(path, dependents) : specOf(path, this.#work));
    this.specs.set(path, spec);
    return spec;
  }

  /** Packs a folder with its workspace specs translated, since npm would read the folder's package.json as it is. */
  async #packWithNpmSpecs(folder: string, dependents: string[]): Promise<string> {
    const specs: Record<string, string> = {};
    for (const [name, declared] of Object.entries(productionDependencies(readPackageJson(folder) ?? {}))) {
      const spec = testedSpec(name, declared, folder, this.#tested);
      const path = localPathOf(spec);
      specs[name] = path ? await this.specFor(resolve(folder, path), [...dependents, folder]) : spec;
    }
    return `file:${await withDependencies(await packFolder(folder, this.#work), specs, this.#work)}`;
  }

  /** Whether a package needs one of its workspace's, itself or in a local package that it leads to. */
  #usesWorkspace(path: string, seen = new Set<string>()): boolean {
    if (seen.has(path)) return false;
    return Object.entries(productionDependencies(readPackageJson(path) ?? {})).some(([name, spec]) => {
      const local = localPathOf(spec);
      if (local) return this.#usesWorkspace(resolve(path, local), seen.add(path));
      return WORKSPACE_SPEC.test(spec) || testedSpec(name, spec, path, this.#tested) !== spec;
    });
  }
}

/** npm would look for a relative path beside the tarball, and its `overrides` do not reach a folder's. */
export function withDependencies(tarball: string, specs: Record<string, string>, work: string): Promise<string> {
  return repack(tarball, work, (packageJson) => {
    for (const kind of PRODUCTION_KINDS) {
      const declared = (packageJson[kind] ?? {}) as Record<string, string>;
      for (const [name, spec] of Object.entries(specs)) if (Object.hasOwn(declared, name)) declared[name] = spec;
    }
  });
}

/** npm knows a tarball by the end of its name, and takes some characters of a path for parts of a URL. */
export function specOf(path: string, work: string): string {
  if (!isFile(path)) return `file:${path}`;
  const copy = newTarballPath(work);
  copyFileSync(path, copy);
  return `file:${copy}`;
}
