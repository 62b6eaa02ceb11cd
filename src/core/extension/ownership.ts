import { readFileSync, writeFile } from "node:fs";
import { runningExtension } from "./extension.js";
import { log } from "./log.js";
import { acquireLock, addClaim, type Claim, claimsIn, tryLock } from "./process-lock.js";

/** Work on an extension's state that only one of its running copies may do. Each has a lock of its own. */
export type Job = "channel" | "hooks";

const WHAT_WAITS: Record<Job, string> = { channel: "its channel", hooks: "its exclusive start hooks" };
const COPIES_POLL_MS = 1000;

let isWatchingCopies = false;

/**
 * Makes this process the owner of a job, and gives the way to hand it on. It gives a promise only when it has to wait
 * for another copy, and `signal` ends that wait.
 */
export function own(job: Job, signal: AbortSignal): (() => void) | Promise<() => void> {
  watchCopies();
  let hasSaid = false;
  const onWait = ({ pid }: Claim): void => {
    const folder = runningExtension.state.pathIn("data", []);
    if (!hasSaid)
      log.warn(
        `process ${pid} is another copy of this extension, and works on ${folder}. ` +
          `This copy serves its tools, and will run ${WHAT_WAITS[job]} when that one has ended.`,
      );
    hasSaid = true;
  };
  return tryLock(lockOf(job)) ?? acquireLock(lockOf(job), { signal, onWait });
}

/** Leaves a note, such as an address, for the copies that wait for a job which this process owns. A full disk loses it. */
export function leaveNote(job: Job, note: string): void {
  for (const { pid, file } of claimsIn(lockOf(job)))
    if (pid === process.pid) writeFile(file, note, { flag: "r+" }, () => {});
}

/** The note of the other copy that owns a job, if there is one. */
export function noteOfOwner(job: Job): string | undefined {
  const owner = claimsIn(lockOf(job)).find(({ pid }) => pid !== process.pid);
  return (owner && readFileSync(owner.file, "utf8")) || undefined;
}

function lockOf(name: Job | "copies"): string {
  return runningExtension.state.pathIn("locks", [name]);
}

/** The host has one address for a name, which may be that of a copy that has just ended. */
function watchCopies(): void {
  if (isWatchingCopies) return;
  isWatchingCopies = true;
  const folder = lockOf("copies");
  process.once("exit", addClaim(folder));
  let known = claimsIn(folder).map(({ pid }) => pid);
  setInterval(() => {
    const running = claimsIn(folder).map(({ pid }) => pid);
    if (known.some((pid) => !running.includes(pid))) runningExtension.events.emit("copy-ended");
    known = running;
  }, COPIES_POLL_MS).unref();
}
