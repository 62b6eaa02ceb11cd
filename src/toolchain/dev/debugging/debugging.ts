import type { PreparedModules } from "../../../start/modules/prepare.js";
import { STOP_SIGNALS } from "../../../start/process/launcher.js";
import { breakOnEntry } from "./entry-breakpoint.js";

/** With `"break"`, the extension waits for a debugger before its code runs. */
export type InspectMode = "run" | "break";

/** Opens this process's inspector, and has `announce` tell the parent its address. */
export async function letDebuggerIn(
  mode: InspectMode,
  modules: PreparedModules,
  announce: (url: string) => Promise<void>,
): Promise<void> {
  const inspector = process.getBuiltinModule("node:inspector");
  // The port that the user knows is our parent's, which passes connections on. Unlike a flag, no fork inherits this.
  if (!inspector.url()) inspector.open(0, "127.0.0.1");
  // With its inspector open, Node would wait for the debugger to disconnect.
  process.on("exit", () => inspector.close());
  const url = inspector.url() as string;
  if (mode === "run") return announce(url);
  // The announcement is inside, because a signal that is caught just before the listeners go is never delivered.
  await endingOnSignal(async () => {
    await announce(url);
    inspector.waitForDebugger();
  });
  breakOnEntry(new inspector.Session(), modules);
}

/** No listener can run while the thread is blocked. With none, a signal ends the process, which has nothing to finish. */
async function endingOnSignal(block: () => Promise<void>): Promise<void> {
  const held = STOP_SIGNALS.map((signal) => ({ signal, listeners: process.listeners(signal) }));
  for (const { signal } of held) process.removeAllListeners(signal);
  await block();
  for (const { signal, listeners } of held) for (const listener of listeners) process.on(signal, listener);
}
