import { AsyncLocalStorage } from "node:async_hooks";
import { incompatibleCopy, SDK_ROOT } from "../environment/own-package.js";
import type { CallInfo } from "./events.js";
import type { Secrets } from "./secrets/secrets.js";

// A library of tools may bring a copy of this package, and the launcher may be a third. All copies in a process share
// this state, and pass their extensions, tools and tool sets to each other.

/** Copies work together only if they have the same number. Raise it with any change to what they share. */
const COMPATIBILITY = 4;

const SLOT: unique symbol = Symbol.for("golem-agent-sdk.shared");
/** Where copies that have no such number keep their state. */
const UNNUMBERED_SLOTS = ["extension", "state.extension"].map((key) => Symbol.for(`golem-agent-sdk.${key}`));

interface Shared {
  readonly compatibility: number;
  /** The folder of the copy that came first. */
  readonly root: string;
  readonly activities: AsyncLocalStorage<Activity>;
  /** Called when the running code enters and leaves an activity. */
  onSwitch?: () => void;
  /** The extension of code that stems from no activity. */
  main?: Owner;
}

/** An extension, as much as can be said of one here. */
export interface Owner {
  readonly secrets: Secrets;
}

/** A piece of the author's code that we started, such as a tool. It is known through every await and timer. */
export interface Activity {
  readonly extension: Owner;
  /** How a message names the activity. */
  readonly label: string;
  /** A timer that a finished activity left behind still stems from it, but no longer acts for it. */
  readonly finished: boolean;
  readonly call?: CallInfo;
  /** The activity acts for one of several calls, and nobody knows which. */
  readonly isAnonymous?: boolean;
  /** For a provider's method: how many files its model was given. */
  shownFiles?: number;
  /** For a provider's method: what its latest request to the model lacked, in sentences. */
  leftOut?: Partial<Record<"history" | "files" | "tools", string[]>>;
}

const slots = globalThis as { [SLOT]?: Shared } & Record<symbol, { name?: string } | undefined>;

/**
 * Gives what the copies share, or throws if this one cannot work with the others. It is looked up at each use, since a
 * copy that has handed its command over to another may be used again by a library.
 */
export function shared(): Shared {
  const state = slots[SLOT] ?? claimProcess();
  if (state.compatibility !== COMPATIBILITY) throw incompatibleCopy(state.root);
  return state;
}

function claimProcess(): Shared {
  // A copy with no number that has only handed its command over has started no extension, and so has no name there.
  if (UNNUMBERED_SLOTS.some((slot) => slots[slot]?.name)) throw incompatibleCopy();
  slots[SLOT] = { compatibility: COMPATIBILITY, root: SDK_ROOT, activities: new AsyncLocalStorage() };
  return slots[SLOT];
}

/** The process's own extension, if it has one that this copy can work with. */
export function mainExtension(): Owner | undefined {
  return slots[SLOT]?.compatibility === COMPATIBILITY ? slots[SLOT].main : undefined;
}

/** Makes an extension the process's own. A copy with no number would run beside it, with no rules, so it is refused. */
export function setMainExtension(extension: Owner): void {
  shared().main = extension;
  for (const slot of UNNUMBERED_SLOTS)
    Object.defineProperty(globalThis, slot, {
      configurable: true,
      get() {
        throw incompatibleCopy();
      },
    });
}
