import { isAbsolute, join, resolve } from "node:path";
import { importCandidates, isFile, TYPESCRIPT } from "../../../core/environment/source-files.js";

/** What a compilation tells its loader. Paths start at the loader's folder, unless they are absolute. */
export interface ModuleTable {
  /** `facade` is the file to `import()`, where that is not the one to `require`. */
  modules: { source: string; file: string; facade?: string }[];
  /** Some of the code names modules at run time. */
  needsHooks: boolean;
}

/** Which compiled file stands for which source file. A published package may have only the compiled one. */
export class ModuleMap {
  readonly #bySource = new Map<string, { file: string; facade: string }>();
  readonly #sources = new Map<string, string>();

  constructor(folder: string, { modules }: ModuleTable) {
    for (const { source, file, facade = file } of modules) {
      const compiled = { file: resolve(folder, file), facade: resolve(folder, facade) };
      this.#bySource.set(resolve(folder, source), compiled);
      for (const path of Object.values(compiled)) this.#sources.set(path, resolve(folder, source));
    }
  }

  sourceOf(compiled: string): string | undefined {
    return this.#sources.get(compiled);
  }

  compiledOf(source: string): { file: string; facade: string } | undefined {
    return this.#bySource.get(source);
  }

  /** The file that a path means to the module `parent`, by TypeScript's rules if that is one of the author's. */
  find(path: string, parent: string): string | undefined {
    const source = this.sourceOf(parent);
    if (!isAbsolute(path) && !(isRelative(path) && (source || TYPESCRIPT.test(parent)))) return undefined;
    const importer = source ?? parent;
    const candidates = importCandidates(isAbsolute(path) ? path : join(importer, "..", path), importer);
    return candidates.find((file) => this.#bySource.has(file) || isFile(file));
  }

  /** Whether it is one of the paths that the compiler wrote, from one compiled file to another. */
  isLink(path: string, parent: string): boolean {
    return isRelative(path) && this.#sources.has(parent) && this.#sources.has(join(parent, "..", path));
  }
}

export function isRelative(specifier: string): boolean {
  return /^\.\.?(\/|$)/.test(specifier);
}
