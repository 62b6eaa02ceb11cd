import { createHook } from "node:async_hooks";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { SDK_ROOT } from "../../core/environment/own-package.js";
import { culprit, currentActivity, originActivity } from "../../core/extension/activity.js";
import type { Extension } from "../../core/extension/extension.js";
import { shared } from "../../core/extension/shared.js";
import type { Keeper } from "../lease/lease.js";
import type { LeaseNews, LeaseOrder } from "../lease/lease-keeper.js";
import { PULSE_MS, Pulse } from "../watchdog/pulse.js";
import type { ThreadData } from "./heartbeat-worker.js";
import type { Launcher } from "./launcher.js";

/** The second thread, as the main one sees it. It keeps the lease and watches for a hang, whatever a tool is doing. */
export class HeartbeatThread implements Keeper {
  onNews: (news: LeaseNews) => void = () => {};
  readonly #extension: Extension;
  readonly #launcher: Launcher | undefined;
  readonly #pulse = new Pulse();
  #worker: Worker | undefined;
  #wasIdle = true;

  constructor(extension: Extension, launcher: Launcher | undefined) {
    this.#extension = extension;
    this.#launcher = launcher;
  }

  /** Call it before any of the author's code runs. */
  watchMainThread(): void {
    // `golem check` lists a published version under Node's permission model, with a time limit of its own.
    if (process.permission?.has("worker") === false) return;
    this.#start(this.#pulse.memory);
    const show = (): void => this.#showActivity();
    shared().onSwitch = show;
    // A tool may block after an `await`, and in native code, where the thread cannot be asked what it is running.
    createHook({ before: show }).enable();
    setInterval(() => this.#pulse.beat(), PULSE_MS).unref();
  }

  /** Under a debugger a thread stands still on purpose, and one that hangs is there to be looked at. */
  startWithoutWatchdog(): void {
    this.#start(undefined);
  }

  order(order: LeaseOrder): void {
    this.#start(this.#pulse.memory).postMessage(order);
  }

  #showActivity(): void {
    // This runs before every callback in the process, and most belong to no activity.
    const isIdle = originActivity() === undefined;
    if (isIdle && this.#wasIdle) return;
    this.#wasIdle = isIdle;
    const own = currentActivity()?.call;
    let root = own;
    while (root?.parent) root = root.parent;
    // A loop outside any tool may make one short call after another, and then no call is to blame.
    this.#pulse.show(culprit(), own, root?.caller.origin === "code" ? undefined : root);
  }

  #start(pulse: ThreadData["pulse"]): Worker {
    if (this.#worker) return this.#worker;
    const { limits, log } = this.#extension;
    const workerData: ThreadData = { launcher: this.#launcher, pulse, limits, warns: log.takes("warn") };
    // The author's preloads are not for this thread, and it needs little memory.
    const options = { workerData, execArgv: [], env: {}, resourceLimits: { maxYoungGenerationSizeMb: 1 } };
    this.#worker = new Worker(join(SDK_ROOT, "dist", "heartbeat.cjs"), { ...options, name: "golem heartbeat" });
    this.#worker.on("message", (news: LeaseNews) => this.onNews(news)).unref();
    return this.#worker;
  }
}
