import { TOOL_TIMEOUT_MS } from "../../core/protocol/limits.js";
import type { Registration } from "../../core/protocol/wire.js";
import { Backoff } from "../../core/util/backoff.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import { type Deferred, deferred, seconds, settlesWithin } from "../../core/util/waiting.js";
import { type DebugPort, WAITING_FOR_DEBUGGER } from "./debug-port.js";
import { ExtensionProcess, type Launch } from "./extension-process.js";
import { WarmStarts } from "./warm-starts.js";

export interface Supervision {
  /** Asked at every start, so that changed settings apply. */
  launch(): Launch;
  /** With `"crashes"`, a start that fails brings back the last good version, and waits for `reload`. */
  restarts: "always" | "crashes";
  /** Keeps the channel from starting until `releaseChannel`, so that its first turn finds the other extensions. */
  defersChannel?: boolean;
  /** Spends memory to make reloads quick. */
  keepsWarm?: boolean;
  /** Where a debugger reaches the extension. */
  debugPort?: DebugPort;
  report(message: string): void;
  onFailedStart?(meanwhile: "serving" | "restoring" | "nothing"): void;
  /** No version serves until `ended`, because the old one has to stop before the next can start. */
  onGap?(registration: Registration, ended: Promise<void>): void;
  onRegistered?(registration: Registration, exited: Promise<string>): void;
}

type Outcome = "started" | "failed" | "superseded";

const CRASH_LOOP = 3;
/** A wait for the old version that is shorter than this is not worth a message. */
const BRIEF_MS = 1000;

/** Keeps one extension running, with the host's back-off, and swaps in new versions. */
export class Supervisor {
  current: ExtensionProcess | undefined;
  /** The process that is on its way to become `current`. */
  starting: ExtensionProcess | undefined;
  /** Whether the code on disk failed to start when it was last tried. */
  isBroken = false;
  /** Why the last start failed, or the last version crashed, until one from disk has started. */
  problem: string | undefined;
  readonly #supervision: Supervision;
  readonly #warm: WarmStarts | undefined;
  readonly #running = new Set<ExtensionProcess>();
  readonly #backoff = new Backoff();
  #restartTimer: NodeJS.Timeout | undefined;
  readonly #queue = new Queue();
  #waiting: Promise<boolean> | undefined;
  #lastGood: Launch | undefined;
  #gap: Deferred<void> | undefined;
  #stopped = false;
  readonly #channelReleased = deferred();

  constructor(supervision: Supervision) {
    this.#supervision = supervision;
    this.#warm = supervision.keepsWarm ? new WarmStarts(() => this.#lastGood?.snapshot) : undefined;
    if (!supervision.defersChannel) this.releaseChannel();
  }

  /** Also those that are starting, or finishing their calls. */
  get processes(): ExtensionProcess[] {
    return [...this.#running];
  }

  releaseChannel(): void {
    this.#channelReleased.resolve();
  }

  /** Starts the extension as it is on disk now, in place of any start that is pending. False when that fails. */
  reload(): Promise<boolean> {
    // Requests that come while one is waiting its turn share it.
    this.#waiting ??= this.#queue
      .run(() => {
        this.#waiting = undefined;
        return this.#replace();
      })
      .then((outcome) => (typeof outcome === "boolean" ? outcome : outcome.next));
    void this.starting?.abandon();
    return this.#waiting;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#restartTimer);
    this.#leadDebugger();
    const ended = Promise.all(
      [...this.#running].map((running) => (running === this.starting ? running.abandon() : running.stop())),
    );
    await Promise.all([ended, this.#warm?.close(ended)]);
  }

  /** The promise of the reload that takes over is wrapped, or the queue would wait for what comes after it. */
  async #replace(): Promise<boolean | { next: Promise<boolean> }> {
    clearTimeout(this.#restartTimer);
    const outcome = await this.#start(() => this.#supervision.launch());
    if (outcome === "superseded") return this.#waiting ? { next: this.#waiting } : false;
    this.isBroken = outcome === "failed";
    if (!this.isBroken) this.problem = undefined;
    if (this.isBroken && this.#supervision.restarts === "crashes") await this.#fallBack();
    if (this.current || !this.#waiting) {
      this.#gap?.resolve();
      this.#gap = undefined;
    }
    this.#warm?.prepareNext();
    return !this.isBroken;
  }

  async #fallBack(): Promise<void> {
    const lastGood = this.current ? undefined : this.#lastGood;
    this.#supervision.onFailedStart?.(this.current ? "serving" : lastGood ? "restoring" : "nothing");
    if (lastGood && (await this.#start(() => lastGood)) === "failed") this.#supervision.onFailedStart?.("nothing");
  }

  async #start(launchOf: () => Launch): Promise<Outcome> {
    if (this.#stopped) return "superseded";
    let launch: Launch;
    let next: ExtensionProcess;
    try {
      launch = launchOf();
      next = this.#spawn({ ...launch, beforeStartHooks: () => this.#makeWayFor(next) });
    } catch (error) {
      this.#supervision.report(describeThrown(error));
      return this.#failed("an error", describeThrown(error));
    }
    this.starting = next;
    const isRegistered = await next.reaches("registered");
    this.starting = undefined;
    if (!isRegistered) {
      if (this.#stopped || this.#waiting) return "superseded";
      // It ended while it waited, which says nothing about the new code.
      if (next.isStandingBy) return this.#start(launchOf);
      const ending = await next.exited;
      return this.#failed(ending, next.failure(ending));
    }
    this.#supervision.onRegistered?.(next.registration as Registration, next.exited);
    this.#lastGood = next.snapshot && { ...launch, snapshot: next.snapshot };
    this.#promote(next);
    return "started";
  }

  #failed(ending: string, problem: string): Outcome {
    this.problem = problem;
    if (this.#supervision.restarts === "always") this.#restartLater(ending, 0);
    return "failed";
  }

  #spawn(launch: Launch): ExtensionProcess {
    const { debugPort } = this.#supervision;
    const inspect = debugPort && { mode: debugPort.mode, onChange: () => this.#leadDebugger() };
    const running = this.#warm?.start({ ...launch, inspect }) ?? new ExtensionProcess({ ...launch, inspect });
    this.#running.add(running);
    void running.exited.then((ending) => {
      this.#running.delete(running);
      if (this.current !== running) return;
      this.current = undefined;
      this.problem = running.failure(ending);
      this.#restartLater(ending, Date.now() - running.startedAt);
    });
    return running;
  }

  /** Start hooks open what only one process can hold, so every older one has to end first. */
  async #makeWayFor(next: ExtensionProcess): Promise<void> {
    const old = this.current;
    if (old) {
      this.current = undefined;
      this.#gap = deferred();
      this.#supervision.onGap?.(old.registration as Registration, this.#gap.promise);
      old.tell({ type: "retire" });
      this.#leadDebugger();
    }
    const others = this.#othersThan(next);
    const ended = Promise.all(others.map(({ exited }) => exited));
    if (await settlesWithin(ended, BRIEF_MS)) return;
    this.#supervision.report(
      "the new version has start hooks, so it waits for the old one to finish its calls and stop.",
    );
    if (!(await settlesWithin(ended, TOOL_TIMEOUT_MS))) await Promise.all(others.map((other) => other.stop()));
  }

  /** The old process lives on until its calls have finished, however long they take. */
  #promote(next: ExtensionProcess): void {
    this.current?.tell({ type: "retire" });
    this.current = next;
    this.#leadDebugger();
    if (this.#supervision.debugPort && !next.debuggerUrl && !this.#stopped && !this.#waiting)
      this.#supervision.report("its copy of golem-agent-sdk is too old for a debugger. Upgrade it to use --inspect.");
    clearTimeout(this.#restartTimer);
    // A channel that ignores `stop` ends only with its process, which exits by itself once it is idle.
    const oldChannels = this.#othersThan(next)
      .filter(({ registration }) => registration?.channels)
      .map((other) => other.reaches("channel-stopped"));
    void Promise.all([this.#channelReleased.promise, ...oldChannels]).then(() => {
      if (this.current === next) next.tell({ type: "start-channel" });
    });
  }

  /** The debugger stays with the version that serves, unless the next one is waiting for it. */
  #leadDebugger(): void {
    const { debugPort, report } = this.#supervision;
    if (!debugPort) return;
    const { current, starting } = this;
    const waits = debugPort.mode === "break";
    const candidates = this.#stopped ? [] : waits ? [starting, current] : [current, starting];
    const target = candidates.find((candidate) => candidate?.debuggerUrl);
    const news = debugPort.leadTo(target?.debuggerUrl);
    if (news) report(news);
    if (news && waits && target === starting) report(WAITING_FOR_DEBUGGER);
  }

  #othersThan(one: ExtensionProcess): ExtensionProcess[] {
    return [...this.#running].filter((other) => other !== one);
  }

  #restartLater(ending: string, uptime: number): void {
    if (this.#stopped) return;
    // A save has brought on the next start already.
    if (this.starting || this.#waiting) {
      this.#supervision.report(`exited with ${ending}.`);
      return;
    }
    const delay = this.#backoff.delayAfter(uptime);
    const { failures } = this.#backoff;
    const loop =
      failures >= CRASH_LOOP ? `is in a crash loop (${failures} exits in a row; the cause is printed above): it ` : "";
    this.#supervision.report(`${loop}exited with ${ending}. Starting it again in ${seconds(delay)}.`);
    this.#restartTimer = setTimeout(() => void this.reload(), delay);
  }
}
