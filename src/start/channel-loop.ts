import { originActivity, runAs } from "../core/extension/activity.js";
import { inspectThrown } from "../core/extension/log.js";
import { describeThrown } from "../core/util/thrown.js";
import { settlesWithin } from "../core/util/waiting.js";
import { chatOf } from "../features/chat/types.js";
import type { Service } from "./lifecycle.js";
import type { Started } from "./start.js";

/** Runs an extension's channel, if it has one, at most once, and never while another copy of the extension runs it. */
export class ChannelLoop implements Service {
  readonly #started: Started;
  readonly #callbackUrl: string;
  readonly #onFailure: (reason: string) => void;
  #stop: AbortController | undefined;
  #stopped: Promise<unknown> | undefined;
  #running: Promise<void> | undefined;

  constructor(started: Started, callbackUrl: string, onFailure: (reason: string) => void) {
    this.#started = started;
    this.#callbackUrl = callbackUrl;
    this.#onFailure = onFailure;
  }

  start(): void {
    if (!this.#stopped) this.#running ??= this.#run();
  }

  /** Resolves when the channel has returned, or has had its time to. */
  drain(): Promise<unknown> {
    this.#stopped ??= settlesWithin(this.#abortAndWait(), this.#started.extension.limits.shutdownGrace);
    return this.#stopped;
  }

  async #abortAndWait(): Promise<void> {
    this.#stop?.abort();
    await this.#running;
    this.#started.extension.events.emit("channel", "stopped");
  }

  async #run(): Promise<void> {
    const { extension, channel } = this.#started;
    if (!channel) return;
    const { ownership, events, log } = extension;
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    let unlock: (() => void) | undefined;
    try {
      unlock = await ownership.take("channel", signal);
      signal.throwIfAborted();
      if (chatOf(channel)) ownership.leaveNote("channel", this.#callbackUrl);
      const label = `channel ${channel.id}`;
      // A channel that cannot reach its service tries again by itself, so only its warnings show that.
      events.on("log", ({ level, text }) => {
        if ((level === "warn" || level === "error") && originActivity()?.label === label)
          events.emit("health", "channel", channel.id, text);
      });
      const running = runAs(extension, label, () => channel.run(extension.client, signal));
      events.emit("channel", "started");
      await running;
      if (!this.#stopped) events.emit("channel", "returned");
    } catch (error) {
      if (!this.#stopped || (error as Error | undefined)?.name !== "AbortError")
        log.error(`channel ${channel.id} failed: ${inspectThrown(error)}`);
      if (!this.#stopped) this.#onFailure(`channel ${channel.id} failed: ${describeThrown(error)}`);
    } finally {
      // A `run` that has returned may have left listeners behind, which work on until the stop.
      if (signal.aborted) unlock?.();
      else if (unlock) signal.addEventListener("abort", unlock);
    }
  }
}
