import { runningExtension } from "../extension/extension.js";
import { log } from "../extension/log.js";
import { STOP_HOOKS_MS } from "../protocol/limits.js";
import { now } from "../util/clock.js";
import { seconds, settlesWithin } from "../util/waiting.js";
import { runStartStep } from "./start-step.js";

/** For a start hook that is running at a stop to heed its signal. */
const ABORTED_START_MS = 1000;
/** What each stop hook still gets when an earlier one has used up the time. */
const LAST_CHANCE_MS = 100;

/** Runs the extension's start hooks, and later the stop hooks of whatever has started. */
export class HookRunner {
  #stopping: AbortController | undefined;
  #starting: Promise<void> | undefined;

  get hasStartHooks(): boolean {
    return runningExtension.hooks.pending.some(({ kind }) => kind === "start");
  }

  start(): Promise<void> {
    this.#starting = this.#start();
    return this.#starting;
  }

  async stop(): Promise<void> {
    if (!this.#starting) return;
    const { hooks, activities } = runningExtension;
    const deadline = now() + STOP_HOOKS_MS;
    this.#stopping?.abort();
    await settlesWithin(this.#starting, ABORTED_START_MS);
    for (let hook = hooks.due.pop(); hook; hook = hooks.due.pop()) {
      const { label, run } = hook;
      const running = activities
        .runAs(label, run as () => unknown)
        .catch((error) => log.error(`${label} failed`, error));
      if (await settlesWithin(running, Math.max(deadline - now(), LAST_CHANCE_MS))) continue;
      log.warn(`${label} had not finished when the ${seconds(STOP_HOOKS_MS)} for stop hooks ran out.`);
    }
  }

  async #start(): Promise<void> {
    const { hooks } = runningExtension;
    hooks.phase = "starting";
    for (let hook = hooks.pending.shift(); hook; hook = hooks.pending.shift()) {
      const { kind, label, run } = hook;
      if (kind === "stop") {
        hooks.due.push(hook);
        continue;
      }
      this.#stopping ??= new AbortController();
      const { signal } = this.#stopping;
      if (signal.aborted) return;
      await runStartStep(label, () => run({ signal }));
    }
    hooks.phase = "started";
  }
}
