import { spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { tellUser } from "../../runtime/extension/log.js";
import { STOP_SIGNALS } from "../../runtime/lifecycle/exit.js";
import { currentLauncher, watchLauncher } from "../../runtime/lifecycle/launcher.js";
import { handOverToOwnCopy } from "../../runtime/lifecycle/own-copy.js";
import { INSPECT, RESULT_OUTPUT, type ToSupervisor } from "../../runtime/lifecycle/supervision.js";
import { type DebugPort, QUIET_INSPECTOR, WAITING_FOR_DEBUGGER } from "../host/supervisor/debug-port.js";
import { type InspectFlags, openDebugPorts } from "./inspect.js";

/** Longer than it takes to stop an MCP server that resists. */
const FORCE_AFTER_MS = 5000;

/** The command's real standard output. */
export type Output = Writable & { isTTY: boolean };

/**
 * Runs a command that loads an author's code, in a second process whose standard output is our standard error.
 * Nothing that the code, an addon or a child process prints can then mix with the result.
 */
export async function inChildProcess(
  folder: string,
  command: (output: Output) => Promise<number>,
  flags?: InspectFlags,
): Promise<number> {
  await handOverToOwnCopy(folder);
  const mode = process.env[RESULT_OUTPUT];
  delete process.env[RESULT_OUTPUT];
  watchLauncher(currentLauncher(), () => process.kill(process.pid, "SIGTERM"));
  if (!mode) return relaunch(flags && (await openDebugPorts(flags, 1))[0]);
  const output = Object.assign(new Socket({ fd: 3, readable: false }), { isTTY: mode === "terminal" });
  output.on("error", () => process.kill(process.pid, "SIGTERM"));
  try {
    return await command(output);
  } finally {
    await finished(output.end(), { readable: false }).catch(() => {});
  }
}

async function relaunch(debugPort: DebugPort | undefined): Promise<number> {
  let forcedFor: NodeJS.Signals | undefined;
  function stop(signal: NodeJS.Signals): void {
    child.kill(signal);
    // A child that is paused hears of the signal only when its debugger is gone.
    debugPort?.leadTo(undefined);
    // Code that never yields keeps the child from hearing of a signal.
    setTimeout(() => {
      if (forcedFor || !child.kill("SIGKILL")) return;
      forcedFor = signal;
      tellUser(`golem: the extension did not stop within ${FORCE_AFTER_MS / 1000} s, so it was ended by force.`);
    }, FORCE_AFTER_MS).unref();
  }
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  const nodeFlags = [...process.execArgv, ...(debugPort ? [QUIET_INSPECTOR] : [])];
  const child = spawn(process.execPath, [...nodeFlags, ...process.argv.slice(1)], {
    stdio: [0, 2, 2, "pipe", ...(debugPort ? ["ipc" as const] : [])],
    env: { ...process.env, [RESULT_OUTPUT]: process.stdout.isTTY ? "terminal" : "pipe", [INSPECT]: debugPort?.mode },
  });
  child.on("message", (message: ToSupervisor) => {
    const news = message.type === "debuggable" && debugPort?.leadTo(message.url);
    if (news) tellUser(debugPort?.mode === "break" ? `${news}\n${WAITING_FOR_DEBUGGER}` : news);
  });
  const result = child.stdio[3] as Readable;
  result.pipe(process.stdout);
  process.stdout.on("error", () => result.destroy());
  const [code, signal] = await once(child, "close");
  // A slow reader gets all of the result, however long it takes.
  await new Promise((resolve) => process.stdout.write("", resolve));
  return code ?? 128 + constants.signals[forcedFor ?? (signal as NodeJS.Signals)];
}
