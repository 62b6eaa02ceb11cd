import { Socket } from "node:net";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { tellUser } from "../../core/extension/log.js";
import { INSPECT, RESULT_OUTPUT } from "../../start/child-variables.js";
import { currentLauncher, watchLauncher } from "../../start/launcher.js";
import { handOverToOwnCopy } from "../../start/own-copy.js";
import type { ToSupervisor } from "../../start/supervision.js";
import { type DebugPort, QUIET_INSPECTOR, WAITING_FOR_DEBUGGER } from "../dev/debug-port.js";
import { type InspectFlags, openDebugPorts } from "./inspect.js";
import { type Debugging, relaunch } from "./relaunch.js";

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
  if (!mode) {
    const [port] = flags ? await openDebugPorts(flags, 1) : [];
    return relaunch(port && debuggingOn(port));
  }
  watchLauncher(currentLauncher(), () => process.kill(process.pid, "SIGTERM"));
  const output = Object.assign(new Socket({ fd: 3, readable: false }), { isTTY: mode === "terminal" });
  output.on("error", () => process.kill(process.pid, "SIGTERM"));
  try {
    return await command(output);
  } finally {
    await finished(output.end(), { readable: false }).catch(() => {});
  }
}

function debuggingOn(port: DebugPort): Debugging {
  return {
    nodeFlags: [QUIET_INSPECTOR],
    env: { [INSPECT]: port.mode },
    onMessage(message: ToSupervisor) {
      const news = message.type === "debuggable" && port.leadTo(message.url);
      if (news) tellUser(port.mode === "break" ? `${news}\n${WAITING_FOR_DEBUGGER}` : news);
    },
    disconnect: () => void port.leadTo(undefined),
  };
}
