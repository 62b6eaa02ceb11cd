import { currentActivity } from "../../core/extension/activity.js";
import type { Hooks } from "../../core/extension/hooks.js";

/**
 * One test file's hooks. They wait for a call, because a file that only imports a constant, or that runs the extension
 * under `startHost`, must not open its ports and databases a second time.
 */
export class LateHooks {
  hasRun = false;
  readonly #hooks: Hooks;
  #starting: Promise<void> | undefined;
  /** A failed start fails every call, until a module is imported that brings new hooks. */
  #failed: Promise<void> | undefined;
  #hasBeenCalled = false;

  constructor(hooks: Hooks) {
    this.#hooks = hooks;
  }

  /** What a call must wait for, if anything. */
  start(): Promise<void> | undefined {
    this.#hasBeenCalled = true;
    // A start hook may call a tool, and must not wait for itself.
    if (currentActivity()) return undefined;
    if (this.#hooks.pending.length > 0) this.#starting ??= this.#runPending();
    return this.#starting ?? this.#failed;
  }

  /** Runs the stop hooks of what has started, and forgets the rest. */
  async stop(): Promise<void> {
    const { pending, due } = this.#hooks;
    const unstarted = pending.findIndex(({ kind }) => kind === "start");
    if (unstarted >= 0) pending.length = unstarted;
    if (this.#hasBeenCalled) {
      if (!this.#starting) await this.#hooks.start();
      await this.#hooks.stop();
    }
    pending.length = due.length = 0;
    this.#hooks.phase = "loading";
  }

  async #runPending(): Promise<void> {
    this.hasRun = true;
    const started = this.#hooks.start();
    this.#failed = undefined;
    try {
      await started;
    } catch (error) {
      this.#hooks.pending.length = 0;
      this.#failed = started;
      throw error;
    } finally {
      this.#starting = undefined;
      // A test may import a module at any time, and that may add hooks.
      this.#hooks.phase = "loading";
    }
  }
}
