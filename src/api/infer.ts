type Flatten<Shape> = { [Key in keyof Shape]: Shape[Key] } & {};

type RequiredKeys<Schema> = Schema extends { required: readonly (infer Key)[] } ? Key : never;

type DefaultedKeys<Properties> = {
  [Key in keyof Properties]: Properties[Key] extends { default: unknown } ? Key : never;
}[keyof Properties];

type FromProperties<Properties, Present, Side> = Flatten<
  { -readonly [Key in keyof Properties as Key extends Present ? Key : never]: FromSchema<Properties[Key], Side> } & {
    -readonly [Key in keyof Properties as Key extends Present ? never : Key]?: FromSchema<Properties[Key], Side>;
  }
>;

type FromObject<Schema, Side> = Schema extends { properties: infer Properties }
  ? FromProperties<Properties, RequiredKeys<Schema> | (Side extends "run" ? DefaultedKeys<Properties> : never), Side>
  : Record<string, Schema extends { additionalProperties: infer Value } ? FromSchema<Value, Side> : unknown>;

type FromType<Type, Schema, Side> = Type extends "object"
  ? FromObject<Schema, Side>
  : Type extends "array"
    ? (Schema extends { items: infer Item } ? FromSchema<Item, Side> : unknown)[]
    : Type extends keyof Primitives
      ? Primitives[Type]
      : Schema extends { properties: object }
        ? FromObject<Schema, Side>
        : unknown;

interface Primitives {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
  bigint: bigint;
}

/**
 * The type that a literal JSON Schema describes. A property that has a default is always there for `run`, and is
 * optional for a caller.
 */
type FromSchema<Schema, Side = "run"> = Schema extends { const: infer Value }
  ? Value
  : Schema extends { enum: readonly (infer Value)[] }
    ? Value
    : Schema extends { anyOf: readonly (infer Branch)[] } | { oneOf: readonly (infer Branch)[] }
      ? FromSchema<Branch, Side>
      : Schema extends { type: infer Type }
        ? FromType<Type extends readonly (infer One)[] ? One : Type, Schema, Side>
        : unknown;

/**
 * The type of the arguments that a JSON Schema describes. TypeBox before 1.0 gives it in `static`. A schema whose shape
 * is known only at run time allows any key.
 */
export type ArgumentsOfSchema<Schema, Side = "run"> = Schema extends { static: infer Stated }
  ? Stated
  : unknown extends FromSchema<Schema, Side>
    ? Record<string, unknown>
    : FromSchema<Schema, Side>;

/** A schema of Zod 3.23, which predates Standard Schema. */
export interface EarlyZodSchema<Input, Output> {
  readonly _input: Input;
  readonly _output: Output;
}
