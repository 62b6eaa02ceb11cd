import { isObject, type JsonObject } from "../../../../core/protocol/json.js";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import { branchesOf, choicesOf, propertiesOf, requiredOf, resolveRef, typesOf } from "../../../../core/schema/walk.js";
import { isNumber, isRecord, toText } from "../json.js";

/** References may go in a circle. */
const MOST_HOPS = 8;
const NESTED_UNIONS = 2;
const LIMITS = {
  minimum: "at least",
  maximum: "at most",
  exclusiveMinimum: "over",
  exclusiveMaximum: "under",
  multipleOf: "a multiple of",
  minLength: "least length",
  maxLength: "most length",
  minItems: "least items",
  maxItems: "most items",
  format: "format",
  pattern: "pattern",
};

export type FieldKind = "choice" | "string" | "number" | "object" | "array" | "union" | "json";

/** A schema with `$ref` followed and `allOf` merged, as far as a form needs. */
export function resolved(root: JsonSchema, given: unknown, hops = 0): JsonSchema {
  if (!isObject(given) || hops > MOST_HOPS) return {};
  const { $ref, allOf, ...own } = given;
  const parts = [...(typeof $ref === "string" ? [resolveRef(root, $ref)] : []), ...(Array.isArray(allOf) ? allOf : [])];
  if (parts.length === 0) return own;
  const all = [...parts.map((part) => resolved(root, part, hops + 1)), own];
  const properties = Object.fromEntries(all.flatMap((part) => Object.entries(propertiesOf(part))));
  return Object.assign({}, ...all, { properties, required: all.flatMap(requiredOf) });
}

/** The forms that a value may take, whether the schema lists branches or types. */
export function variantsOf(root: JsonSchema, schema: JsonSchema, hops = 0): JsonSchema[] {
  const { anyOf, oneOf, description, ...shared } = schema;
  const types = typesOf(schema);
  const branches = branchesOf(schema) ?? (types.length > 1 ? types.map((type) => ({ type })) : []);
  return branches.flatMap((branch) => {
    const variant = resolved(root, { allOf: [shared, branch] });
    const inner = hops < NESTED_UNIONS ? variantsOf(root, variant, hops + 1) : [];
    return inner.length > 0 ? inner : [variant];
  });
}

/** All the values that a schema allows, if they are few. */
export function valuesOf(root: JsonSchema, schema: JsonSchema): unknown[] | undefined {
  const plain = (one: JsonSchema): unknown[] | undefined =>
    choicesOf(one) ?? (one.type === "boolean" ? [true, false] : one.type === "null" ? [null] : undefined);
  const ofVariants = variantsOf(root, schema).map(plain);
  return plain(schema) ?? (ofVariants.length > 0 && ofVariants.every(Boolean) ? ofVariants.flat() : undefined);
}

export function kindOf(root: JsonSchema, schema: JsonSchema): FieldKind {
  if (valuesOf(root, schema)) return "choice";
  if (variantsOf(root, schema).length > 0) return "union";
  const [type] = typesOf(schema);
  if (type === "string" || type === "array") return type;
  if (type === "number" || type === "integer") return "number";
  return Object.keys(propertiesOf(schema)).length > 0 ? "object" : "json";
}

/** Whether the schema's field can show the value. */
export function canShow(root: JsonSchema, schema: JsonSchema, value: unknown): boolean {
  const kind = kindOf(root, schema);
  if (kind === "choice") return (valuesOf(root, schema) ?? []).some((one) => toText(one) === toText(value));
  if (kind === "object") return isRecord(value);
  if (kind === "array") return Array.isArray(value);
  if (kind === "string") return typeof value === "string";
  return kind !== "number" || isNumber(value);
}

/** How badly a value suits a variant. The variant with the least is the one to show it. */
export function misfitOf(root: JsonSchema, schema: JsonSchema, value: unknown): number {
  if (!canShow(root, schema, value) || (schema.type === "object" && !isRecord(value))) return Number.POSITIVE_INFINITY;
  const kind = kindOf(root, schema);
  if (kind === "array")
    return (value as unknown[]).filter((item) => !canShow(root, resolved(root, schema.items), item)).length;
  if (kind !== "object") return 0;
  const [members, properties] = [value as JsonObject, propertiesOf(schema)];
  const strays = Object.entries(members).filter(
    ([key, member]) => !Object.hasOwn(properties, key) || !canShow(root, resolved(root, properties[key]), member),
  );
  const wrongTags = tagsOf(root, schema).filter(([key, tag]) => members[key] !== tag);
  const missing = requiredOf(schema).filter((key) => !Object.hasOwn(members, key));
  // A tag names its variant whatever else is there, and what is still to be filled in only settles a tie.
  return wrongTags.length * 1e6 + strays.length + missing.length / 1e3;
}

export function nameOf(root: JsonSchema, schema: JsonSchema): string {
  const [tag] = tagsOf(root, schema);
  const keys = Object.keys(propertiesOf(schema));
  if (schema.type === "array") return `list of ${typeOf(resolved(root, schema.items))}`;
  if (tag) return `${tag[0]}: ${tag[1]}`;
  if (keys.length > 0) return `{ ${keys.slice(0, 3).join(", ")}${keys.length > 3 ? ", …" : ""} }`;
  return (
    choicesOf(schema)
      ?.map((choice) => JSON.stringify(choice))
      .join(" | ") ?? typeOf(schema)
  );
}

export function typeOf(schema: JsonSchema): string {
  return typesOf(schema).join(" or ") || (branchesOf(schema) ? "one of several" : "any");
}

export function limitsOf(schema: JsonSchema): string[] {
  // A schema library gives every integer the limits of a JavaScript number.
  const isTelling = (limit: unknown): boolean =>
    limit !== undefined && Math.abs(Number(limit)) !== Number.MAX_SAFE_INTEGER;
  return Object.entries(LIMITS).flatMap(([keyword, words]) =>
    isTelling(schema[keyword]) ? [`${words} ${schema[keyword]}`] : [],
  );
}

/** The required keys that can have only one value. */
export function tagsOf(root: JsonSchema, schema: JsonSchema): [string, unknown][] {
  return requiredOf(schema).flatMap((key) => {
    const choices = choicesOf(resolved(root, propertiesOf(schema)[key]));
    return choices?.length === 1 ? [[key, choices[0]] as [string, unknown]] : [];
  });
}
