import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";

interface Bounds {
  bytes: number;
  /** What a file counts for at the least, which also bounds their number. */
  leastFileBytes: number;
  /** In milliseconds since a file was last changed. */
  age?: number;
}

/** Deletes the files that were changed longest ago, and gives the size of the rest. */
export function trimFolder(folder: string, { bytes: limit, leastFileBytes, age = Infinity }: Bounds): number {
  const names = statSync(folder, { throwIfNoEntry: false }) ? readdirSync(folder) : [];
  const files = names.flatMap((name) => {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? [{ path, usedAt: stats.mtimeMs, bytes: Math.max(stats.size, leastFileBytes) }] : [];
  });
  let total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const { path, bytes, usedAt } of files.sort((a, b) => a.usedAt - b.usedAt)) {
    if (total <= limit && Date.now() - usedAt <= age) break;
    rmSync(path, { force: true });
    total -= bytes;
  }
  return total;
}
