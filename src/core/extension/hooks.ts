import { SetupError } from "../protocol/errors.js";
import { now } from "../util/clock.js";
import type { Awaitable } from "../util/waiting.js";
import { seconds, settlesWithin } from "../util/waiting.js";
import { currentActivity, runAs } from "./activity.js";
import type { Ownership } from "./ownership.js";
import type { Starting } from "./start-step.js";
import { runStartStep } from "./start-step.js";

/** A function given to `onStart` or `onStop`. */
export interface Hook {
  kind: "start" | "stop";
  /** Such as `the start hook at /app/index.ts:4`. */
  label: string;
  /** Of several copies of the extension, only one at a time runs the hook. */
  isExclusive?: boolean;
  /** Only a start hook is given the context. */
  run(context: { signal: AbortSignal }): unknown;
}

/** For a start hook that is running at a stop to heed its signal. */
const ABORTED_START_MS = 1000;
/** What each stop hook still gets when an earlier one has used up the time. */
const LAST_CHANCE_MS = 100;

/** Runs an extension's start hooks, and later the stop hooks of whatever has started. */
export class Hooks {
  phase: "loading" | "starting" | "started" = "loading";
  /** In the order given. A stop hook belongs to the start hooks before it, and is due once they have run. */
  readonly pending: Hook[] = [];
  readonly due: Hook[] = [];
  readonly #extension: Starting & { ownership: Ownership };
  #stopping: AbortController | undefined;
  #starting: Promise<void> | undefined;
  /** Set once there is an exclusive hook. It is a promise while those hooks wait for another copy, or run late. */
  #unlock: Awaitable<() => void> | undefined;

  constructor(extension: Starting & { ownership: Ownership }) {
    this.#extension = extension;
  }

  get hasStartHooks(): boolean {
    return this.pending.some(({ kind }) => kind === "start");
  }

  add(hook: Hook): void {
    const phase = currentActivity()?.call ? "started" : this.phase;
    if (hook.kind === "start" && phase === "started")
      throw new SetupError("onStart() was called after the extension had started. Call it at the top of a module.");
    (hook.kind === "stop" && phase !== "loading" ? this.due : this.pending).push(hook);
  }

  start(): Promise<void> {
    this.#starting = this.#start();
    return this.#starting;
  }

  async stop(): Promise<void> {
    if (!this.#starting) return;
    const { log, limits } = this.#extension;
    const deadline = now() + limits.stopHooks;
    this.#stopping?.abort();
    await settlesWithin(Promise.allSettled([this.#starting, this.#unlock]), ABORTED_START_MS);
    for (let hook = this.due.pop(); hook; hook = this.due.pop()) {
      const { label, run } = hook;
      const running = runAs(this.#extension, label, run as () => unknown).catch((error) =>
        log.error(`${label} failed`, error),
      );
      if (await settlesWithin(running, Math.max(deadline - now(), LAST_CHANCE_MS))) continue;
      log.warn(`${label} had not finished when the ${seconds(limits.stopHooks)} for stop hooks ran out.`);
    }
    Promise.resolve(this.#unlock).then(
      (unlock) => unlock?.(),
      () => {},
    );
    // Under Vitest, the next test file starts the same extension again.
    this.pending.length = 0;
    this.#stopping = this.#starting = this.#unlock = undefined;
  }

  async #start(): Promise<void> {
    this.phase = "starting";
    for (let hook = this.pending.shift(); hook; hook = this.pending.shift()) {
      const { kind, label, run, isExclusive } = hook;
      if (kind === "stop") {
        this.due.push(hook);
        continue;
      }
      this.#stopping ??= new AbortController();
      const { signal } = this.#stopping;
      if (signal.aborted) return;
      const step = (): Promise<unknown> => runStartStep(this.#extension, label, () => run({ signal }));
      if (isExclusive) this.#unlock ??= this.#extension.ownership.take("hooks", signal);
      if (isExclusive && this.#unlock instanceof Promise) this.#unlock = runLate(this.#unlock, step, signal);
      else await step();
    }
    this.phase = "started";
  }
}

/** The start is over by then, so a hook that fails ends the process as an uncaught error does. */
async function runLate(
  ownership: Promise<() => void>,
  step: () => Promise<unknown>,
  signal: AbortSignal,
): Promise<() => void> {
  let unlock = (): void => {};
  try {
    unlock = await ownership;
    if (!signal.aborted) await step();
  } catch (error) {
    if (!signal.aborted)
      process.nextTick(() => {
        throw error;
      });
  }
  return unlock;
}
