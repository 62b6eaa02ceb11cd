import { givenStateRoot } from "../../core/environment/state-root.js";
import type { Extension } from "../../core/extension/extension.js";
import { setMainExtension } from "../../core/extension/shared.js";
import { SetupError } from "../../core/protocol/errors.js";
import { allowForPauses } from "../../core/util/time-limit.js";
import type { CreateOptions } from "../../create-extension.js";
import { createExtension } from "../../create-extension.js";
import { hostAddressFromEnv } from "../../host/client/address.js";
import { logCalls } from "../call-log.js";
import { Lifecycle } from "../lifecycle.js";
import type { Manifest } from "../manifest/manifest.js";
import type { PreparedModules } from "../modules/prepare.js";
import type { Served } from "../serve.js";
import { serve } from "../serve.js";
import type { Started, StartOptions } from "../start.js";
import { start } from "../start.js";
import { exit, reportFatal } from "./exit.js";
import { guardProcess } from "./guard.js";
import { HeartbeatThread } from "./heartbeat-thread.js";
import { currentLauncher, hasNodeInspectFlag, STOP_SIGNALS, watchLauncher } from "./launcher.js";

/** The build gives this to the core. See code-cache.ts. */
declare const saveCodeCache: () => void;

const SETTLED_MS = 5000;
const NODE_STACK_FRAMES = 10;
/** One call's way through this package would use up Node's, and leave no room for the tool that made the call. */
const STACK_FRAMES = 50;

export interface ProcessOptions extends CreateOptions {
  /** The process outlives whatever started it, and the closing of its terminal. */
  detached?: boolean;
  /** Gives the status with which a signal ends the process. Default: 0. */
  onSignal?(signal: NodeJS.Signals): number;
  /** Lets a debugger in, just before the author's code runs. No hang is watched for then. */
  debug?(modules: PreparedModules): Promise<void>;
}

/** This process, given over to one extension: its signals, crashes, output and exit are that extension's. */
export class OwnProcess {
  readonly extension: Extension;
  readonly lifecycle: Lifecycle;
  readonly #manifest: Manifest;
  readonly #thread: HeartbeatThread;
  readonly #debug: ProcessOptions["debug"];
  #exited: Promise<never> | undefined;

  constructor(manifest: Manifest, { detached, onSignal, debug, ...options }: ProcessOptions) {
    const extension = createExtension(manifest, { ...options, stateRoot: givenStateRoot() ?? options.stateRoot });
    const launcher = detached ? undefined : currentLauncher();
    this.extension = extension;
    this.lifecycle = new Lifecycle(extension);
    this.#manifest = manifest;
    this.#thread = new HeartbeatThread(extension, launcher);
    this.#debug = debug;
    setMainExtension(extension);
    logCalls(extension);
    // By then V8 has compiled all that a start needs.
    extension.events.once("call-ended", saveCodeCache);
    setTimeout(saveCodeCache, SETTLED_MS).unref();
    guardProcess(extension, {
      onCrash: () => this.exit(1),
      onSuddenEnd: (reason) => {
        for (const service of this.lifecycle.services) service.abandon?.(reason);
      },
    });
    const stop = (signal: NodeJS.Signals): void => void this.exit(onSignal?.(signal) ?? 0);
    for (const signal of STOP_SIGNALS) process.on(signal, detached && signal === "SIGHUP" ? () => {} : stop);
    if (launcher) watchLauncher(launcher, () => stop("SIGTERM"));
  }

  /** If the process is told to exit meanwhile, this never settles, so that the caller goes no further. */
  async start(options: StartOptions = {}): Promise<Started> {
    try {
      return await start(this.lifecycle, this.#manifest, {
        ...options,
        beforeCode: (modules) => this.#prepareForCode(modules),
      });
    } finally {
      await this.#exited;
    }
  }

  /** Starts the extension, and serves it to its host. */
  async serve(options?: StartOptions): Promise<Served> {
    const onChannelFailure = (reason: string): void => {
      reportFatal(reason);
      void this.exit(1);
    };
    try {
      // A mistake in the host's address shows before any code runs.
      hostAddressFromEnv();
      const serving = { keeper: this.#thread, onChannelFailure, isTrial: options?.skipsHooks };
      return await serve(this.lifecycle, await this.start(options), serving);
    } catch (error) {
      if (error instanceof SetupError && error.files) this.extension.events.emit("files-read", error.files);
      await this.lifecycle.stop();
      throw error;
    }
  }

  /** Stops the extension. If the process has been told to exit, this never settles. */
  async stop(): Promise<void> {
    await this.lifecycle.stop();
    await this.#exited;
  }

  /** Stops the extension, and ends the process. The first status given stands. */
  exit(status: number): Promise<never> {
    this.#exited ??= this.lifecycle.stop().then(() => exit(status));
    return this.#exited;
  }

  async #prepareForCode(modules: PreparedModules): Promise<void> {
    // No earlier, because a thread that is starting slows the reading of files.
    if (this.#debug) this.#thread.startWithoutWatchdog();
    else this.#thread.watchMainThread();
    // VS Code sets that variable where it attaches to every process by itself.
    if (this.#debug || hasNodeInspectFlag() || process.env.VSCODE_INSPECTOR_OPTIONS) allowForPauses();
    await this.#debug?.(modules);
    process.setSourceMapsEnabled(true);
    if (Error.stackTraceLimit === NODE_STACK_FRAMES) Error.stackTraceLimit = STACK_FRAMES;
  }
}
