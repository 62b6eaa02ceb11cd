import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, realpathSync } from "node:fs";
import { constants as system } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { isatty } from "node:tty";
import { SDK_NAME } from "../../core/environment/own-package.js";
import { readPackageJson } from "../../core/environment/package-json.js";
import { isFile } from "../../core/environment/source-files.js";
import { SetupError, UsageError } from "../../core/protocol/errors.js";
import { parseJson } from "../../core/protocol/json.js";

/** The arguments, and the programs that were tried for them. A version manager's shim may lead back to this CLI. */
const PASSED_ON = "GOLEM_PASSED_ON";
const SIGNALS = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"] as const;
/** A terminal sends these to the host itself, which may take a second one as an order to quit at once. */
const FROM_KEYS = ["SIGINT", "SIGQUIT"];

/** Runs a command of the Golem host, whose program is also called golem, and ends as that does. */
export async function runHostProgram(args: string[]): Promise<void> {
  const earlier = parseJson(process.env[PASSED_ON] ?? "") as { args?: string[]; tried?: string[] } | undefined;
  // The host's own children inherit the variable, and their commands start afresh.
  const tried = (`${earlier?.args}` === `${args}` && earlier?.tried) || [];
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const program = folders.map((folder) => join(folder, "golem")).find((file) => !tried.includes(file) && isOther(file));
  if (!program) throw noHost(args[0]);
  const env = { ...process.env, [PASSED_ON]: JSON.stringify({ args, tried: [...tried, program] }) };
  // From Node 22.15 on, the host can take this process's place.
  (process as { execve?(file: string, args: string[], env: object): never }).execve?.(program, [program, ...args], env);
  await runAsChild(program, args, env);
}

function isOther(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    const real = realpathSync(file);
    return isFile(real) && !(real.endsWith("golem.js") && readPackageJson(join(real, "../.."))?.name === SDK_NAME);
  } catch {
    return false;
  }
}

async function runAsChild(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<void> {
  // The guard's input ends when this process does, by SIGKILL too.
  const guard = spawn("/bin/sh", ["-c", 'read pid; read end; kill "$pid"'], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  }).on("error", () => {});
  const hasTerminal = [0, 1, 2].some(isatty);
  for (const signal of SIGNALS)
    process.on(signal, () => (hasTerminal && FROM_KEYS.includes(signal)) || host.kill(signal));
  const host = spawn(program, args, { stdio: "inherit", env });
  guard.stdin.on("error", () => {}).write(`${host.pid}\n`);
  const [code, signal] = (await once(host, "exit")
    .catch((error: Error) => Promise.reject(new SetupError(`cannot run ${program}: ${error.message}`)))
    .finally(() => guard.kill("SIGKILL"))) as [number | null, NodeJS.Signals];
  if (code === null) process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(code ?? 128 + system.signals[signal]);
}

function noHost(command: string | undefined): UsageError {
  const here =
    command === "version"
      ? "For the TypeScript SDK's version, use --version."
      : "To run extensions with no host, use `golem dev`.";
  return new UsageError(
    `\`golem ${command}\` is a command of the Golem host, whose program is also called golem, and is not on PATH. Install it, or add its folder to PATH. ${here}`,
  );
}
