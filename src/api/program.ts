import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { ToolOptions } from "../core/call/types.js";
import { type AnyFunction, define } from "../core/catalog/definition.js";
import { SetupError } from "../core/protocol/errors.js";
import { PROGRAM_OUTPUT_BYTES } from "../core/protocol/limits.js";
import type { JsonSchema } from "../core/protocol/wire.js";
import { execute, type ProgramResult } from "../features/programs/execute.js";
import { currentExtension } from "./ambient.js";
import type { ArgumentsOfSchema, EarlyZodSchema } from "./infer.js";
import type { ArgumentsOf, Introspected } from "./introspected.js";
import { type Tool, toolOf } from "./tool.js";

/** How to run a program, besides its arguments. */
export interface ProgramSettings {
  /** The folder in which the program runs. Default: the extension's folder. */
  cwd?: string;
  /** Variables to add. The program inherits no secret, so give it here those that it needs. */
  env?: Record<string, string | undefined>;
  /** How many bytes to keep of each of stdout and stderr. Default: 256 KiB. */
  maxOutput?: number;
}

type Options<Args> = ToolOptions<NoInfer<Args>, ProgramResult> & ProgramSettings & { command: string };

export const PROGRAM_RESULT: JsonSchema = {
  type: "object",
  properties: { exitCode: { type: "integer" }, stdout: { type: "string" }, stderr: { type: "string" } },
  required: ["exitCode", "stdout", "stderr"],
};

/**
 * Makes a tool that runs a program, with no shell. `input` is a Zod, Valibot or ArkType schema of the tool's arguments,
 * and `args` turns them into the command line.
 * @example
 * import { z } from "zod";
 *
 * export const diskUsage = program({
 *   description: "The size of a folder.",
 *   command: "du",
 *   input: z.object({ folder: z.string() }),
 *   args: ({ folder }) => ["-sh", "--", folder],
 * });
 */
export function program<Schema extends StandardSchemaV1>(
  options: Options<StandardSchemaV1.InferOutput<Schema>> & {
    input: Schema;
    args(args: StandardSchemaV1.InferOutput<Schema>): readonly string[];
  },
): Tool<StandardSchemaV1.InferInput<Schema>, ProgramResult>;
/**
 * Makes a tool that runs a program, with no shell. `input` is a Zod 3.23 schema of the tool's arguments, and `args`
 * turns them into the command line.
 * @example
 * import { z } from "zod";
 *
 * const input = z.object({ folder: z.string() });
 * export const diskUsage = program({ command: "du", input, args: ({ folder }) => ["-sh", "--", folder] });
 */
export function program<Input, Output>(
  options: Options<Output> & { input: EarlyZodSchema<Input, Output>; args(args: Output): readonly string[] },
): Tool<Input, ProgramResult>;
/**
 * Makes a tool that runs a program, with no shell. `input` is a JSON Schema of the tool's arguments, and `args` turns
 * them into the command line.
 * @example
 * export const diskUsage = program({
 *   description: "The size of a folder.",
 *   command: "du",
 *   input: { type: "object", properties: { folder: { type: "string" } }, required: ["folder"] },
 *   args: ({ folder }) => ["-sh", "--", folder],
 * });
 */
export function program<const Schema extends object>(
  options: Options<ArgumentsOfSchema<Schema>> & {
    input: Schema & { "~standard"?: never };
    args(args: ArgumentsOfSchema<Schema>): readonly string[];
  },
): Tool<ArgumentsOfSchema<Schema, "caller">, ProgramResult>;
/**
 * Makes a tool that runs a program, with no shell. `args` is a fixed command line, or a function that makes one. That
 * function's parameters are the tool's arguments.
 * @example
 * export const history = program({
 *   description: "The latest commits.",
 *   command: "git",
 *   args: (count: Integer = 5) => ["log", "--oneline", `--max-count=${count}`],
 * });
 */
export function program<Parameters extends unknown[]>(
  options: Options<ArgumentsOf<Parameters>> & {
    input?: never;
    args?: readonly string[] | Introspected<Parameters, readonly string[]>;
  },
): Tool<ArgumentsOf<Parameters>, ProgramResult>;
export function program(given: object): Tool<unknown, ProgramResult> {
  const all = given as Options<Record<string, unknown>> & { input?: unknown; args?: readonly string[] | AnyFunction };
  const { command, args = [], cwd, env, maxOutput = PROGRAM_OUTPUT_BYTES, ...options } = all;
  if (typeof command !== "string" || !command) throw new SetupError('program() needs a `command`, such as "git".');
  const isFixed = typeof args !== "function";
  const run = isFixed ? () => args : args;
  const input = options.input ?? (isFixed ? { type: "object", properties: {} } : undefined);
  const { streams } = options;
  return toolOf({
    ...define(currentExtension(), { ...(options as ToolOptions), input, run }),
    output: PROGRAM_RESULT,
    invoke(parameters, context) {
      const list: unknown = Reflect.apply(run, undefined, parameters);
      if (!Array.isArray(list) || list.some((arg) => typeof arg !== "string")) {
        throw new TypeError(`the \`args\` of ${command} must be a list of strings`);
      }
      return execute(currentExtension(), {
        ...{ command, args: list, cwd, env, maxOutput, signal: context.signal },
        stdin: streams?.stdin ? context.stdin : undefined,
        stdout: streams?.stdout ? context.stdout : undefined,
        stderr: streams?.stderr ? context.stderr : undefined,
      });
    },
  });
}
