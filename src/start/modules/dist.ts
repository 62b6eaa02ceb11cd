import { join, resolve } from "node:path";
import { upgradeAdvice } from "../../core/environment/origin.js";
import { readJsonFile } from "../../core/environment/package-json.js";
import { isFile } from "../../core/environment/source-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject } from "../../core/protocol/json.js";
import { hashOfInput, isInNodeModules } from "./fingerprint.js";
import { type BuildRecord, type Compilation, FORMAT, hasWholeCode } from "./record.js";

export const DIST = "dist";
const DIST_RECORD = "golem.json";

/** Format 1 is a bundle, whose record lacks only what format 2 may leave out. */
const READABLE_FORMATS: unknown[] = [1, FORMAT];

/** `undefined` when the package has no readable build. */
export function readDistRecord(root: string): BuildRecord | undefined {
  const file = join(root, DIST, DIST_RECORD);
  const record = isFile(file) ? readJsonFile(file) : undefined;
  if (!isObject(record) || record.format === undefined) return undefined;
  if (!READABLE_FORMATS.includes(record.format)) {
    throw new SetupError(
      `${file} has format ${JSON.stringify(record.format)}, and this release reads only formats up to ${FORMAT}. ` +
        upgradeAdvice(),
    );
  }
  const isWhole = ["modules", "inputs", "outputs", "signatures", "errors"].every((key) => isObject(record[key]));
  return isWhole ? (record as unknown as BuildRecord) : undefined;
}

/** By their names in dist, with the record last. */
export function distFilesOf({ files, record }: Compilation): Record<string, string> {
  return { ...files, [DIST_RECORD]: `${JSON.stringify(record)}\n` };
}

export function isDistFresh(root: string, record: BuildRecord, entries: string[]): boolean {
  if (!entries.every((entry) => Object.hasOwn(record.modules, entry))) return false;
  // A published package may leave out any of its sources, and has other surroundings than those it was built in.
  const isPublished = isInNodeModules(root) || !entries.some((entry) => isFile(resolve(root, entry)));
  const unchanged = Object.entries(record.inputs).every(([path, hash]) => {
    if (isPublished && (isSurrounding(path) || path.endsWith("/"))) return true;
    const now = hashOfInput(root, path);
    return now === hash || (now === null && (isPublished || isInNodeModules(path)));
  });
  return unchanged && hasWholeCode(join(root, DIST), record);
}

/** Whether the author's own files are still those that the record was made from. */
export function isBuiltFrom(root: string, { inputs }: BuildRecord): boolean {
  return Object.entries(inputs).every(([path, hash]) => isSurrounding(path) || hashOfInput(root, path) === hash);
}

function isSurrounding(path: string): boolean {
  return path === "package.json" || /^(\.\.|node_modules)\//.test(path);
}
