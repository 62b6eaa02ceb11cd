import { readFileSync } from "node:fs";
import { errorCode } from "../protocol/errors.js";

const POLL_MS = 500;

/** Whatever started this process. */
export interface Launcher {
  parent: number;
  /** npm runs a command through a shell, which stays behind when npm itself is killed. */
  npm: number | undefined;
}

export function currentLauncher(): Launcher {
  const parent = process.ppid;
  const isNpmShell =
    process.env.npm_lifecycle_script !== undefined && procFile(parent, "cmdline").split("\0")[1] === "-c";
  return { parent, npm: isNpmShell ? parentOf(parent) : undefined };
}

export function watchLauncher({ parent, npm }: Launcher, onGone: () => void): void {
  const timer = setInterval(() => {
    if (process.ppid === parent && isRunning(parent) && (npm === undefined || parentOf(parent) === npm)) return;
    clearInterval(timer);
    onGone();
  }, POLL_MS).unref();
}

/** Windows never gives an orphan a new parent. */
export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

function parentOf(pid: number): number {
  return Number(/^PPid:\s*(\d+)/m.exec(procFile(pid, "status"))?.[1]);
}

/** Empty where there is no /proc. */
function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}
