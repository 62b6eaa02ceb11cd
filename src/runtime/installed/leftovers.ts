import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isRunning } from "../lifecycle/launcher.js";
import { currentRelease, RELEASE_PREFIX, REMOVED_PREFIX, SCRATCH } from "./layout.js";
import { listProcesses, usesRelease } from "./processes.js";

/** Deletes an extension's replaced releases, and the extensions that were uninstalled, unless a process still uses them. */
export async function clearLeftovers(folder: string): Promise<void> {
  try {
    const leftovers = [...replacedIn(folder), ...removedFrom(dirname(folder))];
    const processes = leftovers.length > 0 ? listProcesses() : undefined;
    if (!processes) return;
    for (const { path, releases } of leftovers) {
      if (releases.some((release) => processes.some((running) => usesRelease(running, release)))) continue;
      await process.getBuiltinModule("node:fs/promises").rm(path, { recursive: true, force: true });
    }
  } catch {
    // They do no harm, and the next start or install tries again.
  }
}

interface Leftover {
  path: string;
  releases: string[];
}

export function releasesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith(RELEASE_PREFIX)) : [];
}

function replacedIn(folder: string): Leftover[] {
  const releases = releasesIn(folder);
  // An install moves its release in before it points the launcher there, so the order of these three looks matters.
  const current = releases.length > 1 && !isAnotherInstalling(dirname(folder)) && currentRelease(folder);
  const replaced = current ? releases.filter((release) => release !== current) : [];
  return replaced.map((release) => ({ path: join(folder, release), releases: [release] }));
}

function removedFrom(extensions: string): Leftover[] {
  const paths = readdirSync(extensions).flatMap((name) =>
    name.startsWith(REMOVED_PREFIX) ? [join(extensions, name)] : [],
  );
  return paths.map((path) => ({ path, releases: releasesIn(path) }));
}

function isAnotherInstalling(extensions: string): boolean {
  const owners = readdirSync(extensions).flatMap((name) => SCRATCH.exec(name)?.[1] ?? []);
  return owners.map(Number).some((owner) => owner !== process.pid && isRunning(owner));
}
