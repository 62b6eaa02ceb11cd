import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { shuttingDown } from "../core/call/failures.js";
import type { Catalog } from "../core/catalog/catalog.js";
import type { Extension } from "../core/extension/extension.js";
import type { ToolError } from "../core/protocol/errors.js";
import { settlesWithin } from "../core/util/waiting.js";
import { withTracing } from "../features/tracing/load.js";
/** Something that takes work in, such as the callback server or a channel. */
export interface Service {
  /** Takes no more, and resolves when what it took has ended. */
  drain(): Promise<unknown>;
  /** Whether any of the work that the service took is still running. */
  readonly isBusy?: boolean;
  /** Ends what is left when the grace is over. */
  abort?(reason: ToolError): void;
  /** Answers what is left before it returns, because the process is ending. */
  abandon?(reason: ToolError): void;
}

/** For aborted calls to clean up and be answered. */
const CLEAN_UP_MS = 500;
/** Longer than it takes to stop an MCP server that resists. */
const CLOSE_SOURCES_MS = 2000;

const IDLE_POLL_MS = 10;

/** What an extension has running, and the one way to stop it. */
export class Lifecycle {
  readonly extension: Extension;
  readonly services: Service[] = [];
  /** Set once the tools have loaded. */
  catalog: Catalog | undefined;
  #stopped: Promise<void> | undefined;

  constructor(extension: Extension) {
    this.extension = extension;
  }

  get isStopping(): boolean {
    return this.#stopped !== undefined;
  }

  stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    return this.#stopped;
  }

  /** Stops at the first moment that no call is running, and takes calls until then. */
  async stopWhenIdle(): Promise<void> {
    const isBusy = (): boolean => this.services.some((service) => service.isBusy);
    do {
      while (isBusy()) await sleep(IDLE_POLL_MS);
      await this.extension.calls.idle();
    } while (isBusy());
    return this.stop();
  }

  async #stop(): Promise<void> {
    const { extension, services } = this;
    const { calls, hooks, limits } = extension;
    const quiet = Promise.all(services.map((service) => service.drain())).then(() => calls.idle());
    if (!(await settlesWithin(quiet, limits.shutdownGrace))) {
      for (const service of services) service.abort?.(shuttingDown());
      for (const call of calls.list()) call.cancel(shuttingDown());
      await settlesWithin(quiet, CLEAN_UP_MS);
    }
    // The answers to the last calls are still on their way to be written.
    await nextTurn();
    // An `enabled` or a `description` may read what a stop hook closes, and a stop hook may call an MCP server's tool.
    this.catalog?.stopPublishing();
    await hooks.stop();
    await Promise.all([
      this.catalog && settlesWithin(this.catalog.close(), CLOSE_SOURCES_MS),
      withTracing(
        extension,
        ({ flush }) => flush(extension),
        async () => {},
      ),
    ]);
  }
}
