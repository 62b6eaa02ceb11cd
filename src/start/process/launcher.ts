import { readFileSync } from "node:fs";
import { isRunning } from "../../core/util/processes.js";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A launcher that sets this takes the result of `golem list`, `call` or `mcp` from file descriptor 3. */
export const RESULT_OUTPUT = "GOLEM_SHIELDED";

const POLL_MS = 500;

/** Whatever started this process. */
export interface Launcher {
  parent: number;
  /** npm runs a command through a shell, which stays behind when npm itself is killed. */
  npm: number | undefined;
  /** The launcher ended before this process could look, so `parent` only adopted it. */
  wasGone: boolean;
}

export function currentLauncher(): Launcher {
  const parent = process.ppid;
  const isNpmShell =
    process.env.npm_lifecycle_script !== undefined && procFile(parent, "cmdline").split("\0")[1] === "-c";
  return { parent, npm: isNpmShell ? parentOf(parent) : undefined, wasGone: isAdoptedBy(parent) };
}

/** A process is born in its parent's session, and leaves it only to lead one of its own, as a service does. */
function isAdoptedBy(parent: number): boolean {
  const status = procFile("self", "status");
  // A sandbox may show another namespace's /proc, where these numbers are other processes'.
  if (numberIn(status, "Pid") !== process.pid) return false;
  const [own, parents] = [numberIn(status, "NSsid"), numberIn(procFile(parent, "status"), "NSsid")];
  return own > 0 && parents >= 0 && own !== parents && own !== process.pid;
}

export function watchLauncher({ parent, npm, wasGone }: Launcher, onGone: () => void): void {
  const timer = setInterval(() => {
    // Windows never gives an orphan a new parent.
    const hasParent = !wasGone && process.ppid === parent && isRunning(parent);
    if (hasParent && (npm === undefined || parentOf(parent) === npm)) return;
    clearInterval(timer);
    onGone();
  }, POLL_MS).unref();
}

function parentOf(pid: number): number {
  return numberIn(procFile(pid, "status"), "PPid");
}

/** `NaN` when the field is not there. */
function numberIn(status: string, field: string): number {
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(status)?.[1]);
}

/** Empty where there is no /proc. */
function procFile(pid: number | "self", name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** Whether Node itself was told to open its inspector. */
export function hasNodeInspectFlag(): boolean {
  return /(^|\s)--inspect(-brk|-wait)?(=|\s|$)/.test(`${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`);
}
