import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir, uptime } from "node:os";
import { resolve } from "node:path";
import type { RunningProcess } from "../../../installed/processes.js";

/** This package's own `golem` runs as `node`, so it does not match. */
const SERVE = /^(\S*\/)?golem serve( |$)/;
const TICKS_PER_SECOND = 100;

/** When this user's `golem serve` started, in milliseconds since 1970, if one is running. */
export function hostStartedAt(processes: RunningProcess[]): number | undefined {
  for (const { pid } of processes.filter(({ command }) => SERVE.test(command))) {
    try {
      const startedAt = process.platform === "linux" ? fromProc(pid) : fromPs(pid);
      if (startedAt) return startedAt;
    } catch {
      // It has ended, or is another user's.
    }
  }
  return undefined;
}

/** A host with another home has other extensions. */
function fromProc(pid: number): number | undefined {
  const [, home = "/"] = /(?:^|\0)HOME=([^\0]*)/.exec(readFileSync(`/proc/${pid}/environ`, "utf8")) ?? [];
  if (resolve(home) !== resolve(homedir())) return undefined;
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const ticks = Number(stat.slice(stat.lastIndexOf(")") + 2).split(" ")[19]);
  return Date.now() - (uptime() - ticks / TICKS_PER_SECOND) * 1000;
}

function fromPs(pid: number): number {
  process.kill(pid, 0);
  const options = { encoding: "utf8", env: { TZ: "UTC" } } as const;
  return Date.parse(`${execFileSync("/bin/ps", ["-o", "lstart=", "-p", String(pid)], options).trim()} UTC`);
}
