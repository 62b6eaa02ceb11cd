import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { ToolOptions } from "../call/types.js";
import { type AnyFunction, define } from "../catalog/definition.js";
import { execute, type ProgramResult } from "../programs/execute.js";
import { SetupError } from "../protocol/errors.js";
import { PROGRAM_OUTPUT_BYTES } from "../protocol/limits.js";
import type { JsonSchema } from "../protocol/wire.js";
import type { ArgumentsOfSchema, EarlyZodSchema } from "./infer.js";
import type { ArgumentsOf, Introspected } from "./introspected.js";
import { type Tool, toolOf } from "./tool.js";

/** How to run a program, besides its arguments. */
export interface ProgramSettings {
  cwd?: string;
  /** Added to the extension's own environment. */
  env?: Record<string, string | undefined>;
  /** The bytes kept of each output. Default: 256 KiB. */
  maxOutput?: number;
}

type Options<Args> = ToolOptions<NoInfer<Args>, ProgramResult> & ProgramSettings & { command: string };

export const PROGRAM_RESULT: JsonSchema = {
  type: "object",
  properties: { exitCode: { type: "integer" }, stdout: { type: "string" }, stderr: { type: "string" } },
  required: ["exitCode", "stdout", "stderr"],
};

/** Makes a tool of a program, whose arguments `args` builds from what `input` describes. No shell is involved. */
export function program<Schema extends StandardSchemaV1>(
  options: Options<StandardSchemaV1.InferOutput<Schema>> & {
    input: Schema;
    args(args: StandardSchemaV1.InferOutput<Schema>): readonly string[];
  },
): Tool<StandardSchemaV1.InferInput<Schema>, ProgramResult>;
export function program<Input, Output>(
  options: Options<Output> & { input: EarlyZodSchema<Input, Output>; args(args: Output): readonly string[] },
): Tool<Input, ProgramResult>;
export function program<const Schema extends object>(
  options: Options<ArgumentsOfSchema<Schema>> & {
    input: Schema & { "~standard"?: never };
    args(args: ArgumentsOfSchema<Schema>): readonly string[];
  },
): Tool<ArgumentsOfSchema<Schema, "caller">, ProgramResult>;
/**
 * Makes a tool of a program. The parameters of `args` are the tool's arguments; no shell is involved.
 * @example program({ name: "log", command: "git", args: (count: Integer = 5) => ["log", `-${count}`] })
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
    ...define({ ...(options as ToolOptions), input, run }),
    output: PROGRAM_RESULT,
    invoke(parameters, context) {
      const list: unknown = Reflect.apply(run, undefined, parameters);
      if (!Array.isArray(list) || list.some((arg) => typeof arg !== "string")) {
        throw new TypeError(`the \`args\` of ${command} must be a list of strings`);
      }
      return execute({
        ...{ command, args: list, cwd, env, maxOutput, signal: context.signal },
        stdin: streams?.stdin ? context.stdin : undefined,
        stdout: streams?.stdout ? context.stdout : undefined,
        stderr: streams?.stderr ? context.stderr : undefined,
      });
    },
  });
}
