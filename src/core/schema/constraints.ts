import { isStructured } from "../protocol/json.js";
import { NATIVE, NATIVE_SCHEMAS } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { choicesOf, LONG, ONLY_SHOWN } from "./walk.js";

/** What repair has to follow anyway, and so checks as it goes, and what asserts nothing. */
const SETTLED_BY_REPAIR = new Set([
  ...["type", "enum", "const", "anyOf", "$ref", "items", "prefixItems", "additionalItems"],
  ...["properties", "required", "additionalProperties"],
  ...["description", "title", "default", "examples", "deprecated", "$schema", "$id", "$defs", "definitions", NATIVE],
  ...[ONLY_SHOWN, LONG],
]);
/** Their meaning depends on the keywords beside them. */
const NEEDS_SIBLINGS = ["patternProperties", "unevaluatedProperties", "unevaluatedItems"];

const remainders = new WeakMap<JsonSchema, JsonSchema | null>();

/** The keywords of a node that are left for the validator once a value has been repaired, or `null` for none. */
export function remainderOf(schema: JsonSchema): JsonSchema | null {
  let remainder = remainders.get(schema);
  if (remainder !== undefined) return remainder;
  const whole = NEEDS_SIBLINGS.some((keyword) => keyword in schema) || choicesOf(schema)?.some(isStructured);
  // The URL parser takes addresses in any script, which the "uri" format refuses. Making a bigint checks its digits.
  const isSettled = (keyword: string): boolean =>
    SETTLED_BY_REPAIR.has(keyword) ||
    (keyword === "format" && schema[NATIVE] === "URL") ||
    (keyword === "pattern" && schema.pattern === NATIVE_SCHEMAS.bigint.pattern && schema[NATIVE] === "bigint");
  const entries = Object.entries(schema).filter(([keyword]) => !isSettled(keyword));
  remainder = entries.length > 0 ? Object.fromEntries(entries) : null;
  if (whole) remainder = schema;
  remainders.set(schema, remainder);
  return remainder;
}
