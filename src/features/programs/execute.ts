import { stat } from "node:fs/promises";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { currentScope } from "../../core/call/call.js";
import type { Environment } from "../../core/environment/settings.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { invalidArguments } from "../../core/schema/explain.js";
import { Capture } from "../../core/streams/capture.js";
import { settlesWithin } from "../../core/util/waiting.js";
import { environmentForPrograms } from "./environment.js";
import { startProcessGroup } from "./process-group.js";

/** How a program ended. A non-zero `exitCode` is a result like any other. */
export interface ProgramResult {
  /** The program's exit status. */
  exitCode: number;
  /** What it wrote to standard output. */
  stdout: string;
  /** What it wrote to standard error. */
  stderr: string;
}

export interface Execution {
  command: string;
  args: readonly string[];
  cwd?: string;
  env?: Environment;
  maxOutput: number;
  signal: AbortSignal;
  stdin?: Readable;
  /** An output with a stream goes there, live, and not into the result. */
  stdout?: Writable;
  stderr?: Writable;
}

/** Longer than the guard takes to reach SIGKILL. */
const OUTPUT_DRAIN_MS = 1500;

export async function execute(
  extension: Extension,
  { command, args, cwd, env, maxOutput, signal, ...streams }: Execution,
): Promise<ProgramResult> {
  if (args.some((arg) => arg.includes("\0")))
    throw invalidArguments(command, ["a program cannot be given a NUL character"]);
  if (cwd !== undefined && !(await stat(cwd).catch(() => undefined))?.isDirectory()) {
    throw new ToolError(`cannot run ${command} in ${JSON.stringify(cwd)}: there is no such folder`, {
      kind: "constraint",
    });
  }
  signal.throwIfAborted();
  const surroundings = { cwd, env: { ...environmentForPrograms(extension), ...env } };
  const { child, exited, end } = await startProcessGroup(command, args, surroundings).catch((error: Error) => {
    throw new ToolError(error.message, { kind: "unavailable" });
  });
  signal.addEventListener("abort", end);
  if (signal.aborted) end();

  let stdinFailure: unknown;
  if (streams.stdin) {
    streams.stdin.pipe(child.stdin);
    streams.stdin.once("error", (error) => {
      stdinFailure = error;
      end();
    });
  } else child.stdin.end();
  const captures = { stdout: new Capture(maxOutput), stderr: new Capture(maxOutput) };
  const scope = currentScope();
  if (scope) scope.outputSoFar = () => labelled(captures);
  const outputs = (["stdout", "stderr"] as const).map((name) => {
    child[name].pipe(streams[name] ?? captures[name], { end: false });
    return { source: child[name], target: streams[name], done: finished(child[name]).catch(() => {}) };
  });

  const exitCode = await exited;
  // What the program left in the background would hold its outputs open, and so the call.
  end();
  signal.removeEventListener("abort", end);
  for (const { source, target, done } of outputs) {
    // A process that left the group may still hold the pipe. Only a slow reader is worth waiting for.
    while (!(await settlesWithin(done, OUTPUT_DRAIN_MS)) && target?.writableNeedDrain && !signal.aborted);
    source.destroy();
  }
  signal.throwIfAborted();
  if (stdinFailure) throw stdinFailure;
  return { exitCode, stdout: textOf(captures.stdout), stderr: textOf(captures.stderr) };
}

function labelled(captures: Record<string, Capture>): string {
  const parts = Object.entries(captures).map(([name, capture]) => [name, textOf(capture)]);
  return parts.map(([name, text]) => (text ? `\n[${name}]\n${text}` : "")).join("");
}

function textOf(capture: Capture): string {
  const fullBytes = capture.fullBytesIfCut;
  return capture.keptText() + (fullBytes ? `\n[truncated: the full output is ${fullBytes} bytes]` : "");
}
