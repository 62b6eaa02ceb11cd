import { statSync } from "node:fs";
import { resolve } from "node:path";
import { type Reader, refuse, word } from "./shape.js";

export interface Entrypoint {
  module: string;
  exportName: string;
}

const EXTENSIONS = [".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx"];
const ENTRYPOINT = /^((?:[A-Za-z]:[\\/])?[^:]+)(?::([^:]+))?$/;

export const readEntrypoint: Reader<Entrypoint> = (value, place) => {
  const [, module, exportName = "default"] = ENTRYPOINT.exec(word(value, place)) ?? [];
  if (!module) refuse(place, '"module:export", such as "./src/index.ts:tools"', value);
  return { module: module.trim(), exportName: exportName.trim() };
};

export function formatEntrypoint({ module, exportName }: Entrypoint): string {
  return `${module}:${exportName}`;
}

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

export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}
