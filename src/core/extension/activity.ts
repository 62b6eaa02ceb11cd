import { AsyncLocalStorage } from "node:async_hooks";
import type { CallInfo } from "./events.js";

/** A piece of the author's code that we started, such as a tool. It is known through every await and timer. */
export interface Activity {
  /** How a message names it. */
  readonly label: string;
  /** A timer that it left behind still stems from it, but no longer acts for it. */
  readonly finished: boolean;
  readonly call?: CallInfo;
  /** It acts for one of several calls, and nobody knows which. */
  readonly isAnonymous?: boolean;
}

/** Knows whose code is running. */
export class Activities {
  /** Told when `run` enters and leaves an activity. */
  onSwitch: (() => void) | undefined;
  readonly #storage = new AsyncLocalStorage<Activity>();

  /** The activity that the running code stems from, whether or not it has finished. */
  get origin(): Activity | undefined {
    return this.#storage.getStore();
  }

  get current(): Activity | undefined {
    const { origin } = this;
    return origin?.finished ? undefined : origin;
  }

  run<Value>(activity: Activity, work: () => Value): Value {
    const { onSwitch } = this;
    if (!onSwitch) return this.#storage.run(activity, work);
    try {
      return this.#storage.run(activity, () => {
        onSwitch();
        return work();
      });
    } finally {
      onSwitch();
    }
  }

  /** Runs code that is no tool, such as a hook, under a name. */
  async runAs<Value>(label: string, work: () => Value): Promise<Awaited<Value>> {
    const activity = { label, finished: false };
    try {
      return await this.run(activity, work);
    } finally {
      activity.finished = true;
    }
  }

  /** Whose code is running, for a message. */
  get culprit(): string | undefined {
    const { origin } = this;
    return origin?.finished ? `code left running by ${origin.label}` : origin?.label;
  }
}
