import { Socket } from "node:net";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { tellUser } from "../../core/extension/stderr.js";
import { RESULT_OUTPUT } from "../../start/process/launcher.js";
import type { ProcessOptions } from "../../start/process/own-process.js";
import { type DebugPort, QUIET_INSPECTOR, WAITING_FOR_DEBUGGER } from "../dev/debugging/debug-port.js";
import { letDebuggerIn } from "../dev/debugging/debugging.js";
import { type InspectFlags, openDebugPorts } from "./inspect.js";
import { type Debugging, relaunch } from "./relaunch.js";

/** The command's real standard output. */
export type Output = Writable & { isTTY: boolean };

/**
 * Runs a command that loads an author's code, in a second process whose standard output is our standard error.
 * Nothing that the code, an addon or a child process prints can then mix with the result.
 */
export async function inChildProcess(
  command: (output: Output, debug: ProcessOptions["debug"]) => Promise<number>,
  flags?: InspectFlags,
): Promise<number> {
  const mode = process.env[RESULT_OUTPUT];
  delete process.env[RESULT_OUTPUT];
  if (!mode) {
    const [port] = flags ? await openDebugPorts(flags, 1) : [];
    return relaunch(port && debuggingOn(port));
  }
  const output = Object.assign(new Socket({ fd: 3, readable: false }), { isTTY: mode === "terminal" });
  output.on("error", () => process.kill(process.pid, "SIGTERM"));
  try {
    return await command(output, flags && debugFor(flags));
  } finally {
    await finished(output.end(), { readable: false }).catch(() => {});
  }
}

/** The parent's half of debugging: its port leads to the address that the child sends. */
function debuggingOn(port: DebugPort): Debugging {
  return {
    nodeFlags: [QUIET_INSPECTOR],
    onMessage(url) {
      const news = typeof url === "string" && port.leadTo(url);
      if (news) tellUser(port.mode === "break" ? `${news}\n${WAITING_FOR_DEBUGGER}` : news);
    },
    disconnect: () => void port.leadTo(undefined),
  };
}

function debugFor({ inspect, inspectBrk }: InspectFlags): ProcessOptions["debug"] {
  if ((inspect ?? inspectBrk) === undefined || !process.send) return undefined;
  const announce = (url: string): Promise<void> =>
    new Promise((resolve) => process.send?.(url, undefined, undefined, () => resolve()));
  return (modules) => letDebuggerIn(inspectBrk === undefined ? "run" : "break", modules, announce);
}
