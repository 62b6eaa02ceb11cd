import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { shuttingDown } from "../core/call/failures.js";
import { givenStateRoot, projectStateRoot } from "../core/environment/state-root.js";
import { runningExtension } from "../core/extension/extension.js";
import { warnOfUnknownLevel } from "../core/extension/log.js";
import type { ToolError } from "../core/protocol/errors.js";
import { settlesWithin } from "../core/util/waiting.js";
import { withTracing } from "../features/tracing/load.js";
import { logCalls } from "./call-log.js";
import { hasNodeInspectFlag, takeInspectMode } from "./child-variables.js";
import { exit } from "./exit.js";
import { guardProcess } from "./guard.js";
import { HeartbeatThread } from "./heartbeat/thread.js";
import { HookRunner } from "./hook-runner.js";
import type { Launcher } from "./launcher.js";
import { type LoadedExtension, type LoadOptions, loadExtension } from "./load.js";
import type { Manifest } from "./manifest/manifest.js";
import type { PreparedModules } from "./modules/prepare.js";

/** Something that takes work in, such as the callback server or a channel. */
export interface Service {
  /** Takes no more, and resolves when what it took has ended. */
  drain(): Promise<unknown>;
  /** Whether any of what it took is still running. */
  readonly isBusy?: boolean;
  /** Ends what is left when the grace is over. */
  abort?(reason: ToolError): void;
  /** Answers what is left before it returns, because the process is ending. */
  abandon?(reason: ToolError): void;
}

export interface StartOptions extends LoadOptions {
  /**
   * Where state is kept, unless `GOLEM_STATE_DIR` is set. An extension that is given none is only being looked at: its
   * state is temporary, and its hooks are skipped.
   */
  stateRoot: string | undefined;
  /** Awaited when the code has loaded, before any hook runs. */
  onLoaded?(extension: LoadedExtension, hasStartHooks: boolean): Promise<unknown>;
}

/** For aborted calls to clean up and be answered. */
const CLEAN_UP_MS = 500;
/** Longer than it takes to stop an MCP server that resists. */
const CLOSE_SOURCES_MS = 2000;

const IDLE_POLL_MS = 10;

const nothing = async (): Promise<void> => {};

/** The one start and the one stop of the extension in this process, whichever command runs it. */
export class Lifecycle {
  readonly heartbeat: HeartbeatThread;
  readonly #grace: number;
  readonly #services: Service[] = [];
  readonly #hooks = new HookRunner();
  #extension: LoadedExtension | undefined;
  #stopped: Promise<void> | undefined;
  #exited: Promise<never> | undefined;

  /** `grace` is how many milliseconds running calls get at a stop. The process does not outlive its `launcher`. */
  constructor({ grace, launcher }: { grace: number; launcher: Launcher | undefined }) {
    this.#grace = grace;
    this.heartbeat = new HeartbeatThread(launcher);
    guardProcess({
      onCrash: () => this.exit(1),
      onSuddenEnd: (reason) => {
        for (const service of this.#services) service.abandon?.(reason);
      },
    });
  }

  get isStopping(): boolean {
    return this.#stopped !== undefined;
  }

  /** Once the process has been told to exit, a promise that never settles. */
  get exiting(): Promise<never> | undefined {
    return this.#exited;
  }

  /**
   * Loads the code and runs the start hooks. Call `stop` even if it throws. It never settles if the process is told to
   * exit meanwhile, so that the caller goes no further.
   */
  async start(manifest: Manifest, { stateRoot, onLoaded, ...options }: StartOptions): Promise<LoadedExtension> {
    const root = givenStateRoot() ?? stateRoot;
    const isInProject = root === projectStateRoot(manifest.folder);
    runningExtension.state.location = { root, name: manifest.name, isInProject };
    warnOfUnknownLevel();
    logCalls(runningExtension);
    const inspect = takeInspectMode();
    const onPrepared = async (modules: PreparedModules): Promise<void> => {
      options.onPrepared?.(modules);
      // No earlier, because a thread that is starting slows the reading of files.
      if (inspect) this.heartbeat.startWithoutWatchdog();
      else this.heartbeat.watchMainThread();
      // VS Code sets that variable where it attaches to every process by itself.
      if (inspect || hasNodeInspectFlag() || process.env.VSCODE_INSPECTOR_OPTIONS)
        await (await import("../toolchain/dev/debugging/debugging.js")).prepareForDebugger(inspect, modules);
    };
    try {
      this.#extension = await loadExtension(manifest, { ...options, onPrepared });
      await onLoaded?.(this.#extension, stateRoot !== undefined && this.#hooks.hasStartHooks);
      if (stateRoot !== undefined && !this.isStopping) await this.#hooks.start();
      // Loads it now, so that the first call does not wait.
      await withTracing(nothing, nothing);
      return this.#extension;
    } finally {
      await this.#exited;
    }
  }

  /** Makes a stop wait for the service. */
  add(service: Service): void {
    this.#services.push(service);
  }

  stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    return this.#stopped;
  }

  /** Stops, and ends the process. The first status given stands. */
  exit(status: number): Promise<never> {
    this.#exited ??= this.stop().then(() => exit(status));
    return this.#exited;
  }

  /**
   * Exits at the first moment that no call is running. The host starts another copy only after that, so this one takes
   * calls until then.
   */
  async retire(): Promise<never> {
    const isBusy = (): boolean => this.#services.some((service) => service.isBusy);
    do {
      while (isBusy()) await sleep(IDLE_POLL_MS);
      await runningExtension.calls.idle();
    } while (isBusy());
    return this.exit(0);
  }

  async #drain(): Promise<void> {
    await Promise.all(this.#services.map((service) => service.drain()));
    await runningExtension.calls.idle();
  }

  async #stop(): Promise<void> {
    const { calls } = runningExtension;
    const quiet = this.#drain();
    if (!(await settlesWithin(quiet, this.#grace))) {
      for (const service of this.#services) service.abort?.(shuttingDown());
      calls.cancelAll(shuttingDown());
      await settlesWithin(quiet, CLEAN_UP_MS);
    }
    // The answers to the last calls are still on their way to be written.
    await nextTurn();
    // An `enabled` or a `description` may read what a stop hook closes, and a stop hook may call an MCP server's tool.
    this.#extension?.catalog.stopPublishing();
    await this.#hooks.stop();
    await Promise.all([
      this.#extension && settlesWithin(this.#extension.catalog.close(), CLOSE_SOURCES_MS),
      withTracing(({ flush }) => flush(), nothing),
    ]);
  }
}
