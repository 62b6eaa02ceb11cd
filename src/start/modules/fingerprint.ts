import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { isSourceEntry } from "../../core/environment/source-files.js";
import { hashOf, hashOfFile } from "../../core/util/hash.js";

/** Of the names of a folder's scripts and subfolders. `null` for a folder that is not there. */
export function hashOfListing(folder: string): string | null {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter(isSourceEntry);
    return hashOf(JSON.stringify(entries.map(({ name }) => name).sort()));
  } catch {
    return null;
  }
}

/** The hash that a record's input has now. A folder's path ends with a slash. */
export function hashOfInput(root: string, path: string): string | null {
  return (path.endsWith("/") ? hashOfListing : hashOfFile)(resolve(root, path));
}

export function isInNodeModules(path: string): boolean {
  return path.split(/[\\/]/).includes("node_modules");
}
