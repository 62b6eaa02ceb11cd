import { rmSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "./state-files.js";

interface Bounds {
  bytes: number;
  /** What a file counts for at the least, which also bounds their number. */
  leastFileBytes: number;
  /** In milliseconds since a file was last changed. */
  age?: number;
  /** The folders with such a name count as one file each. Any other folder is left alone. */
  folders?: RegExp;
}

/** Deletes the files that were changed longest ago, and gives the size of the rest. */
export function trimFolder(folder: string, { bytes: limit, leastFileBytes, age = Infinity, folders }: Bounds): number {
  const files = entriesOf(folder).flatMap(({ name, path, stats }) => {
    if (!stats.isFile() && !folders?.test(name)) return [];
    const held = stats.isFile() ? [stats] : entriesOf(path).map((entry) => entry.stats);
    const size = held.reduce((sum, one) => sum + one.size, 0);
    return { path, usedAt: Math.max(0, ...held.map(({ mtimeMs }) => mtimeMs)), bytes: Math.max(size, leastFileBytes) };
  });
  let total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const { path, bytes, usedAt } of files.sort((a, b) => a.usedAt - b.usedAt)) {
    if (total <= limit && Date.now() - usedAt <= age) break;
    rmSync(path, { force: true, recursive: true });
    total -= bytes;
  }
  return total;
}

function entriesOf(folder: string): { name: string; path: string; stats: Stats }[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? [{ name, path, stats }] : [];
  });
}
