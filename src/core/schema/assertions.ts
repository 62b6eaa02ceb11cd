import { isStructured } from "../protocol/json.js";
import { REGEX_LENGTH } from "../protocol/limits.js";
import { isUrl, NATIVE, NATIVE_SCHEMAS, ownMember } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { lazyRequire } from "../util/lazy-require.js";
import { preview } from "./explain.js";
import { CheckAbandoned } from "./matching.js";
import { choicesOf, MARKS } from "./walk.js";

type Library = typeof import("@cfworker/json-schema");

/** The keywords that look at one value alone. The library checks each of them in linear time. */
const SIMPLE_KEYWORDS = new Set([
  ...["type", "required", "dependentRequired", "minProperties", "maxProperties", "minItems", "maxItems"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "format"],
]);

/**
 * Formats checked here: the library's `url` takes exponential time and refuses `localhost`, and its `regex` is not
 * linear.
 */
const OWN_FORMATS: Record<string, (text: string, library: Library) => boolean> = {
  url: (text) => /^(https?|ftp):\/\/[^/\\]/i.test(text) && !/\s/.test(text) && isUrl(text),
  regex: (text, { format }) => text.length <= REGEX_LENGTH && Boolean(format.regex?.(text)),
};

const simpleParts = new WeakMap<JsonSchema, JsonSchema | null>();
let library: Library | undefined;

/** The first of a schema's simple keywords that the value breaks. The library loads only when a schema has one. */
export function brokenAssertion(schema: JsonSchema, value: unknown, checksFormat = true): string | undefined {
  const simple = simplePartOf(schema);
  if (!simple) return undefined;
  if (schema.format && !checksFormat) return brokenAssertion({ ...simple, format: undefined }, value);
  library ??= lazyRequire<Library>("@cfworker/json-schema");
  const ownFormat = ownMember(OWN_FORMATS, String(schema.format)) as (typeof OWN_FORMATS)[string] | undefined;
  const wrongFormat = (): string => `String does not match format "${schema.format}".`;
  if (typeof value === "string" && ownFormat?.(value, library) === false) return wrongFormat();
  try {
    return library.validate(value, simple, "2020-12", {}).errors.at(-1)?.error;
  } catch (error) {
    // Megabytes of text overflow the stack of a format's expression.
    if (error instanceof RangeError) throw new CheckAbandoned(`${preview(value)} is too long for its format`);
    throw error;
  }
}

function simplePartOf(schema: JsonSchema): JsonSchema | null {
  let simple = simpleParts.get(schema);
  if (simple !== undefined) return simple;
  const entries = Object.entries(schema).filter(([keyword]) => SIMPLE_KEYWORDS.has(keyword));
  simple = entries.length > 0 ? Object.fromEntries(entries) : null;
  if (simple && Object.hasOwn(OWN_FORMATS, String(simple.format))) simple.format = undefined;
  simpleParts.set(schema, simple);
  return simple;
}

/** What repair has to follow anyway, and so checks as it goes, and what asserts nothing. */
const SETTLED_BY_REPAIR = new Set([
  ...["type", "enum", "const", "anyOf", "$ref", "items", "prefixItems", "additionalItems"],
  ...["properties", "required", "additionalProperties"],
  ...["description", "title", "default", "examples", "deprecated", "$schema", "$id", "$defs", "definitions"],
  ...MARKS,
]);
/** Keywords whose meaning depends on the keywords beside them. */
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
