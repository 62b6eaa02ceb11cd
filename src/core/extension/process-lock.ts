import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hexHash } from "../util/hash.js";
import { isRunning } from "../util/processes.js";
import { makePrivateFolder, namesIn, PRIVATE_FILE } from "./state-files.js";

// A lock between processes is a folder. Whoever wants it leaves a claim there and then looks for others, so of two at
// most one sees none. A claim names its process, and is void as soon as that has ended. Locking libraries cannot tell a
// killed holder from a slow one, and so make the next process wait until the lock has gone stale.

const POLL_MS = process.platform === "linux" ? 50 : 250;

export interface Claim {
  pid: number;
  file: string;
}

let lastClaim = 0;

/** Waits for the lock, and gives the way to unlock it. `onWait` is called each time that another is seen to hold it. */
export async function acquireLock(
  folder: string,
  { signal, onWait }: { signal?: AbortSignal; onWait?(holder: Claim): void } = {},
): Promise<() => void> {
  for (;;) {
    signal?.throwIfAborted();
    const unlock = tryLock(folder);
    if (unlock) return unlock;
    const [holder] = claimsIn(folder);
    if (holder) onWait?.(holder);
    // Two that saw each other must not try again together.
    await sleep(POLL_MS * (0.5 + Math.random()), undefined, { signal });
  }
}

export async function withLock<Value>(folder: string, work: () => Value | Promise<Value>): Promise<Value> {
  const unlock = await acquireLock(folder);
  try {
    return await work();
  } finally {
    unlock();
  }
}

/** Gives the way to unlock, or `undefined` when another holds or wants it. */
export function tryLock(folder: string): (() => void) | undefined {
  makePrivateFolder(folder);
  if (claimsIn(folder).length > 0) return undefined;
  const withdraw = addClaim(folder);
  if (claimsIn(folder).length === 1) return withdraw;
  withdraw();
  return undefined;
}

/** Gives the way to withdraw it. */
export function addClaim(folder: string): () => void {
  makePrivateFolder(folder);
  const file = join(folder, `${process.pid}.${identityOf(process.pid, folder)}.${++lastClaim}`);
  writeFileSync(file, "", { mode: PRIVATE_FILE });
  return () => rmSync(file, { force: true });
}

/** The claims of running processes. It deletes the others. */
export function claimsIn(folder: string): Claim[] {
  return namesIn(folder).flatMap((name) => {
    const [, number, identity] = /^(\d+)\.(\w+)\.\d+$/.exec(name) ?? [];
    const claim = { pid: Number(number), file: join(folder, name) };
    if (!number) return [];
    if (isRunning(claim.pid) && identityOf(claim.pid, folder) === identity) return [claim];
    rmSync(claim.file, { force: true });
    return [];
  });
}

/** The identity differs for a later process that has the same number, and in a copy of the folder. */
export function identityOf(pid: number, folder: string): string {
  return hexHash(`${startOf(pid)} ${statSync(folder).ino}`, 12);
}

/** When a process started, in any form. It is empty for one that has ended, and where the system does not tell. */
function startOf(pid: number): string {
  try {
    if (process.platform !== "linux") {
      const { execFileSync } = process.getBuiltinModule("node:child_process");
      return execFileSync("/bin/ps", ["-o", "lstart=", "-p", String(pid)], { encoding: "utf8", env: { TZ: "UTC" } });
    }
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return state === "Z" ? "" : `${fields[18]} ${readFileSync("/proc/sys/kernel/random/boot_id", "utf8")}`;
  } catch {
    return "";
  }
}
