import type { StandardSchemaV1 } from "@standard-schema/spec";
import { asToolError } from "../core/call/failures.js";
import { callable } from "../core/call/tool-run.js";
import type { Arguments, Callable, ToolContext, ToolOptions } from "../core/call/types.js";
import { Catalog } from "../core/catalog/catalog.js";
import { type AnyFunction, DEFINITION, type Definition, define } from "../core/catalog/definition.js";
import { handlerOf } from "../core/catalog/listing.js";
import { currentExtension } from "./ambient.js";
import type { ArgumentsOfSchema, EarlyZodSchema } from "./infer.js";
import type { ArgumentsOf, Introspected } from "./introspected.js";

/** A tool of this extension. A call from your code is validated and checked just as a call from the model is. */
export interface Tool<Args = Arguments, Result = unknown> extends Callable<Args, Result> {
  /** A marker for TypeScript, which keeps a remote tool out of a list of tools. It has no value at run time. */
  readonly "~tool": true;
}

type Options<Args, Result> = ToolOptions<NoInfer<Args>, NoInfer<Awaited<Result>>>;

/**
 * Makes a tool whose arguments are described by a Zod, Valibot or ArkType schema.
 * @example
 * import { z } from "zod";
 *
 * export const greet = tool({
 *   description: "Greet somebody.",
 *   input: z.object({ name: z.string().min(1) }),
 *   run: ({ name }) => `Hello, ${name}!`,
 * });
 */
export function tool<Schema extends StandardSchemaV1, Result>(
  options: Options<StandardSchemaV1.InferOutput<Schema>, Result> & {
    input: Schema;
    run(args: StandardSchemaV1.InferOutput<Schema>, context: ToolContext): Result;
  },
): Tool<StandardSchemaV1.InferInput<Schema>, Awaited<Result>>;
/**
 * Makes a tool whose arguments are described by a Zod 3.23 schema.
 * @example
 * import { z } from "zod";
 *
 * export const greet = tool({ input: z.object({ name: z.string() }), run: ({ name }) => `Hello, ${name}!` });
 */
export function tool<Input, Output, Result>(
  options: Options<Output, Result> & {
    input: EarlyZodSchema<Input, Output>;
    run(args: Output, context: ToolContext): Result;
  },
): Tool<Input, Awaited<Result>>;
/**
 * Makes a tool whose arguments are described by a JSON Schema, which may come from TypeBox.
 * @example
 * export const greet = tool({
 *   description: "Greet somebody.",
 *   input: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
 *   run: ({ name }) => `Hello, ${name}!`,
 * });
 */
export function tool<const Schema extends object, Result>(
  options: Options<ArgumentsOfSchema<Schema>, Result> & {
    input: Schema & { "~standard"?: never };
    run(args: ArgumentsOfSchema<Schema>, context: ToolContext): Result;
  },
): Tool<ArgumentsOfSchema<Schema, "caller">, Awaited<Result>>;
/**
 * Makes a tool with options, such as a time limit or a permission. Its arguments are the parameters of `run`, or the
 * properties of its one object parameter.
 * @example
 * export const pay = tool({
 *   description: "Pay an amount, in euros.",
 *   permission: ({ args }) => (args.amount > 100 ? "ask" : undefined),
 *   run: ({ amount }: { amount: number }) => `Paid ${amount}.`,
 * });
 */
export function tool<Parameters extends unknown[], Result>(
  options: Options<ArgumentsOf<Parameters>, Result> & { input?: never; run: Introspected<Parameters, Result> },
): Tool<ArgumentsOf<Parameters>, Awaited<Result>>;
export function tool(options: object): Tool {
  return toolOf(define(currentExtension(), options as ToolOptions & { run: AnyFunction }));
}

export function toolOf<Args, Result>(definition: Definition): Tool<Args, Result> {
  const self = Object.assign(
    callable<Args, Result>((otherName) => async (args, request) => {
      try {
        // A tool that no set lists is a set of its own, where no model needs its name.
        if (!definition.listings) {
          void new Catalog(currentExtension(), {}, { isImplicit: true }).add(
            (definition.name ?? definition.defaultName) ? self : { tool: self },
          );
        }
      } catch (error) {
        throw asToolError({ extension: currentExtension(), name: definition.name ?? "tool" }, error);
      }
      return handlerOf(definition, otherName)(args, request);
    }),
    { [DEFINITION]: definition },
  );
  return self as unknown as Tool<Args, Result>;
}
