import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type AnyFunction, DEFINITION, type Definition, define } from "./definition.js";
import { asToolError } from "./failures.js";
import { Registry } from "./registry.js";
import type { ArgumentsOfSchema } from "./schema/infer.js";
import { callable } from "./streams/tool-run.js";
import type { Arguments, Callable, ToolContext, ToolOptions } from "./types.js";

/** A tool of this extension. Its `call` takes the same pipeline as a model's. */
export interface Tool<Args = Arguments, Result = unknown> extends Callable<Args, Result> {
  /** Never set: it tells a tool from a remote one. */
  readonly "~tool": true;
}

type Options<Args, Result> = ToolOptions<NoInfer<Args>, NoInfer<Awaited<Result>>>;

/** Types cannot see parameters' names, so the arguments of a function with plain parameters are loosely typed. */
// biome-ignore lint/suspicious/noExplicitAny: `unknown` would force a cast in every hook
export type LooseArguments = Record<string, any>;

/** A branded primitive, such as `Integer`, is an `object` too. */
type StandsUnderItsName =
  | (string | number | boolean | bigint)
  | (readonly unknown[] | Date | URL | ReadonlySet<unknown> | ReadonlyMap<unknown, unknown> | ToolContext);

/** As the compiler decides it: a union and a map have no properties to spread. */
type HasFields<Given, Whole = Given> = Given extends StandsUnderItsName
  ? false
  : Given extends object
    ? [Whole] extends [Given]
      ? string extends keyof Given
        ? false
        : true
      : false
    : false;

type IsLoneObject<First> = [HasFields<NonNullable<First>>] extends [true] ? true : false;

export type ArgumentsOf<First> = IsLoneObject<First> extends true ? NonNullable<First> : LooseArguments;

/** Makes a tool whose arguments a Zod, Valibot or ArkType schema describes. */
export function tool<Schema extends StandardSchemaV1, Result>(
  options: Options<StandardSchemaV1.InferOutput<Schema>, Result> & {
    input: Schema;
    run(args: StandardSchemaV1.InferOutput<Schema>, context: ToolContext): Result;
  },
): Tool<StandardSchemaV1.InferInput<Schema>, Awaited<Result>>;
/** Makes a tool whose arguments a JSON Schema describes. */
export function tool<const Schema extends object, Result>(
  options: Options<ArgumentsOfSchema<Schema>, Result> & {
    input: Schema & { "~standard"?: never };
    run(args: ArgumentsOfSchema<Schema>, context: ToolContext): Result;
  },
): Tool<ArgumentsOfSchema<Schema, "caller">, Awaited<Result>>;
/** Makes a tool whose arguments are the properties of `run`'s first parameter. */
export function tool<First, Result>(
  options: Options<ArgumentsOf<First>, Result> & {
    input?: never;
    run: (first: First, ...rest: IsLoneObject<First> extends true ? [context: ToolContext] : never[]) => Result;
  },
): Tool<ArgumentsOf<First>, Awaited<Result>>;
/** Makes a tool whose arguments are `run`'s parameters. */
export function tool<Result>(
  options: Options<LooseArguments, Result> & { input?: never; run: (...parameters: never[]) => Result },
): Tool<LooseArguments, Awaited<Result>>;
export function tool(options: object): Tool {
  return toolOf(define(options as ToolOptions & { run: AnyFunction }));
}

export function toolOf<Args, Result>(definition: Definition): Tool<Args, Result> {
  const self = Object.assign(
    callable<Args, Result>((otherName) => async (args, invocation) => {
      try {
        // A tool that no set lists is a set of its own, where no model needs its name.
        if (!definition.home) Registry.of(definition.name ? self : { tool: self });
      } catch (error) {
        throw asToolError(definition.name ?? "tool", error);
      }
      const { registry, name } = definition.home as NonNullable<Definition["home"]>;
      return registry.performer(otherName ?? name)(args, invocation);
    }),
    { [DEFINITION]: definition },
  );
  return self as unknown as Tool<Args, Result>;
}
