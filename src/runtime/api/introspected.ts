import type { ToolContext } from "../call/types.js";

/**
 * A function whose schema comes from its signature. A lone function type here would lend its types to parameters that
 * have none written, such as `count = 2`, and so change the schema. Two that differ lend nothing.
 */
export type Introspected<Parameters extends unknown[], Result> =
  ((...parameters: Parameters) => Result) | ((first: never, ...rest: never[]) => Result);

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

type LoneParameter<Parameters> = Parameters extends [ToolContext, infer Only]
  ? NonNullable<Only>
  : Parameters extends [infer Only, ToolContext?]
    ? NonNullable<Only>
    : undefined;

type Spread<Only> = [HasFields<Only>] extends [true] ? Only : LooseArguments;

export type ArgumentsOf<Parameters> = Spread<LoneParameter<Required<Parameters>>>;
