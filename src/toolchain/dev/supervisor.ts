import { BLOCKING_MS } from "../../core/protocol/limits.js";
import type { Registration } from "../../core/protocol/wire.js";
import { Backoff } from "../../core/util/backoff.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import { type Deferred, deferred, seconds, settlesWithin } from "../../core/util/waiting.js";
import { type DebugPort, WAITING_FOR_DEBUGGER } from "./debugging/debug-port.js";
import type { Version } from "./protocol.js";
import type { SupervisedSetup } from "./supervised-process.js";
import { readVersion, SupervisedProcess } from "./supervised-process.js";
import { WarmStarts } from "./warm-starts.js";

interface SupervisorOptions {
  /** Asked at every start, so that changed settings apply. */
  setup(): SupervisedSetup;
  /** With `"crashes"`, a start that fails brings back the last good version, and waits for `reload`. */
  restarts: "always" | "crashes";
  /** Keeps the channel from starting until `allowChannel`, so that its first turn finds the other extensions. */
  defersChannel?: boolean;
  /** Spends memory to make reloads quick. */
  keepsWarm?: boolean;
  /** Where a debugger reaches the extension. */
  debugPort?: DebugPort;
  report(message: string): void;
  onFailedStart?(meanwhile: "serving" | "restoring" | "nothing"): void;
  /** No version serves until `ended`, because the old one has to stop before the next can start. */
  onGap?(registration: Registration, ended: Promise<void>): void;
  /** The version that served has ended by itself. */
  onCrash?(problem: string, lastOutput: string): void;
  onRegistered?(registration: Registration, exited: Promise<string>): void;
}

type StartResult = "started" | "failed" | "superseded";

const CRASH_LOOP = 3;
/** A wait for the old version that is shorter than this is not worth a message. */
const BRIEF_MS = 1000;

/** Keeps one extension running, with the host's back-off, and swaps in new versions. */
export class Supervisor {
  current: SupervisedProcess | undefined;
  /** The process that is on its way to become `current`. */
  starting: SupervisedProcess | undefined;
  /** Whether the code on disk failed to start when it was last tried. */
  isBroken = false;
  /** Why the last start failed, or the last version crashed, until one from disk has started. */
  problem: string | undefined;
  readonly #options: SupervisorOptions;
  readonly #warm: WarmStarts | undefined;
  readonly #running = new Set<SupervisedProcess>();
  readonly #backoff = new Backoff();
  #restartTimer: NodeJS.Timeout | undefined;
  readonly #queue = new Queue();
  #waiting: Promise<boolean> | undefined;
  #lastGood: { setup: SupervisedSetup; version: Version } | undefined;
  #gap: Deferred<void> | undefined;
  #stopped = false;
  readonly #channelAllowed = deferred();

  constructor(options: SupervisorOptions) {
    this.#options = options;
    this.#warm = options.keepsWarm ? new WarmStarts(() => this.#lastGood?.version) : undefined;
    if (!options.defersChannel) this.allowChannel();
  }

  /** Also those that are starting, or finishing their calls. */
  get processes(): SupervisedProcess[] {
    return [...this.#running];
  }

  allowChannel(): void {
    this.#channelAllowed.resolve();
  }

  /** Starts the extension as it is on disk now, in place of any start that is pending. False when that fails. */
  reload(): Promise<boolean> {
    // Requests that come while one is waiting its turn share it.
    this.#waiting ??= this.#queue
      .run(() => {
        this.#waiting = undefined;
        return this.#replace();
      })
      .then((result) => (typeof result === "boolean" ? result : result.next));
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
    const result = await this.#start();
    if (result === "superseded") return this.#waiting ? { next: this.#waiting } : false;
    this.isBroken = result === "failed";
    if (!this.isBroken) this.problem = undefined;
    if (this.isBroken && this.#options.restarts === "crashes") await this.#fallBack();
    if (this.current || !this.#waiting) {
      this.#gap?.resolve();
      this.#gap = undefined;
    }
    this.#warm?.prepareNext({ isBroken: this.isBroken });
    return !this.isBroken;
  }

  async #fallBack(): Promise<void> {
    const lastGood = this.current ? undefined : this.#lastGood;
    this.#options.onFailedStart?.(this.current ? "serving" : lastGood ? "restoring" : "nothing");
    if (lastGood && (await this.#start(lastGood)) === "failed") this.#options.onFailedStart?.("nothing");
  }

  /** Starts an earlier version, or else what is on disk. */
  async #start(earlier?: { setup: SupervisedSetup; version: Version }): Promise<StartResult> {
    if (this.#stopped) return "superseded";
    let setup: SupervisedSetup;
    let next: SupervisedProcess;
    try {
      setup = earlier?.setup ?? this.#options.setup();
      next = this.#spawn(
        { ...setup, onLoaded: (hasStartHooks) => this.#makeWayFor(next, hasStartHooks) },
        earlier?.version,
      );
    } catch (error) {
      this.#options.report(describeThrown(error));
      return this.#failed("an error", describeThrown(error));
    }
    this.starting = next;
    const isRegistered = await next.reaches("registered");
    this.starting = undefined;
    if (!isRegistered) {
      if (this.#stopped || this.#waiting) return "superseded";
      // A standby that ended while it waited says nothing about the new code.
      if (!next.hasBegun && this.#warm?.wasStandby(next)) return this.#start(earlier);
      const ending = await next.exited;
      return this.#failed(ending, next.failure(ending));
    }
    this.#options.onRegistered?.(next.registration as Registration, next.exited);
    this.#lastGood = { setup, version: next.version as Version };
    this.#promote(next);
    return "started";
  }

  #failed(ending: string, problem: string): StartResult {
    this.problem = problem;
    if (this.#options.restarts === "always") this.#restartLater(ending, 0);
    return "failed";
  }

  #spawn(given: SupervisedSetup, version: Version | undefined): SupervisedProcess {
    const { debugPort } = this.#options;
    const inspect = debugPort && { mode: debugPort.mode, onChange: () => this.#leadDebugger() };
    const setup = { ...given, inspect };
    const running =
      this.#warm?.start(setup, version) ?? new SupervisedProcess(setup).start(version ?? readVersion(setup));
    this.#running.add(running);
    void running.exited.then((ending) => {
      this.#running.delete(running);
      if (this.current !== running) return;
      this.current = undefined;
      this.problem = running.failure(ending);
      if (!this.#stopped) this.#options.onCrash?.(this.problem, running.lastOutput);
      this.#restartLater(ending, Date.now() - running.startedAt);
    });
    return running;
  }

  /**
   * Start hooks open what only one process can hold, and the host gives a tool to only one name. So with start hooks, or
   * under a new name, every older process has to end first.
   */
  async #makeWayFor(next: SupervisedProcess, hasStartHooks: boolean): Promise<void> {
    const others = this.#othersThan(next);
    const isRenamed = others.some(
      ({ registration }) => registration && registration.name !== next.version?.manifest.name,
    );
    if (!hasStartHooks && !isRenamed) return;
    const old = this.current;
    if (old) {
      this.current = undefined;
      this.#gap = deferred();
      if (!isRenamed) this.#options.onGap?.(old.registration as Registration, this.#gap.promise);
      this.#leadDebugger();
    }
    // Nothing serves until they have gone, and a task may last for an hour.
    for (const other of others) void other.remote.retire.asEvent({ finishesTasks: false });
    const ended = Promise.all(others.map(({ exited }) => exited));
    if (await settlesWithin(ended, BRIEF_MS)) return;
    const why = isRenamed ? "another name" : "start hooks";
    this.#options.report(`the new version has ${why}, so it waits for the old one to finish its calls and stop.`);
    if (!(await settlesWithin(ended, BLOCKING_MS))) await Promise.all(others.map((other) => other.stop()));
  }

  /** The old process lives on until its calls and tasks have finished, however long they take. */
  #promote(next: SupervisedProcess): void {
    void this.current?.remote.retire.asEvent({ finishesTasks: true });
    this.current = next;
    this.#leadDebugger();
    clearTimeout(this.#restartTimer);
    // A channel that ignores `stop` ends only with its process, which exits by itself once it is idle.
    const oldChannels = this.#othersThan(next)
      .filter(({ registration }) => registration?.channels)
      .map((other) => other.reaches("channel-stopped"));
    void Promise.all([this.#channelAllowed.promise, ...oldChannels]).then(() => {
      if (this.current === next) void next.remote.startChannel.asEvent();
    });
  }

  /** The debugger stays with the version that serves, unless the next one is waiting for it. */
  #leadDebugger(): void {
    const { debugPort, report } = this.#options;
    if (!debugPort) return;
    const { current, starting } = this;
    const waits = debugPort.mode === "break";
    const candidates = this.#stopped ? [] : waits ? [starting, current] : [current, starting];
    const target = candidates.find((candidate) => candidate?.debuggerUrl);
    const news = debugPort.leadTo(target?.debuggerUrl);
    if (news) report(news);
    if (news && waits && target === starting) report(WAITING_FOR_DEBUGGER);
  }

  #othersThan(one: SupervisedProcess): SupervisedProcess[] {
    return [...this.#running].filter((other) => other !== one);
  }

  #restartLater(ending: string, uptime: number): void {
    if (this.#stopped) return;
    // A save has brought on the next start already.
    if (this.starting || this.#waiting) {
      this.#options.report(`exited with ${ending}.`);
      return;
    }
    const delay = this.#backoff.delayAfter(uptime);
    const { failures } = this.#backoff;
    const loop =
      failures >= CRASH_LOOP ? `is in a crash loop (${failures} exits in a row; the cause is printed above): it ` : "";
    this.#options.report(`${loop}exited with ${ending}. Starting it again in ${seconds(delay)}.`);
    this.#restartTimer = setTimeout(() => void this.reload(), delay);
  }
}
