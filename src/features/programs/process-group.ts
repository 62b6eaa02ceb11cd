import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { ResultPromise } from "execa";
import type { Environment } from "../../core/environment/settings.js";
import { errorCode } from "../../core/protocol/errors.js";

export interface ProcessGroup {
  child: ChildProcessWithoutNullStreams;
  /** The first process's status; 128 plus the signal's number when a signal ended it. */
  exited: Promise<number>;
  /** SIGTERM to the whole group, and SIGKILL a second later. */
  end(): void;
}

// The host stops an extension with SIGKILL, which no handler of ours survives. This guard holds a pipe from us, and
// ends the group when the pipe closes, however that comes about.
const GUARD =
  'read group || exit; read _; kill -s TERM -- "-$group" || exit; /bin/sleep 1 || sleep 1; kill -s KILL -- "-$group"';

const START_FAILURES: Record<string, string> = {
  ENOENT: "it is not installed, or not on PATH",
  E2BIG: "its arguments are longer than the system allows. Pass less at a time",
};

/** Starts a program in a process group of its own that cannot outlive this process. `env` is its whole environment. */
export async function startProcessGroup(
  command: string,
  args: readonly string[],
  { cwd, env, preferLocal = false }: { cwd?: string; env: Environment; preferLocal?: boolean },
): Promise<ProcessGroup> {
  const { execa } = await import("execa");
  const hasGroups = process.platform !== "win32";
  const { GOLEM_TOKEN, ...environment } = env;
  const common = { extendEnv: false, detached: hasGroups, buffer: false, reject: false } as const;
  // The guard starts first, so that the program never runs for long without one.
  const guard = hasGroups
    ? execa("/bin/sh", ["-c", GUARD], { ...common, stdout: "ignore", stderr: "ignore" })
    : undefined;
  guard?.unref();
  let subprocess: ResultPromise | undefined;
  try {
    subprocess = execa(command, args, { ...common, cwd, env: environment, preferLocal });
  } finally {
    if (subprocess?.pid) guard?.stdin.write(`${subprocess.pid}\n`);
    else guard?.stdin.end();
  }
  if (subprocess.pid === undefined) {
    const { cause, shortMessage } = await subprocess;
    throw new Error(`cannot start ${command}: ${START_FAILURES[errorCode(cause) ?? ""] ?? shortMessage}`);
  }
  const child = subprocess as unknown as ChildProcessWithoutNullStreams;
  const exited = once(child, "exit").then(
    ([code, signal]) => code ?? 128 + constants.signals[signal as NodeJS.Signals],
  );
  child.stdin.on("error", () => {});
  return { child, exited, end: () => void (guard ? guard.stdin.end() : child.kill()) };
}
