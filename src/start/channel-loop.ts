import { inspectThrown, log, reportFatal } from "../core/extension/log.js";
import { leaveNote, own } from "../core/extension/ownership.js";
import { SHUTDOWN_GRACE_MS } from "../core/protocol/limits.js";
import { describeThrown } from "../core/util/thrown.js";
import { settlesWithin } from "../core/util/waiting.js";
import { chatOf } from "../features/chat/types.js";
import { Client } from "../host/client/client.js";
import type { LoadedExtension } from "./load.js";
import type { Supervisor } from "./supervision.js";

/** Runs an extension's channel, if it has one, at most once, and never while another copy of the extension runs it. */
export class ChannelLoop {
  readonly #extension: LoadedExtension;
  readonly #callbackUrl: string;
  readonly #supervisor: Supervisor | undefined;
  readonly #onFailure: () => void;
  #stop: AbortController | undefined;
  #stopped: Promise<unknown> | undefined;
  #running: Promise<void> | undefined;

  constructor(
    extension: LoadedExtension,
    callbackUrl: string,
    supervisor: Supervisor | undefined,
    onFailure: () => void,
  ) {
    this.#extension = extension;
    this.#callbackUrl = callbackUrl;
    this.#supervisor = supervisor;
    this.#onFailure = onFailure;
  }

  start(): void {
    if (!this.#stopped) this.#running ??= this.#run();
  }

  /** Resolves when the channel has returned, or has had its time to. */
  drain(): Promise<unknown> {
    this.#stopped ??= settlesWithin(this.#abortAndWait(), SHUTDOWN_GRACE_MS);
    return this.#stopped;
  }

  async #abortAndWait(): Promise<void> {
    this.#stop?.abort();
    await this.#running;
    this.#supervisor?.tell({ type: "channel-stopped" });
  }

  async #run(): Promise<void> {
    const { channel } = this.#extension;
    if (!channel) return;
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    let release: (() => void) | undefined;
    try {
      release = await own("channel", signal);
      signal.throwIfAborted();
      if (chatOf(channel)) leaveNote("channel", this.#callbackUrl);
      const running = this.#extension.activities.runAs(`channel ${channel.id}`, () =>
        channel.run(Client.fromEnv(), signal),
      );
      this.#supervisor?.tell({ type: "channel-started" });
      await running;
      if (!this.#stopped) this.#supervisor?.tell({ type: "channel-ended" });
    } catch (error) {
      if (!this.#stopped || (error as Error | undefined)?.name !== "AbortError")
        log.error(`channel ${channel.id} failed: ${inspectThrown(error)}`);
      if (this.#stopped) return;
      reportFatal(`channel ${channel.id} failed: ${describeThrown(error)}`);
      this.#onFailure();
    } finally {
      // A `run` that has returned may have left listeners behind, which work on until the stop.
      if (signal.aborted) release?.();
      else if (release) signal.addEventListener("abort", release);
    }
  }
}
