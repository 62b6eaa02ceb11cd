import { isObject } from "../protocol/json.js";
import { NATIVE_SCHEMAS } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { usablePattern } from "./patterns.js";
import { JSON_TYPES, mapSchema, resolveRef } from "./walk.js";

/** TypeBox's names for values that JSON lacks. */
const TYPEBOX_NATIVES: Record<string, JsonSchema> = { Date: NATIVE_SCHEMAS.Date, bigint: NATIVE_SCHEMAS.bigint };
const TYPEBOX_CODECS = ["~codec", Symbol.for("TypeBox.Transform")];

/**
 * Our own copy of a JSON Schema, as an author or TypeBox wrote it. Throws on what would otherwise fail, or silently pass,
 * in every call.
 */
export function usableSchema(given: object, warn: (problem: string) => void): JsonSchema {
  let hasCodecs = false;
  const text = JSON.stringify(given, (_key, value) => {
    if (isObject(value) && "~refine" in value)
      throw new Error("it has a TypeBox refinement, which would not be checked. Use `validate` for that check");
    hasCodecs ||= isObject(value) && TYPEBOX_CODECS.some((key) => key in value);
    return value;
  });
  if (hasCodecs) warn("TypeBox's transforms and codecs are not run. Apply them in `validate`.");
  const root = withIdsAsPointers(JSON.parse(text));
  return mapSchema(root, (node) => {
    if (typeof node.$ref === "string" && resolveRef(root, node.$ref) === undefined) {
      throw new Error(`"$ref": ${JSON.stringify(node.$ref)} points at nothing in the schema`);
    }
    if (typeof node.type === "string" && !JSON_TYPES.includes(node.type)) {
      if (Object.hasOwn(TYPEBOX_NATIVES, node.type)) return { ...node, ...TYPEBOX_NATIVES[node.type] };
      warn(`"type": ${JSON.stringify(node.type)} is no type of JSON, so no value fits it.`);
    }
    return typeof node.pattern === "string" ? { ...node, pattern: usablePattern(node.pattern) } : node;
  });
}

/** A recursive TypeBox type refers to itself by `$id`, and model APIs know only pointers into `$defs`. */
function withIdsAsPointers(root: JsonSchema): JsonSchema {
  const referred = new Set<unknown>();
  mapSchema(root, (node) => {
    if (typeof node.$ref === "string" && /^[\w.-]+$/.test(node.$ref)) referred.add(node.$ref);
    return node;
  });
  if (referred.size === 0) return root;
  const moved: Record<string, JsonSchema> = {};
  const pointerTo = (id: unknown): string => `#/$defs/${id}`;
  const rewritten = mapSchema(root, (node) => {
    const { $id, ...rest } = referred.has(node.$ref) ? { ...node, $ref: pointerTo(node.$ref) } : node;
    if (!referred.has($id)) return rest;
    moved[String($id)] = rest;
    return { $ref: pointerTo($id) };
  });
  return { ...rewritten, $defs: { ...(rewritten.$defs as object), ...moved } };
}
