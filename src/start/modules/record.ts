import { join, relative, sep } from "node:path";
import type { SignatureTable } from "../../core/extension/signatures.js";
import { hashOfFile } from "../../core/util/hash.js";

/** The version of `dist/golem.json`. Every later release must keep reading each version that was released. */
export const FORMAT = 2;

/** What one compilation made, and from what. Source paths start at the package, and output paths at the record. */
export interface BuildRecord extends SignatureTable {
  format: number;
  /** The entrypoints' modules, by source path. Only format 1 has `commonjs`. */
  modules: Record<string, { file: string; commonjs?: boolean }>;
  /** The hash of each file that the result depends on; `null` for one that would matter if it appeared. */
  inputs: Record<string, string | null>;
  /** The hash of each file that was written. */
  outputs: Record<string, string>;
  /** For the log, at each start. */
  warnings?: string[];
}

export interface CompileRequest {
  root: string;
  /** Source paths. */
  entries: string[];
  /** The export that holds the tools, if one of the entries has it. */
  tools?: { entry: string; exportName: string };
  /**
   * A `dist` is type-checked, has declarations, and works wherever the package is installed. An `install` is a dist with
   * no check and no declarations, kept apart from whatever else the folder holds.
   */
  target: "cache" | "dist" | "install";
  /** Vite makes the JavaScript, so the record holds the sources with their edits, and no file is written. */
  isForVite?: boolean;
}

export interface Compilation {
  record: BuildRecord;
  files: Record<string, string>;
  /** Of the inputs that belong to dependencies, which are too many to hash at every start. */
  stamps: Record<string, string>;
  /** The packages that the code imports and the files that it names beside itself, which a published package must have. */
  needs: { packages: string[]; files: string[] };
  /** Why TypeScript could not write the declarations of a dist. */
  undeclared?: string;
}

/** No part of it is empty, `.` or `..`. */
const PLAIN_PATH = /^[^./\\][^/\\]*(?:[/\\][^./\\][^/\\]*)*$/;

export function portablePath(root: string, file: string): string {
  // `relative` resolves both paths, which is most of the work on an unchanged file in a reload.
  const inside = file.startsWith(root + sep) ? file.slice(root.length + 1) : "";
  return (PLAIN_PATH.test(inside) ? inside : relative(root, file)).replaceAll(sep, "/");
}

export function hasWholeCode(folder: string, { outputs }: BuildRecord): boolean {
  return Object.entries(outputs).every(
    ([file, hash]) => !/\.[cm]?js$/.test(file) || hashOfFile(join(folder, file)) === hash,
  );
}
