import Module, { createRequire, syncBuiltinESMExports } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { WorkerOptions } from "node:worker_threads";
import { IMPORT_HOOKS_FILE } from "./files.js";
import * as importHooks from "./import-hooks.js";
import { ModuleMap, type ModuleTable } from "./module-map.js";
import { hookRequire } from "./require-hooks.js";

// Compiled modules are plain files that Node loads by itself. Those that ask where they are, or name other modules at
// run time, also import this. The compiler copies it beside them, so a build needs nothing else to run.

/** The compiler writes it at the top of the copy. */
declare const MODULE_TABLE: ModuleTable;

const map = new ModuleMap(__dirname, MODULE_TABLE);

/** Points an ES module's own `import.meta` at its source, the first time that the module reads it. */
export function relocate(meta: ImportMeta): ImportMeta {
  const filename = map.sourceOf(meta.filename);
  if (!filename) return meta;
  const { resolve, url } = meta;
  const resolveSource = (specifier: string): string => sourceUrl(resolve(specifier));
  return Object.assign(meta, { url: sourceUrl(url), filename, dirname: dirname(filename), resolve: resolveSource });
}

/** The `import.meta` of a module that runs as CommonJS. */
export function metaOf(compiled: string): Pick<ImportMeta, "url" | "filename" | "dirname" | "resolve"> {
  const filename = map.sourceOf(compiled) ?? compiled;
  const resolve = (specifier: string): string => pathToFileURL(createRequire(compiled).resolve(specifier)).href;
  return { url: pathToFileURL(filename).href, filename, dirname: dirname(filename), resolve };
}

function sourceUrl(url: string): string {
  const source = url.startsWith("file:") ? map.sourceOf(fileURLToPath(url)) : undefined;
  return source ? pathToFileURL(source).href + new URL(url).search : url;
}

function hookImport(): void {
  const data = { folder: __dirname, table: MODULE_TABLE };
  const { registerHooks } = Module as { registerHooks?(hooks: object): void };
  if (registerHooks) {
    importHooks.initialize(data);
    registerHooks({ resolve: importHooks.resolve, load: importHooks.load });
  } else if (process.permission?.has("worker") !== false) {
    Module.register(pathToFileURL(join(__dirname, IMPORT_HOOKS_FILE)), { data });
  }
}

/** Hooks hold for one thread. A forked process gets `process.execArgv`, but a worker only what it is given. */
function passHooksOn(): void {
  const flag = `--import=${pathToFileURL(__filename).href}`;
  if (!process.execArgv.includes(flag)) process.execArgv.push(flag);
  const threads = process.getBuiltinModule("node:worker_threads");
  class Worker extends threads.Worker {
    constructor(file: string | URL, options: WorkerOptions = {}) {
      super(file, { ...options, execArgv: [...new Set([...(options.execArgv ?? []), flag])] });
    }
  }
  Object.assign(threads, { Worker });
  syncBuiltinESMExports();
}

if (MODULE_TABLE.needsHooks) {
  process.setSourceMapsEnabled(true);
  hookRequire(map);
  hookImport();
  passHooksOn();
}
