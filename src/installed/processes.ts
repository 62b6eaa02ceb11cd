import { readdirSync, readFileSync, readlinkSync } from "node:fs";

export interface RunningProcess {
  pid: number;
  command: string;
  /** Empty where the system does not tell. */
  cwd: string;
}

/**
 * This machine's processes, or `undefined` when they cannot be listed. They show which installed files are in use. A
 * file with a process id would not, since it outlasts the SIGKILL by which the host stops an extension.
 */
export function listProcesses(): RunningProcess[] | undefined {
  try {
    return process.platform === "linux" ? fromProc() : fromPs();
  } catch {
    return undefined;
  }
}

/** A release's name is random, so it is recognised under whatever path leads to it. */
export function usesRelease({ command, cwd }: RunningProcess, release: string): boolean {
  return command.includes(`/${release}/`) || cwd.includes(`/${release}/`);
}

/** Reads /proc, since a small Linux image has no `ps`. */
function fromProc(): RunningProcess[] {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.map((pid) => ({
    pid: Number(pid),
    command: unlessRefused(() => readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim()),
    cwd: unlessRefused(() => readlinkSync(`/proc/${pid}/cwd`)),
  }));
}

function fromPs(): RunningProcess[] {
  const { execFileSync } = process.getBuiltinModule("node:child_process");
  const table = execFileSync("/bin/ps", ["-A", "-ww", "-o", "pid=,args="], { encoding: "utf8", maxBuffer: 2 ** 26 });
  return [...table.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, command = ""]) => ({
    pid: Number(pid),
    command,
    cwd: "",
  }));
}

/** Gives "" for a process that has ended, or is another user's. */
function unlessRefused(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}
