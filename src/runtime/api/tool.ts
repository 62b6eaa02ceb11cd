import type { StandardSchemaV1 } from "@standard-schema/spec";
import { asToolError } from "../call/failures.js";
import { callable } from "../call/tool-run.js";
import type { Arguments, Callable, ToolContext, ToolOptions } from "../call/types.js";
import { Catalog } from "../catalog/catalog.js";
import { type AnyFunction, DEFINITION, type Definition, define } from "../catalog/definition.js";
import { handlerOf } from "../catalog/listing.js";
import type { ArgumentsOfSchema, EarlyZodSchema } from "./infer.js";
import type { ArgumentsOf, Introspected } from "./introspected.js";

/** A tool of this extension. Its `call` takes the same pipeline as a model's. */
export interface Tool<Args = Arguments, Result = unknown> extends Callable<Args, Result> {
  /** Never set: it tells a tool from a remote one. */
  readonly "~tool": true;
}

type Options<Args, Result> = ToolOptions<NoInfer<Args>, NoInfer<Awaited<Result>>>;

/** Makes a tool whose arguments a Zod, Valibot or ArkType schema describes. */
export function tool<Schema extends StandardSchemaV1, Result>(
  options: Options<StandardSchemaV1.InferOutput<Schema>, Result> & {
    input: Schema;
    run(args: StandardSchemaV1.InferOutput<Schema>, context: ToolContext): Result;
  },
): Tool<StandardSchemaV1.InferInput<Schema>, Awaited<Result>>;
/** Makes a tool whose arguments a schema of Zod 3.23 describes. */
export function tool<Input, Output, Result>(
  options: Options<Output, Result> & {
    input: EarlyZodSchema<Input, Output>;
    run(args: Output, context: ToolContext): Result;
  },
): Tool<Input, Awaited<Result>>;
/** Makes a tool whose arguments a JSON Schema, such as one from TypeBox, describes. */
export function tool<const Schema extends object, Result>(
  options: Options<ArgumentsOfSchema<Schema>, Result> & {
    input: Schema & { "~standard"?: never };
    run(args: ArgumentsOfSchema<Schema>, context: ToolContext): Result;
  },
): Tool<ArgumentsOfSchema<Schema, "caller">, Awaited<Result>>;
/** Makes a tool whose arguments are `run`'s parameters, or the properties of its one object parameter. */
export function tool<Parameters extends unknown[], Result>(
  options: Options<ArgumentsOf<Parameters>, Result> & { input?: never; run: Introspected<Parameters, Result> },
): Tool<ArgumentsOf<Parameters>, Awaited<Result>>;
export function tool(options: object): Tool {
  return toolOf(define(options as ToolOptions & { run: AnyFunction }));
}

export function toolOf<Args, Result>(definition: Definition): Tool<Args, Result> {
  const self = Object.assign(
    callable<Args, Result>((otherName) => async (args, request) => {
      try {
        // A tool that no set lists is a set of its own, where no model needs its name.
        if (!definition.listings) {
          void new Catalog({}, { isStandIn: true }).add(
            (definition.name ?? definition.defaultName) ? self : { tool: self },
          );
        }
      } catch (error) {
        throw asToolError(definition.name ?? "tool", error);
      }
      return handlerOf(definition, otherName)(args, request);
    }),
    { [DEFINITION]: definition },
  );
  return self as unknown as Tool<Args, Result>;
}
