import { runningExtension } from "../extension/extension.js";
import type { Hook } from "../extension/hooks.js";
import { placeInAuthorsCode } from "../extension/stacks.js";
import { SetupError } from "../protocol/errors.js";

/**
 * Runs a function before the extension takes its first call. Hooks run one at a time, in the order given, and one that
 * throws stops the start. `signal` aborts when the extension stops.
 * @example onStart(async () => { db = await open(dataDir("notes.db")); });
 */
export function onStart(hook: (context: { signal: AbortSignal }) => unknown): void {
  if (runningExtension.hooks.phase === "started") {
    throw new SetupError("onStart() was called after the extension had started. Call it at the top of a module.");
  }
  addHook("start", hook, onStart);
}

/**
 * Runs a function when the extension stops gently, after its calls have ended. Hooks run in reverse order. Golem itself
 * stops an extension with SIGKILL, which runs none, so never leave the saving of data to one.
 * @example onStop(() => db.close());
 */
export function onStop(hook: () => unknown): void {
  addHook("stop", hook, onStop);
}

/**
 * A path in the extension's own data folder, which outlives restarts and upgrades. The folders that lead to it are made.
 * @example const file = dataDir("cache", "rates.json");
 */
export function dataDir(...parts: string[]): string {
  return runningExtension.state.pathIn("data", parts);
}

function addHook(kind: Hook["kind"], run: Hook["run"], calledAs: (hook: never) => void): void {
  if (typeof run !== "function") {
    throw new TypeError(`${calledAs.name}() needs a function, as in ${calledAs.name}(() => { … }).`);
  }
  const site: { stack?: string } = {};
  Error.captureStackTrace(site, calledAs);
  const place = placeInAuthorsCode(site);
  const label = [`the ${kind} hook`, run.name, place && `at ${place}`].filter(Boolean).join(" ");
  runningExtension.hooks.add({ kind, label, run });
}
