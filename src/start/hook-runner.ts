import { runningExtension } from "../core/extension/extension.js";
import { log } from "../core/extension/log.js";
import { own } from "../core/extension/ownership.js";
import { STOP_HOOKS_MS } from "../core/protocol/limits.js";
import { now } from "../core/util/clock.js";
import { seconds, settlesWithin } from "../core/util/waiting.js";
import { runStartStep } from "./start-step.js";

/** For a start hook that is running at a stop to heed its signal. */
const ABORTED_START_MS = 1000;
/** What each stop hook still gets when an earlier one has used up the time. */
const LAST_CHANCE_MS = 100;

/** Runs the extension's start hooks, and later the stop hooks of whatever has started. */
export class HookRunner {
  #stopping: AbortController | undefined;
  #starting: Promise<void> | undefined;
  /** Set once there is an exclusive hook. It is a promise while those hooks wait for another copy, or run late. */
  #ownership: (() => void) | Promise<() => void> | undefined;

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
    await settlesWithin(Promise.allSettled([this.#starting, this.#ownership]), ABORTED_START_MS);
    for (let hook = hooks.due.pop(); hook; hook = hooks.due.pop()) {
      const { label, run } = hook;
      const running = activities
        .runAs(label, run as () => unknown)
        .catch((error) => log.error(`${label} failed`, error));
      if (await settlesWithin(running, Math.max(deadline - now(), LAST_CHANCE_MS))) continue;
      log.warn(`${label} had not finished when the ${seconds(STOP_HOOKS_MS)} for stop hooks ran out.`);
    }
    Promise.resolve(this.#ownership).then(
      (release) => release?.(),
      () => {},
    );
  }

  async #start(): Promise<void> {
    const { hooks } = runningExtension;
    hooks.phase = "starting";
    for (let hook = hooks.pending.shift(); hook; hook = hooks.pending.shift()) {
      const { kind, label, run, isExclusive } = hook;
      if (kind === "stop") {
        hooks.due.push(hook);
        continue;
      }
      this.#stopping ??= new AbortController();
      const { signal } = this.#stopping;
      if (signal.aborted) return;
      const step = (): Promise<unknown> => runStartStep(label, () => run({ signal }));
      if (isExclusive) this.#ownership ??= own("hooks", signal);
      if (isExclusive && this.#ownership instanceof Promise) this.#ownership = runLate(this.#ownership, step, signal);
      else await step();
    }
    hooks.phase = "started";
  }
}

/** The start is over by then, so a hook that fails ends the process as an uncaught error does. */
async function runLate(
  ownership: Promise<() => void>,
  step: () => Promise<unknown>,
  signal: AbortSignal,
): Promise<() => void> {
  let release = (): void => {};
  try {
    release = await ownership;
    if (!signal.aborted) await step();
  } catch (error) {
    if (!signal.aborted)
      process.nextTick(() => {
        throw error;
      });
  }
  return release;
}
