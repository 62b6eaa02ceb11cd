import { Client } from "../client/client.js";
import { logThrown } from "../extension/log.js";
import type { Extension } from "./load.js";
import type { Supervisor } from "./supervision.js";

/** Runs an extension's channel, if it has one, at most once. */
export class ChannelLoop {
  readonly #extension: Extension;
  readonly #supervisor: Supervisor | undefined;
  readonly #onFailure: () => void;
  #stop: AbortController | undefined;
  #stopped = false;
  #running: Promise<void> | undefined;

  constructor(extension: Extension, supervisor: Supervisor | undefined, onFailure: () => void) {
    this.#extension = extension;
    this.#supervisor = supervisor;
    this.#onFailure = onFailure;
  }

  start(): void {
    if (!this.#stopped) this.#running ??= this.#run();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#stop?.abort();
    await this.#running;
    this.#supervisor?.tell({ type: "channel-stopped" });
  }

  async #run(): Promise<void> {
    const { channel } = this.#extension;
    if (!channel) return;
    this.#stop = new AbortController();
    try {
      const running = channel.run(Client.fromEnv(), this.#stop.signal);
      this.#supervisor?.tell({ type: "channel-started" });
      await running;
      if (!this.#stopped) this.#supervisor?.tell({ type: "channel-ended" });
    } catch (error) {
      if (!this.#stopped || (error as Error | undefined)?.name !== "AbortError")
        logThrown(`channel ${channel.id} failed`, error);
      if (!this.#stopped) this.#onFailure();
    }
  }
}
