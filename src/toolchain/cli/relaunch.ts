import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Readable } from "node:stream";
import { currentLauncher, RESULT_OUTPUT, STOP_SIGNALS, watchLauncher } from "../../start/process/launcher.js";

/** Longer than it takes to stop an MCP server that resists. */
const FORCE_AFTER_MS = 5000;

/** What a debugger needs of the second process. */
export interface Debugging {
  nodeFlags: string[];
  onMessage(message: unknown): void;
  /** A process that is paused hears of a signal only when its debugger is gone. */
  disconnect(): void;
}

/** Runs this very command again, with our standard error as its standard output. Gives its exit status. */
export async function relaunch(debugging?: Debugging): Promise<number> {
  let forcedFor: NodeJS.Signals | undefined;
  function stop(signal: NodeJS.Signals): void {
    child.kill(signal);
    debugging?.disconnect();
    // Code that never yields keeps the child from hearing of a signal.
    setTimeout(() => {
      if (forcedFor || !child.kill("SIGKILL")) return;
      forcedFor = signal;
      console.error(`golem: the extension did not stop within ${FORCE_AFTER_MS / 1000} s, so it was ended by force.`);
    }, FORCE_AFTER_MS).unref();
  }
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  const args = [...process.execArgv, ...(debugging?.nodeFlags ?? []), ...process.argv.slice(1)];
  const child = spawn(process.execPath, args, {
    stdio: [0, 2, 2, "pipe", ...(debugging ? ["ipc" as const] : [])],
    env: { ...process.env, [RESULT_OUTPUT]: process.stdout.isTTY ? "terminal" : "pipe" },
  });
  watchLauncher(currentLauncher(), () => stop("SIGTERM"));
  if (debugging) child.on("message", debugging.onMessage);
  const result = child.stdio[3] as Readable;
  result.pipe(process.stdout);
  process.stdout.on("error", () => result.destroy());
  const [code, signal] = await once(child, "close");
  // A slow reader gets all of the result, however long it takes.
  await new Promise((resolve) => process.stdout.write("", resolve));
  return code ?? 128 + constants.signals[forcedFor ?? (signal as NodeJS.Signals)];
}
