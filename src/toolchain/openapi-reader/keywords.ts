import { isObject, type JsonObject } from "../../core/protocol/json.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { usablePattern } from "../../core/schema/patterns.js";
import { distinct, JSON_TYPES, ONLY_SHOWN, typesOf } from "../../core/schema/walk.js";
import { shorten } from "../../core/util/text.js";
import { isWellFormed, modernized } from "../../features/models/schema/keywords.js";

/** A request's schema is for a model, and a response's only for typed clients. */
export type Side = "input" | "output";

const ARGUMENT_LENGTH = 400;
const FOR_TYPES = ["enum", "const"];
const TYPING = [
  "type",
  "properties",
  "additionalProperties",
  "items",
  "enum",
  "const",
  "$ref",
  "allOf",
  "anyOf",
  "oneOf",
];
/** Descriptions may have HTML. A tag in backticks is being spoken of, and another word in brackets is a placeholder. */
const BLOCK_TAG = /(?<!`)<\/?(br|p|div|ul|ol|li|h[1-6])\s*\/?>/g;
const INLINE_TAG = /(?<!`)<(a\s[^<>]*|\/a)>/g;
const NOT_FOR_MODELS = ["title", "examples"];

/** Operations share most of their types, so each node is read once. */
const known = { input: new Map<JsonObject, JsonSchema>(), output: new Map<JsonObject, JsonSchema>() };

/** The keywords of a node that hold no schema. One that is malformed is dropped, since it would refuse every call. */
export function ownKeywords(given: JsonObject, side: Side): JsonSchema {
  if (!known[side].has(given)) known[side].set(given, readKeywords(given, side));
  return { ...known[side].get(given) };
}

function readKeywords(given: JsonObject, side: Side): JsonSchema {
  const type = jsonTypesOf(given);
  const nullable = given.nullable ?? given["x-nullable"];
  const choices = Array.isArray(given.enum) ? distinct(given.enum.map((choice) => valueAs(type, choice))) : undefined;
  const values = { enum: choices, default: valueAs(type, given.default) };
  const node = modernized({ ...given, type, nullable, pattern: patternOf(given), ...values });
  const isWanted = (keyword: string): boolean =>
    side === "input" ? !NOT_FOR_MODELS.includes(keyword) : FOR_TYPES.includes(keyword);
  const kept = Object.entries(node).filter(([keyword, value]) => isWanted(keyword) && isWellFormed(keyword, value));
  const typed = node.type === undefined ? {} : { type: node.type };
  if (side === "output") return { ...typed, ...Object.fromEntries(kept) };
  const description = prose(given.description);
  return {
    ...typed,
    ...(description && { description }),
    ...Object.fromEntries(kept),
    ...(isFile(given) && { format: "binary" }),
    ...(given.contentEncoding === "base64" && { format: "byte" }),
    // Sent, a default would overwrite what a PATCH means to leave alone.
    ...(node.default !== undefined && { [ONLY_SHOWN]: true }),
  };
}

export function isFile(schema: unknown): boolean {
  if (!isObject(schema) || schema.properties) return false;
  const { type, format, contentMediaType, contentEncoding } = schema;
  return type === "file" || format === "binary" || (contentMediaType !== undefined && !contentEncoding);
}

/** Whether a schema says nothing of its value's kind. In a multipart form, that is how 3.1 writes a file. */
export function isUntyped(schema: unknown): boolean {
  return isObject(schema) && !TYPING.some((keyword) => keyword in schema);
}

function jsonTypesOf(given: JsonObject): string[] {
  // Kubernetes writes a port so.
  if (given.format === "int-or-string") return ["integer", "string"];
  return typesOf(given).flatMap((one) => (one === "file" ? "string" : JSON_TYPES.includes(one) ? one : []));
}

/** YAML reads an unquoted `1` or `true` as no string, though the type says that it is one. */
function valueAs(types: string[], value: unknown): unknown {
  return types.join() === "string" && (typeof value === "number" || typeof value === "boolean") ? String(value) : value;
}

/** A pattern in another language's dialect is left to the API. */
function patternOf({ pattern }: JsonObject): string | undefined {
  try {
    return typeof pattern === "string" ? usablePattern(pattern) : undefined;
  } catch {
    return undefined;
  }
}

/** A document's Markdown as a model needs it: on one line, short, and without the addresses of its links. */
export function prose(text: unknown, length = ARGUMENT_LENGTH): string | undefined {
  if (typeof text !== "string") return undefined;
  const plain = text
    .slice(0, length * 10)
    .replace(/\[([^[\]]*)\]\([^()\s]*\)/g, "$1")
    .replace(BLOCK_TAG, " ")
    .replace(INLINE_TAG, "")
    .replace(/\s+/g, " ");
  return shorten(plain.trim(), length) || undefined;
}
