import { createRequire } from "node:module";
import { REGEX_LENGTH } from "../protocol/limits.js";
import { isUrl, ownMember } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { preview } from "./explain.js";
import { CheckAbandoned } from "./matching.js";

type Library = typeof import("@cfworker/json-schema");

/** The keywords that look at one value alone. The library checks each of them in linear time. */
const SIMPLE_KEYWORDS = new Set([
  ...["type", "required", "dependentRequired", "minProperties", "maxProperties", "minItems", "maxItems"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "format"],
]);

/** Its expression for `url` takes exponential time and refuses `localhost`, and compiling a `regex` is not linear. */
const OWN_FORMATS: Record<string, (text: string, library: Library) => boolean> = {
  url: (text) => /^(https?|ftp):\/\/[^/\\]/i.test(text) && !/\s/.test(text) && isUrl(text),
  regex: (text, { format }) => text.length <= REGEX_LENGTH && Boolean(format.regex?.(text)),
};

const simpleParts = new WeakMap<JsonSchema, JsonSchema | null>();
let library: Library | undefined;

/** The first of a schema's simple keywords that the value breaks. The library loads only when a schema has one. */
export function brokenAssertion(schema: JsonSchema, value: unknown): string | undefined {
  const simple = simplePartOf(schema);
  if (!simple) return undefined;
  library ??= load();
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

function load(): Library {
  const require = createRequire(import.meta.url);
  return require("@cfworker/json-schema");
}
