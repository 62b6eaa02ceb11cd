import { AsyncLocalStorage } from "node:async_hooks";
import type { CallInfo } from "./events.js";

/** A piece of the author's code that we started, such as a tool. It is known through every await and timer. */
export interface Activity {
  /** How a message names it. */
  readonly label: string;
  /** In milliseconds. */
  readonly timeLimit: number;
  /** A timer that it left behind still stems from it, but no longer acts for it. */
  readonly finished: boolean;
  readonly call?: CallInfo;
}

/** Knows whose code is running. */
export class Activities {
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
    return this.#storage.run(activity, work);
  }
}
