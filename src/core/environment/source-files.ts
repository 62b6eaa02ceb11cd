import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";

export const SCRIPT = /\.[cm]?[jt]sx?$/;
export const TYPESCRIPT = /\.[cm]?tsx?$/;
export const DECLARATION = /\.d\.[cm]?ts$/;

const EXTENSIONS = [".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx"];
const NOT_SOURCE = /^(\.|node_modules$|dist$|__tests__$)|\.(test|spec|d)\.[cm]?[jt]sx?$/;

/** The files that a module name can mean, best first. */
export function candidateFiles(folder: string, module: string): string[] {
  const path = resolve(folder, module);
  return [
    path,
    path.replace(/\.([cm]?)js$/, ".$1ts"),
    ...EXTENSIONS.map((extension) => path + extension),
    ...EXTENSIONS.map((extension) => resolve(path, `index${extension}`)),
  ];
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

/** The files that an import of `path` can mean, best first. TypeScript means `./a.ts` by `./a.js`, even if both exist. */
export function importCandidates(path: string, importer: string): string[] {
  if (/[\\/]$/.test(path)) return candidateFiles(path, "index");
  const sources = [path.replace(/\.([cm]?)js$/, ".$1ts"), path.replace(/\.jsx?$/, ".tsx")];
  const plain = [...candidateFiles(path, "."), `${path}.json`, join(path, "index.json")];
  return TYPESCRIPT.test(importer) ? [...sources, ...plain] : [path, ...sources, ...plain];
}

/** The scripts and the subfolders that count when code names their folder. */
export function isSourceEntry(entry: { name: string; isDirectory(): boolean }): boolean {
  return !NOT_SOURCE.test(entry.name) && (entry.isDirectory() || SCRIPT.test(entry.name));
}
