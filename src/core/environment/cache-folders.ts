import { existsSync, lstatSync, mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "./settings.js";

/** Where a package's caches may be, best first. */
export function* cacheFolders(root: string, env: Environment = process.env): Generator<string> {
  const { XDG_CACHE_HOME, HOME, LOCALAPPDATA } = env;
  if (existsSync(join(root, "node_modules"))) yield join(root, "node_modules", ".cache", "golem");
  const userCache = XDG_CACHE_HOME || LOCALAPPDATA || (HOME && join(HOME, ".cache"));
  if (userCache) yield join(userCache, "golem-agent-sdk");
  // Anyone can write in the temporary folder, and what is cached gets run.
  const shared = join(tmpdir(), `golem-agent-sdk-${process.getuid?.() ?? "user"}`);
  if (isPrivateFolder(shared)) yield shared;
}

function isPrivateFolder(folder: string): boolean {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const stats = lstatSync(folder);
    return !process.getuid || (stats.isDirectory() && stats.uid === process.getuid() && (stats.mode & 0o077) === 0);
  } catch {
    return false;
  }
}
