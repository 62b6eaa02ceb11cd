import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isRunning } from "../core/util/processes.js";
import { currentRelease, earlierRelease, previousRelease, RELEASE_PREFIX, SCRATCH } from "./layout.js";
import { listProcesses, usesRelease } from "./processes.js";

/** Deletes an extension's replaced releases, unless a process still uses them or an undoing or a rollback needs them. */
export async function clearLeftovers(folder: string): Promise<void> {
  try {
    const replaced = replacedIn(folder);
    const processes = replaced.length > 0 ? listProcesses() : undefined;
    if (!processes) return;
    for (const release of replaced) {
      if (processes.some((running) => usesRelease(running, release))) continue;
      await process.getBuiltinModule("node:fs/promises").rm(join(folder, release), { recursive: true, force: true });
    }
  } catch {
    // Leftover releases do no harm, and the next start or install tries again.
  }
}

export function releasesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith(RELEASE_PREFIX)) : [];
}

function replacedIn(folder: string): string[] {
  const releases = releasesIn(folder);
  // An install moves its release in before it points the launcher there, so the order of these three reads matters.
  const current = releases.length > 1 && !isAnotherInstalling(dirname(folder)) && currentRelease(folder);
  const needed = new Set(current ? [current] : releases);
  for (const release of needed) needed.add(previousRelease(join(folder, release)) ?? release);
  const earlier = [...needed].map((release) => earlierRelease(join(folder, release)));
  return releases.filter((release) => !needed.has(release) && !earlier.includes(release));
}

function isAnotherInstalling(extensions: string): boolean {
  const owners = readdirSync(extensions).flatMap((name) => SCRATCH.exec(name)?.[1] ?? []);
  return owners.map(Number).some((owner) => owner !== process.pid && isRunning(owner));
}
