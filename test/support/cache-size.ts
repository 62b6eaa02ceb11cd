import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

export const MB = 1_000_000;

/** A project's file of a megabyte, which is compiled into its code. */
export const data = (version) => ({ "data.json": { version, filler: "x".repeat(MB) } });

export function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}
