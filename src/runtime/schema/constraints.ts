import { createRequire } from "node:module";
import { NATIVE } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { choicesOf } from "./walk.js";

type Library = typeof import("@cfworker/json-schema");

/** What repair has to follow anyway, and so checks as it goes, and what asserts nothing. */
const SETTLED_BY_REPAIR = new Set([
  ...["type", "enum", "const", "anyOf", "$ref", "items", "prefixItems", "additionalItems"],
  ...["properties", "required", "additionalProperties"],
  ...["description", "title", "default", "examples", "deprecated", "$schema", "$id", "$defs", "definitions", NATIVE],
]);
/** Their meaning depends on the keywords beside them. */
const NEEDS_SIBLINGS = ["patternProperties", "unevaluatedProperties", "unevaluatedItems"];

const remainders = new WeakMap<JsonSchema, JsonSchema | null>();
const lookups = new WeakMap<JsonSchema, ReturnType<Library["dereference"]>>();
let library: Library | undefined;

/** Checks a node's other keywords with the validator, which loads only when a schema has one. */
export function brokenConstraint(root: JsonSchema, schema: JsonSchema, value: unknown): string | undefined {
  const remainder = remainderOf(schema);
  if (!remainder) return undefined;
  const require = createRequire(import.meta.url);
  library ??= require("@cfworker/json-schema") as Library;
  const lookup = lookups.get(root) ?? library.dereference(root);
  lookups.set(root, lookup);
  return library.validate(value, remainder, "2020-12", lookup).errors.at(-1)?.error;
}

function remainderOf(schema: JsonSchema): JsonSchema | null {
  let remainder = remainders.get(schema);
  if (remainder !== undefined) return remainder;
  const whole = NEEDS_SIBLINGS.some((keyword) => keyword in schema) || choicesOf(schema)?.some(isStructured);
  // The URL parser takes addresses in any script, which the "uri" format refuses.
  const isSettled = (keyword: string): boolean =>
    SETTLED_BY_REPAIR.has(keyword) || (keyword === "format" && schema[NATIVE] === "URL");
  const entries = Object.entries(schema).filter(([keyword]) => !isSettled(keyword));
  remainder = entries.length > 0 ? Object.fromEntries(entries) : null;
  if (whole) remainder = schema;
  remainders.set(schema, remainder);
  return remainder;
}

export function isStructured(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}
