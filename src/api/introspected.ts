import type { ToolContext } from "../core/call/types.js";

/**
 * A function whose schema comes from its signature. This is a union on purpose. Given a single function type,
 * TypeScript would use it to type a parameter that has no annotation, such as `count = 2`, and that would change the
 * schema. It does not do that with a union of two different function types.
 */
export type Introspected<Parameters extends unknown[], Result> =
  ((...parameters: Parameters) => Result) | ((first: never, ...rest: never[]) => Result);

/**
 * The arguments of a tool whose function has plain parameters. TypeScript's types do not hold the names of parameters,
 * so any key is allowed. To get exact types, give the function one object parameter.
 */
// biome-ignore lint/suspicious/noExplicitAny: `unknown` would force a cast in every hook
export type LooseArguments = Record<string, any>;

/** A parameter of one of these types is one argument. Primitives are listed because `Integer` extends `object` too. */
type SingleArgument =
  | (string | number | boolean | bigint)
  | (readonly unknown[] | Date | URL | ReadonlySet<unknown> | ReadonlyMap<unknown, unknown> | ToolContext);

/** Whether a lone parameter's properties become the arguments. As in the compiler, a union's and a record's do not. */
type HasFields<Given, Whole = Given> = Given extends SingleArgument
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
