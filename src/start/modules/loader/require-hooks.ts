import Module from "node:module";
import { dirname } from "node:path";
import { isFile } from "../../../core/environment/source-files.js";
import type { ModuleMap } from "./module-map.js";
import { canCompile, compileOnDemand } from "./on-demand.js";

type Parent = { filename?: string | null } | null | undefined;

/** The parts of the CommonJS loader that loaders have always replaced. Node 20 has no public hooks for `require`. */
interface CommonJsLoader {
  _resolveFilename(request: string, parent: Parent, isMain?: boolean, options?: { paths?: string[] }): string;
  _load(request: string, parent: Parent, ...rest: unknown[]): unknown;
  _cache: Record<string, unknown>;
  _extensions: Record<string, (module: { _compile(code: string, file: string): void }, file: string) => void>;
}

/** Makes `require.resolve` and `require.cache` speak of source files, and `require` load their compiled ones. */
export function hookRequire(map: ModuleMap): void {
  const loader = Module as unknown as CommonJsLoader;
  const { _resolveFilename: resolveFilename, _load: load } = loader;
  const loaded = new Set<string>();
  const evicted = new Set<string>();

  loader._resolveFilename = (request, parent, isMain, options) => {
    const from = parent?.filename ?? "";
    const source = map.sourceOf(from);
    if (options?.paths || map.isLink(request, from)) return resolveFilename(request, parent, isMain, options);
    const fromSource = source && !request.startsWith(".") ? { paths: [dirname(source), dirname(from)] } : {};
    return map.find(request, from) ?? resolveFilename(request, parent, isMain, { ...options, ...fromSource });
  };

  loader._load = (request, parent, ...rest) => {
    const resolved = Module.isBuiltin(request) ? request : loader._resolveFilename(request, parent);
    const source = map.sourceOf(resolved) ?? resolved;
    const compiled = map.compiledOf(source)?.file;
    if (!compiled) return load(request, parent, ...rest);
    // Code that deletes a module from the cache asks for the file as it is now.
    if (loaded.has(source) && !(source in loader._cache)) {
      delete loader._cache[compiled];
      if (canCompile() && isFile(source)) evicted.add(source);
    }
    if (evicted.has(source)) return load(source, parent, ...rest);
    const exports = load(compiled, parent, ...rest);
    loader._cache[source] = loader._cache[compiled];
    loaded.add(source);
    return exports;
  };

  for (const extension of canCompile() ? [".ts", ".cts", ".mts", ".tsx"] : []) {
    loader._extensions[extension] ??= (module, file) => module._compile(compileOnDemand(file, "cjs"), file);
  }
}
