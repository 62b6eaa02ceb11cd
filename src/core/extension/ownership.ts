import type { EventEmitter } from "node:events";
import { readFileSync, writeFile } from "node:fs";
import type { Awaitable } from "../util/waiting.js";
import type { Events } from "./events.js";
import type { Logger } from "./log.js";
import type { Claim } from "./process-lock.js";
import { acquireLock, addClaim, claimsIn, tryLock } from "./process-lock.js";
import type { StateFolder } from "./state.js";

/** Work on an extension's state that only one of its running copies may do. Each has a lock of its own. */
type Job = "channel" | "hooks";

const WHAT_WAITS: Record<Job, string> = { channel: "its channel", hooks: "its exclusive start hooks" };
const COPIES_POLL_MS = 1000;

interface Parts {
  readonly state: StateFolder;
  readonly log: Logger;
  readonly events: EventEmitter<Events>;
}

/** Decides which of the processes that run an extension on one state folder does each job. */
export class Ownership {
  readonly #extension: Parts;
  #isWatchingCopies = false;

  constructor(extension: Parts) {
    this.#extension = extension;
  }

  /**
   * Makes this process the owner of a job, and gives the way to hand it on. It gives a promise only when it has to wait
   * for another copy, and `signal` ends that wait.
   */
  take(job: Job, signal: AbortSignal): Awaitable<() => void> {
    const { state, log } = this.#extension;
    this.#watchCopies();
    let hasSaid = false;
    const onWait = ({ pid }: Claim): void => {
      if (!hasSaid)
        log.warn(
          `process ${pid} is another copy of this extension, and works on ${state.pathIn("data", [])}. ` +
            `This copy serves its tools, and will run ${WHAT_WAITS[job]} when that one has ended.`,
        );
      hasSaid = true;
    };
    return tryLock(this.#lockOf(job)) ?? acquireLock(this.#lockOf(job), { signal, onWait });
  }

  /** Leaves a note, such as an address, for the copies that wait for a job which this process owns. A full disk loses it. */
  leaveNote(job: Job, note: string): void {
    for (const { pid, file } of claimsIn(this.#lockOf(job)))
      if (pid === process.pid) writeFile(file, note, { flag: "r+" }, () => {});
  }

  /** The note of the other copy that owns a job, if there is one. */
  noteOfOwner(job: Job): string | undefined {
    const owner = claimsIn(this.#lockOf(job)).find(({ pid }) => pid !== process.pid);
    return (owner && readFileSync(owner.file, "utf8")) || undefined;
  }

  #lockOf(name: Job | "copies"): string {
    return this.#extension.state.pathIn("locks", [name]);
  }

  /** The host has one address for a name, which may be that of a copy that has just ended. */
  #watchCopies(): void {
    if (this.#isWatchingCopies) return;
    this.#isWatchingCopies = true;
    const folder = this.#lockOf("copies");
    process.once("exit", addClaim(folder));
    let known = claimsIn(folder).map(({ pid }) => pid);
    setInterval(() => {
      const running = claimsIn(folder).map(({ pid }) => pid);
      if (known.some((pid) => !running.includes(pid))) this.#extension.events.emit("copy-ended");
      known = running;
    }, COPIES_POLL_MS).unref();
  }
}
