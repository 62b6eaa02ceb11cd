import type { Hook } from "../core/extension/hooks.js";
import { placeInAuthorsCode } from "../core/extension/stacks.js";
import { boolean, fields, optional } from "../core/protocol/shape.js";
import { currentExtension } from "./ambient.js";

/**
 * Runs a function before the extension takes its first call. Call it at the top of a module. Hooks run one at a time,
 * in the order given, and one that throws stops the start. `signal` aborts when the extension stops.
 *
 * With `exclusive`, only one running copy of the extension runs the hook. Another copy on the same data folder starts
 * without it, and runs it when the first has ended.
 * @example
 * let rates: unknown;
 * onStart(async ({ signal }) => {
 *   rates = await (await fetch("https://rates.example/today", { signal })).json();
 * });
 */
export function onStart(
  hook: (context: { signal: AbortSignal }) => unknown,
  options: { exclusive?: boolean } = {},
): void {
  const { exclusive } = fields<typeof options>({ exclusive: optional(boolean) })(options, "onStart(hook, options)");
  addHook("start", hook, onStart, exclusive);
}

/**
 * Runs a function when the extension stops gracefully, after its calls have ended. Hooks run in reverse order. Golem
 * itself stops an extension with SIGKILL, and then no hook runs, so do not rely on one to save data.
 * @example
 * const timer = setInterval(() => log.info("still here"), 60_000);
 * onStop(() => clearInterval(timer));
 */
export function onStop(hook: () => unknown): void {
  addHook("stop", hook, onStop);
}

/**
 * Gives a path in the extension's own data folder, which is kept across restarts and upgrades. It makes the folders
 * that lead to the path.
 * @example
 * import { writeFile } from "node:fs/promises";
 *
 * await writeFile(dataDir("notes", "today.txt"), "Buy stamps.");
 */
export function dataDir(...parts: string[]): string {
  return currentExtension().state.pathIn("data", parts);
}

function addHook(kind: Hook["kind"], run: Hook["run"], calledAs: (hook: never) => void, isExclusive?: boolean): void {
  if (typeof run !== "function") {
    throw new TypeError(`${calledAs.name}() needs a function, as in ${calledAs.name}(() => { … }).`);
  }
  const site: { stack?: string } = {};
  Error.captureStackTrace(site, calledAs);
  const place = placeInAuthorsCode(site);
  const label = [`the ${kind} hook`, run.name, place && `at ${place}`].filter(Boolean).join(" ");
  currentExtension().hooks.add({ kind, label, run, isExclusive });
}
