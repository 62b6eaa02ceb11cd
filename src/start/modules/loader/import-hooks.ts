import { fileURLToPath, pathToFileURL } from "node:url";
import { isFile, TYPESCRIPT } from "../../../core/environment/source-files.js";
import { isRelative, ModuleMap, type ModuleTable } from "./module-map.js";
import { canCompile, compileOnDemand } from "./on-demand.js";

// Node's module hooks. Before Node 22.15 they run in a thread of their own, where `next` gives a promise.

type Attributes = Record<string, string | undefined>;
type Context = { parentURL?: string; conditions?: readonly string[]; importAttributes?: Attributes };
type Resolved = { url: string; format?: string | null; importAttributes?: Attributes; shortCircuit?: boolean };
type Loaded = { format: string; source: string; shortCircuit?: boolean };
type Next<Result> = (name: string, context: Context) => Result | Promise<Result>;

let map: ModuleMap;

export function initialize({ folder, table }: { folder: string; table: ModuleTable }): void {
  map = new ModuleMap(folder, table);
}

/** Resolves from where the importer's source is, and gives the compiled file of a source. */
export function resolve(specifier: string, context: Context, next: Next<Resolved>): Resolved | Promise<Resolved> {
  const parent = pathOf(context.parentURL) ?? "";
  if (isRequire(context) || map.isLink(specifier, parent)) return next(specifier, context);
  const [, path = "", suffix = ""] = /^([^?#]*)(.*)$/s.exec(specifier) ?? [];
  const source = map.sourceOf(parent);
  const isPath = isRelative(path) || path.startsWith("/");
  const file = map.find(isPath ? decodeURIComponent(path) : (pathOf(path) ?? ""), parent);
  const named = file && pathToFileURL(file).href + suffix;
  if (named && map.compiledOf(file)) return compiledFor({ url: named, shortCircuit: true }, context);
  const parentURL = source && !isPath ? pathToFileURL(source).href : context.parentURL;
  const resolved = next(named ?? specifier, { ...context, parentURL });
  return resolved instanceof Promise
    ? resolved.then((found) => compiledFor(found, context))
    : compiledFor(resolved, context);
}

export function load(url: string, context: Context, next: Next<Loaded>): Loaded | Promise<Loaded> {
  const file = pathOf(url) ?? "";
  if (isRequire(context) || !TYPESCRIPT.test(file) || !canCompile()) return next(url, context);
  const isCommonJs = file.endsWith(".cts");
  const source = compileOnDemand(file, isCommonJs ? "cjs" : "esm");
  return { format: isCommonJs ? "commonjs" : "module", source, shortCircuit: true };
}

function compiledFor(resolved: Resolved, { parentURL }: Context): Resolved {
  const file = pathOf(resolved.url);
  if (!file) return resolved;
  const { search, hash } = new URL(resolved.url);
  // A query asks for the file as it is now, which may not be what was compiled.
  const compiled = search && canCompile() && isFile(file) ? undefined : map.compiledOf(file);
  if (!compiled) return file.endsWith(".json") ? { ...resolved, importAttributes: { type: "json" } } : resolved;
  // With no parent it is a program's entry, which may ask whether `require.main === module`.
  const url = pathToFileURL(parentURL ? compiled.facade : compiled.file).href + search + hash;
  return { url, importAttributes: {}, shortCircuit: true };
}

function isRequire({ conditions = [] }: Context): boolean {
  return [...conditions].includes("require");
}

function pathOf(url: string | undefined): string | undefined {
  return url?.startsWith("file:") ? fileURLToPath(url) : undefined;
}
