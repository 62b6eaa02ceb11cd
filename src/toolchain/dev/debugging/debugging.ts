import { now } from "../../../core/util/clock.js";
import { allowForPauses } from "../../../core/util/time-limit.js";
import type { InspectMode } from "../../../start/child-variables.js";
import { STOP_SIGNALS } from "../../../start/launcher.js";
import type { PreparedModules } from "../../../start/modules/prepare.js";
import type { ToSupervisor } from "../../../start/supervision.js";
import { breakOnEntry } from "./entry-breakpoint.js";

const TICK_MS = 50;
const PAUSE_MS = 250;

/**
 * Readies this process for a debugger, just before the author's code runs. Without a `mode`, something else has opened
 * Node's inspector, and only the time limits are seen to.
 */
export async function prepareForDebugger(mode: InspectMode | undefined, modules: PreparedModules): Promise<void> {
  allowForPauses(pauseCounter());
  if (!mode) return;
  const inspector = process.getBuiltinModule("node:inspector");
  // The port that the user knows is our parent's, which passes connections on. Unlike a flag, no fork inherits this.
  if (!inspector.url()) inspector.open(0, "127.0.0.1");
  // Or Node would wait for the debugger to disconnect.
  process.on("exit", () => inspector.close());
  const message: ToSupervisor = { type: "debuggable", url: inspector.url() as string };
  const announce = (): Promise<void> =>
    new Promise((resolve) => process.send?.(message, undefined, undefined, () => resolve()));
  if (mode === "run") return announce();
  // The announcement is inside, because a signal that is caught just before the listeners go is never delivered.
  await endingOnSignal(async () => {
    await announce();
    inspector.waitForDebugger();
  });
  breakOnEntry(new inspector.Session(), modules);
}

/** A pause shows as a gap between ticks. Code that blocks for as long counts too, which only makes a limit later. */
function pauseCounter(): () => number {
  let last = now();
  let pauses = 0;
  const count = (): number => {
    if (now() - last > PAUSE_MS) pauses++;
    last = now();
    return pauses;
  };
  setInterval(count, TICK_MS).unref();
  return count;
}

/** No listener can run while the thread is blocked. With none, a signal ends the process, which has nothing to finish. */
async function endingOnSignal(block: () => Promise<void>): Promise<void> {
  const held = STOP_SIGNALS.map((signal) => ({ signal, listeners: process.listeners(signal) }));
  for (const { signal } of held) process.removeAllListeners(signal);
  await block();
  for (const { signal, listeners } of held) for (const listener of listeners) process.on(signal, listener);
}
