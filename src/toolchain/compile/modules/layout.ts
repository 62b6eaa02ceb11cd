import { realpathSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { findPackage, findUp, readPackageJson } from "../../../core/environment/package-json.js";
import { SCRIPT } from "../../../core/environment/source-files.js";
import { DIST } from "../../../start/modules/dist.js";
import { IMPORT_HOOKS_FILE, LOADER_FILE } from "../../../start/modules/loader/files.js";
import { type CompileRequest, portablePath } from "../../../start/modules/record.js";
import type { Asset, External, ModuleGraph, Script } from "./types.js";

/** npm would not pack a folder named `node_modules`, and `..` would lead out of the build. */
const RENAMED_FOLDERS: Record<string, string> = { node_modules: "_modules", "..": "_" };

/** Where each compiled file goes, and how it names the others. Names are paths from `dist` or the cache's folder. */
export class Layout {
  /** Names follow the sources' paths from here. */
  readonly base: string;
  /** The folder that holds all compiled files, if dist may hold what the author's own tools have written. */
  readonly prefix: string;
  /** The compiled files that each one names. */
  readonly links = new Map<string, Set<string>>();
  readonly #request: CompileRequest;
  readonly #esmExtension: string;
  readonly #taken: Set<string>;
  readonly #files = new Map<Script | Asset, string>();
  readonly #facades = new Map<Script, string>();

  constructor(request: CompileRequest, { entries, imported }: ModuleGraph) {
    const { root, target } = request;
    this.#request = request;
    this.base = commonFolder(entries.map(({ file }) => file));
    const readsDist = imported.some(({ file }) => file.startsWith(join(root, DIST, "/")));
    this.prefix = target === "install" || (target === "dist" && readsDist) ? "golem/" : "";
    this.#esmExtension = target !== "cache" && readPackageJson(root)?.type === "module" ? ".js" : ".mjs";
    this.#taken = new Set([LOADER_FILE, IMPORT_HOOKS_FILE].map((name) => this.prefix + name));
    // A package's `exports` names these files, so each entry is an ES module at the top, whatever its source is.
    for (const [index, entry] of entries.entries()) {
      const flat = portablePath(this.base, entry.file)
        .replace(SCRIPT, "")
        .replace(/[^\w.-]+/g, "-");
      (entry.format === "esm" ? this.#files : this.#facades).set(entry, this.#take(flat, this.#esmExtension, index));
    }
  }

  fileOf(module: Script | Asset): string {
    const extension = module.kind === "script" && module.format === "esm" ? this.#esmExtension : ".cjs";
    if (!this.#files.has(module)) this.#files.set(module, this.#take(this.#stemOf(module), extension));
    return this.#files.get(module) as string;
  }

  /** The ES module that stands for a CommonJS one. */
  facadeOf(script: Script): string {
    if (!this.#facades.has(script)) this.#facades.set(script, this.#take(this.#stemOf(script), this.#esmExtension));
    return this.#facades.get(script) as string;
  }

  get facades(): ReadonlyMap<Script, string> {
    return this.#facades;
  }

  /** The specifier by which one compiled file names another. */
  link(from: string, to: string): string {
    this.links.set(from, (this.links.get(from) ?? new Set<string>()).add(to));
    return asRelative(posix.relative(posix.dirname(`/${from}`), `/${to}`));
  }

  /** How a compiled file names one that is not compiled. The cache's folder is chosen later, and a dist may be moved. */
  pathFrom(from: string, file: string): string {
    const { root, target } = this.#request;
    return target === "cache" ? file : asRelative(portablePath(dirname(join(root, DIST, from)), file));
  }

  urlFrom(from: string, file: string): string {
    if (this.#request.target === "cache") return pathToFileURL(file).href;
    return this.pathFrom(from, file).replace(/[%?#\\]/g, encodeURIComponent);
  }

  /** How a dist names a package's file, so that it is found wherever the dist is installed. */
  packageSpecifier({ file, inPackage }: External, written: string, importer: string): string | undefined {
    const { root, target } = this.#request;
    if (target === "cache" || !inPackage) return undefined;
    // Such as `#name`, which means something only in the importer's own package.
    if (!inPackage.folder)
      return inPackage.name === SDK_NAME || findUp(importer, "package.json") === root ? written : undefined;
    const folder = realpathSync(inPackage.folder);
    const fromRoot = findPackage(root, inPackage.name);
    // The dependency of a workspace package may be out of this package's reach.
    if (!fromRoot || realpathSync(fromRoot) !== folder) return undefined;
    const isLookedUp = written === inPackage.name || readPackageJson(folder)?.exports;
    return isLookedUp ? written : `${inPackage.name}/${portablePath(folder, file)}`;
  }

  #stemOf({ file }: Script | Asset): string {
    const parts = portablePath(this.base, file).replace(SCRIPT, "").split("/");
    const safe = (part: string): string =>
      Object.hasOwn(RENAMED_FOLDERS, part) ? (RENAMED_FOLDERS[part] as string) : part.replace(/^\.|[^\w.@-]+/g, "-");
    return parts.map(safe).join("/");
  }

  /** Reserves a file name that no other has, even on a file system that ignores case. */
  #take(stem: string, extension: string, firstSuffix = 2): string {
    let name = this.prefix + stem + extension;
    for (let suffix = firstSuffix; this.#taken.has(name.toLowerCase()); suffix++) {
      name = `${this.prefix}${stem}-${suffix}${extension}`;
    }
    this.#taken.add(name.toLowerCase());
    return name;
  }
}

export function asRelative(path: string): string {
  return path.startsWith("../") ? path : `./${path}`;
}

function commonFolder(files: string[]): string {
  let folder = dirname(files[0] as string);
  while (dirname(folder) !== folder && !files.every((file) => file.startsWith(join(folder, "/"))))
    folder = dirname(folder);
  return folder;
}
