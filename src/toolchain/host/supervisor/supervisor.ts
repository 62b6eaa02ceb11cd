import { SHUTDOWN_GRACE_MS } from "../../../runtime/protocol/limits.js";
import type { Registration } from "../../../runtime/protocol/wire.js";
import { Backoff } from "../../../runtime/util/backoff.js";
import { Queue } from "../../../runtime/util/queue.js";
import { describeThrown } from "../../../runtime/util/thrown.js";
import { seconds, settlesWithin } from "../../../runtime/util/waiting.js";
import { ExtensionProcess, type Launch } from "./extension-process.js";

export interface Supervision {
  /** Asked at every start, so that changed settings apply. */
  launch(): Launch;
  /** With `"crashes"`, a start that fails waits for `reload`. */
  restarts: "always" | "crashes";
  /** Keeps the channel from starting until `releaseChannel`, so that its first turn finds the other extensions. */
  defersChannel?: boolean;
  report(message: string): void;
  onExit?(registration: Registration): void;
}

const CRASH_LOOP = 3;

/** Keeps one extension running, with the host's back-off, and swaps in new versions without a gap. */
export class Supervisor {
  current: ExtensionProcess | undefined;
  /** What the last start that failed printed. Empty once one succeeds. */
  failure = "";
  readonly #supervision: Supervision;
  readonly #running = new Set<ExtensionProcess>();
  readonly #backoff = new Backoff();
  #restartTimer: NodeJS.Timeout | undefined;
  readonly #queue = new Queue();
  #waiting: Promise<boolean> | undefined;
  #stopped = false;
  #defersChannel: boolean;

  constructor(supervision: Supervision) {
    this.#supervision = supervision;
    this.#defersChannel = supervision.defersChannel ?? false;
  }

  releaseChannel(): void {
    this.#defersChannel = false;
    void this.#queue.run(() => this.current?.tell({ type: "start-channel" }));
  }

  /** Starts the extension as it is on disk now. False when that fails, and then whatever was serving goes on. */
  reload(): Promise<boolean> {
    // Requests that come while one is waiting its turn share it.
    this.#waiting ??= this.#queue.run(() => {
      this.#waiting = undefined;
      return this.#replace();
    });
    return this.#waiting;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#restartTimer);
    await Promise.all([...this.#running].map((running) => running.stop()));
  }

  async #replace(): Promise<boolean> {
    if (this.#stopped) return false;
    clearTimeout(this.#restartTimer);
    const next = this.#spawn();
    if (!next || !(await next.reaches("registered"))) {
      if (next) this.failure = next.lastOutput || `it ended with ${await next.exited}`;
      if (this.#supervision.restarts === "always") this.#restartLater((await next?.exited) ?? "an error", 0);
      return false;
    }
    const old = this.current;
    this.current = next;
    this.failure = "";
    clearTimeout(this.#restartTimer);
    void next.exited.then((ending) => {
      if (this.current !== next) return;
      this.current = undefined;
      this.#restartLater(ending, Date.now() - next.startedAt);
    });
    if (old) await retire(old);
    if (!this.#defersChannel) next.tell({ type: "start-channel" });
    return true;
  }

  #spawn(): ExtensionProcess | undefined {
    try {
      const running = new ExtensionProcess(this.#supervision.launch());
      this.#running.add(running);
      void running.exited.then(() => {
        this.#running.delete(running);
        if (running.registration) this.#supervision.onExit?.(running.registration);
      });
      return running;
    } catch (error) {
      this.failure = describeThrown(error);
      this.#supervision.report(this.failure);
      return undefined;
    }
  }

  #restartLater(ending: string, uptime: number): void {
    if (this.#stopped) return;
    const delay = this.#backoff.delayAfter(uptime);
    const { failures } = this.#backoff;
    const loop =
      failures >= CRASH_LOOP ? `is in a crash loop (${failures} exits in a row; the cause is printed above): it ` : "";
    this.#supervision.report(`${loop}exited with ${ending}. Starting it again in ${seconds(delay)}.`);
    this.#restartTimer = setTimeout(() => void this.reload(), delay);
  }
}

/** Returns once the old channel has stopped. The old process lives on until its calls have finished. */
async function retire(old: ExtensionProcess): Promise<void> {
  old.tell({ type: "retire" });
  // A channel that ignores `stop` ends only with its process, which exits by itself once it is idle.
  if (!(await settlesWithin(old.reaches("channel-stopped"), SHUTDOWN_GRACE_MS * 10))) await old.stop();
}
