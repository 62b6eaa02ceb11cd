import { resolve } from "node:path";
import { currentScope } from "../core/call/call.js";
import { Cancellation } from "../core/call/cancellation.js";
import { timedOut } from "../core/call/failures.js";
import type { ToolContext, ToolOptions } from "../core/call/types.js";
import { define } from "../core/catalog/definition.js";
import { LONGEST_TIMER_MS, PROGRAM_OUTPUT_BYTES, SCRIPT_MS } from "../core/protocol/limits.js";
import { setTimeLimit } from "../core/util/time-limit.js";
import { execute, type ProgramResult } from "../features/programs/execute.js";
import { currentExtension } from "./ambient.js";
import { PROGRAM_RESULT, type ProgramSettings } from "./program.js";
import { type Tool, toolOf } from "./tool.js";

/** The arguments of the tool that `bash()` makes. */
export interface BashArguments {
  /** The script to run. */
  script: string;
  /** The folder to run it in. A relative path starts at the `cwd` that was given to `bash()`. */
  cwd?: string;
  /** How long the script may run, in seconds. It cannot be more than the tool's own time limit. */
  timeout?: number;
}

/**
 * Makes a tool that runs any bash script that the model writes. It is not sandboxed: the script can do whatever the
 * extension can.
 * @example
 * export const tools = [bash({ permission: "ask" })];
 */
export function bash(
  given: Omit<ToolOptions<BashArguments, ProgramResult>, "streams"> & ProgramSettings = {},
): Tool<BashArguments, ProgramResult> {
  const { cwd: base, env, maxOutput = PROGRAM_OUTPUT_BYTES, ...options } = given;
  const limit = Math.min(options.timeout ?? SCRIPT_MS, LONGEST_TIMER_MS) / 1000;
  const input = {
    type: "object",
    properties: {
      script: { type: "string", description: "The script to run." },
      cwd: { type: "string", description: "The folder to run it in." },
      timeout: {
        type: "number",
        description: "Seconds until it is stopped.",
        minimum: 0.001,
        maximum: limit,
        default: limit,
      },
    },
    required: ["script"],
  };

  async function run({ script, cwd, timeout = limit }: BashArguments, context: ToolContext): Promise<ProgramResult> {
    const stop = new Cancellation();
    const stopFollowing = stop.follow(context.signal);
    const scope = currentScope();
    const timer = setTimeLimit(
      () => stop.cancel(timedOut("the script", timeout * 1000, scope?.outputSoFar?.())),
      timeout * 1000,
    );
    try {
      const folder = resolve(base ?? "", cwd ?? "");
      return await execute(currentExtension(), {
        command: "bash",
        args: ["-c", "--", script],
        cwd: folder,
        env,
        maxOutput,
        signal: stop.signal,
      });
    } finally {
      clearTimeout(timer);
      stopFollowing();
    }
  }

  const description = "Run a bash script, and get its exit code and output.";
  const definition = define(currentExtension(), { description, ...(options as ToolOptions), input, run });
  return toolOf({ ...definition, defaultName: "bash", output: PROGRAM_RESULT });
}
