import { runningExtension } from "../../core/extension/extension.js";
import { HookRunner } from "../../start/hook-runner.js";

/**
 * One test file's hooks. They wait for a call, because a file that only imports a constant, or that runs the extension
 * under `startHost`, must not open its ports and databases a second time.
 */
export class LateHooks {
  readonly #runner = new HookRunner();
  #starting: Promise<void> | undefined;
  /** It fails every call, until a module is imported that brings new hooks. */
  #failed: Promise<void> | undefined;
  #hasBeenCalled = false;

  constructor() {
    const { hooks, activities } = runningExtension;
    // A test may import a module at any time. Only for a tool is it too late to add a start hook, as in a real process.
    Object.defineProperty(hooks, "phase", {
      configurable: true,
      get: () => (activities.current ? (activities.current.call ? "started" : "starting") : "loading"),
      set() {},
    });
  }

  /** What a call must wait for, if anything. */
  start(): Promise<void> | undefined {
    const { hooks, activities } = runningExtension;
    this.#hasBeenCalled = true;
    // A start hook may call a tool, and must not wait for itself.
    if (activities.current) return undefined;
    if (hooks.pending.length > 0) this.#starting ??= this.#runPending();
    return this.#starting ?? this.#failed;
  }

  /** Runs the stop hooks of what has started, and forgets the rest. */
  async stop(): Promise<void> {
    const { pending, due } = runningExtension.hooks;
    const unstarted = pending.findIndex(({ kind }) => kind === "start");
    if (unstarted >= 0) pending.length = unstarted;
    if (this.#hasBeenCalled) {
      if (!this.#starting) await this.#runner.start();
      await this.#runner.stop();
    }
    pending.length = due.length = 0;
  }

  async #runPending(): Promise<void> {
    const started = this.#runner.start();
    this.#failed = undefined;
    try {
      await started;
    } catch (error) {
      runningExtension.hooks.pending.length = 0;
      this.#failed = started;
      throw error;
    } finally {
      this.#starting = undefined;
    }
  }
}
