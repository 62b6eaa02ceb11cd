import { write } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { TimeLimits } from "../../core/protocol/limits.js";
import { printable } from "../../core/util/text.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import { Blockage } from "./blockage.js";
import { HUNG, PULSE_MS, type Pulse } from "./pulse.js";

type Session = import("node:inspector").Session;

/** For the main thread to react to the inspector. It does so at once in JavaScript, and never in native code. */
const REACTION_MS = 1000;

/**
 * Names the code that blocks the main thread, and ends the process when it has passed its time limit. `blocked` must be
 * a whole number of pulses.
 */
export async function watchForHang(pulse: Pulse, { blocked }: TimeLimits, warns: boolean): Promise<void> {
  let beats = pulse.beats;
  let blockage: Blockage | undefined;
  for (;;) {
    // Time is counted in this thread's own turns. While the machine sleeps or the process is stopped, there are none.
    await sleep(PULSE_MS);
    if (pulse.beats !== beats) {
      beats = pulse.beats;
      blockage = undefined;
      continue;
    }
    blockage ??= new Blockage(blocked);
    const { label, own, root } = pulse.read();
    const passed = blockage.add(PULSE_MS, own, root);
    if (passed === undefined && blockage.milliseconds !== blocked) continue;
    if ((await isPausedInDebugger()) || pulse.beats !== beats) {
      blockage = undefined;
      continue;
    }
    const cause = `${label || "code outside any tool"} has blocked the event loop for ${seconds(blockage.milliseconds)}`;
    if (passed !== undefined) return endProcess(`${cause}, past the time limit of ${seconds(passed)}`);
    if (warns) void print("warning", `${cause}. No call is answered until it yields.`);
  }
}

/** The inspector tells a new session of a pause that is under way before it answers `Debugger.enable`. */
async function isPausedInDebugger(): Promise<boolean> {
  const session = connect();
  if (!session) return false;
  let isPaused = false;
  const answered = new Promise((resolve) => {
    session.on("Debugger.paused", () => resolve(true));
    session.post("Debugger.enable", () => resolve(false));
  }).then((paused) => {
    isPaused = paused === true;
  });
  await settlesWithin(answered, REACTION_MS);
  session.disconnect();
  return isPaused;
}

async function endProcess(cause: string): Promise<void> {
  await settlesWithin(print("error", `${cause}. Ending the process, so that it can be started again.`), REACTION_MS);
  // Only the main thread can exit with a status, and the inspector is the one way to interrupt it.
  const session = connect();
  session?.post("Runtime.evaluate", { expression: `process.emit("${HUNG}", ${JSON.stringify(cause)})` });
  session?.disconnect();
  await sleep(REACTION_MS);
  process.kill(process.pid, "SIGKILL");
}

/** `undefined` where Node was built without the inspector. */
function connect(): Session | undefined {
  if (!process.features.inspector) return undefined;
  const session = new (process.getBuiltinModule("node:inspector").Session)();
  session.connectToMainThread();
  return session;
}

/** A thread's own `process.stderr` goes through the main thread. */
function print(level: "warning" | "error", text: string): Promise<unknown> {
  const line = `${printable(`${level}: ${text}`)}\n`;
  return new Promise((resolve) => write(2, line, resolve));
}
