import { setImmediate as nextTurn } from "node:timers/promises";
import { shuttingDown } from "../call/failures.js";
import { runningExtension } from "../extension/extension.js";
import type { Manifest } from "../manifest/manifest.js";
import type { ToolError } from "../protocol/errors.js";
import { settlesWithin } from "../util/waiting.js";
import { exit } from "./exit.js";
import { guardProcess } from "./guard.js";
import { type LoadedExtension, loadExtension } from "./load.js";

/** Something that takes work in, such as the callback server or a channel. */
export interface Service {
  /** Takes no more, and resolves when what it took has ended. */
  drain(): Promise<unknown>;
  /** Ends what is left when the grace is over. */
  abort?(reason: ToolError): void;
}

export interface StartOptions {
  /** Leaves the provider and the channel alone. */
  toolsOnly?: boolean;
}

/** For aborted calls to clean up and be answered. */
const CLEAN_UP_MS = 500;
/** Longer than it takes to stop an MCP server that resists. */
const CLOSE_SOURCES_MS = 2000;

/** The one start and the one stop of the extension in this process, whichever command runs it. */
export class Lifecycle {
  readonly #grace: number;
  readonly #services: Service[] = [];
  #extension: LoadedExtension | undefined;
  #stopped: Promise<void> | undefined;
  #exited: Promise<never> | undefined;

  /** `grace` is how many milliseconds running calls get at a stop. */
  constructor({ grace }: { grace: number }) {
    this.#grace = grace;
    guardProcess(() => this.exit(1));
  }

  get isStopping(): boolean {
    return this.#stopped !== undefined;
  }

  /** Once the process has been told to exit, a promise that never settles. */
  get exiting(): Promise<never> | undefined {
    return this.#exited;
  }

  /** Never settles if the process is told to exit meanwhile, so that the caller goes no further. */
  async start(manifest: Manifest, options: StartOptions = {}): Promise<LoadedExtension> {
    this.#extension = await loadExtension(manifest, options);
    await this.#exited;
    return this.#extension;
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

  async #stop(): Promise<void> {
    const { calls } = runningExtension;
    const quiet = Promise.all(this.#services.map((service) => service.drain())).then(() => calls.idle());
    if (!(await settlesWithin(quiet, this.#grace))) {
      for (const service of this.#services) service.abort?.(shuttingDown());
      calls.cancelAll(shuttingDown());
      await settlesWithin(quiet, CLEAN_UP_MS);
    }
    // The answers to the last calls are still on their way to be written.
    await nextTurn();
    if (this.#extension) await settlesWithin(this.#extension.catalog.close(), CLOSE_SOURCES_MS);
  }
}
