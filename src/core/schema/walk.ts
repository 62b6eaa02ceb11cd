import { isObject } from "../protocol/json.js";
import { NATIVE, ownMember } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";

// The model never sees these marks.

/** Marks a `default` that is not filled in. */
export const ONLY_SHOWN = "x-default-only-shown";

/** Marks the root of a schema whose arguments go on to an API or an MCP server, with every digit of their numbers. */
export const KEEPS_DIGITS = "x-keeps-digits";

/** Marks the root of an API operation's schema. The API judges its own formats. */
export const OF_API = "x-api";

/** Marks an object that passes on the keys that it does not list. It holds the exceptions. */
export const OPEN_EXCEPT = "x-open-except";

/** Holds the keys that an object's subtypes add, which are no misspellings of its own. */
export const SUBTYPE_KEYS = "x-subtype-keys";

/** Marks a property of an update, where `null` clears a value and so is not the same as leaving it out. */
export const CLEARABLE = "x-clearable";

/** APIs that were built in format 1 have `x-long`. */
export const MARKS = ["x-long", NATIVE, ONLY_SHOWN, KEEPS_DIGITS, OF_API, OPEN_EXCEPT, SUBTYPE_KEYS, CLEARABLE];

export const JSON_TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];

const HOLDS_SCHEMAS = new Set([
  ...["items", "prefixItems", "additionalItems", "additionalProperties", "contains"],
  ...["anyOf", "oneOf", "allOf", "not", "if", "then", "else"],
]);
const HOLDS_NAMED_SCHEMAS = new Set(["properties", "patternProperties", "$defs", "definitions"]);

/** Rewrites a schema from the inside out. A property that is named like a keyword is not taken for one. */
export function mapSchema(schema: JsonSchema, rewrite: (node: JsonSchema) => JsonSchema): JsonSchema {
  const visit = (node: unknown): unknown => {
    if (Array.isArray(node)) return node.map(visit);
    return isObject(node) ? mapSchema(node, rewrite) : node;
  };
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (HOLDS_SCHEMAS.has(keyword)) return [keyword, visit(value)];
    if (!HOLDS_NAMED_SCHEMAS.has(keyword) || !isObject(value)) return [keyword, value];
    return [keyword, Object.fromEntries(Object.entries(value).map(([name, node]) => [name, visit(node)]))];
  });
  return rewrite(Object.fromEntries(entries));
}

/** The schema without what some model APIs refuse. Calls are still checked against the exact one. */
export function schemaForModels(exact: JsonSchema): JsonSchema {
  return mapSchema(exact, ({ $schema, propertyNames, ...node }) => {
    for (const mark of MARKS) delete node[mark];
    const properties = Object.entries(propertiesOf(node));
    if (properties.some(([, property]) => property === false)) {
      node.properties = Object.fromEntries(properties.filter(([, property]) => property !== false));
    }
    if (itemSchemas(node).leading.length > 0) return asList(node).list;
    return node.type === "array" ? { ...node, items: node.items ?? {} } : node;
  });
}

/** An array with one schema for every item, which for a tuple is the union of its positions. */
export function asList(schema: JsonSchema): { list: JsonSchema; isMixed: boolean } {
  const { leading, rest } = itemSchemas(schema);
  const { prefixItems, additionalItems, ...array } = schema;
  const isBounded = rest === false || (typeof schema.maxItems === "number" && schema.maxItems <= leading.length);
  const kinds = distinct(isBounded ? leading : [...leading, rest ?? {}]);
  const items = kinds.length === 1 ? kinds[0] : { anyOf: kinds };
  return {
    list: { ...array, ...(rest === false ? { maxItems: leading.length } : {}), items },
    isMixed: kinds.length > 1,
  };
}

/** A tuple's positions and the schema of any further item, in either draft's spelling. */
export function itemSchemas(schema: JsonSchema): { leading: unknown[]; rest: unknown } {
  if (Array.isArray(schema.items)) return { leading: schema.items, rest: schema.additionalItems };
  return { leading: Array.isArray(schema.prefixItems) ? schema.prefixItems : [], rest: schema.items };
}

export function branchesOf(schema: JsonSchema): unknown[] | undefined {
  const branches = schema.anyOf ?? schema.oneOf;
  return Array.isArray(branches) ? branches : undefined;
}

export function propertiesOf(schema: JsonSchema): Record<string, unknown> {
  return isObject(schema.properties) ? schema.properties : {};
}

export function requiredOf(schema: JsonSchema): string[] {
  return Array.isArray(schema.required) ? schema.required : [];
}

export function typesOf(schema: JsonSchema): string[] {
  return [schema.type ?? []].flat() as string[];
}

export function choicesOf(schema: JsonSchema): unknown[] | undefined {
  if (schema.const !== undefined) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

/** The target of a reference within the same document. */
export function resolveRef(root: JsonSchema, ref: string): unknown {
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  const keys = ref.split("/").slice(1);
  return keys.map((key) => decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~")).reduce(ownMember, root);
}

/** A schema, and all that it stands for through references, unions and `allOf`. */
export function alternativesOf(root: JsonSchema, schema: unknown): JsonSchema[] {
  const found = new Set([schema].filter(isObject));
  for (const one of found) {
    const target = typeof one.$ref === "string" ? resolveRef(root, one.$ref) : undefined;
    for (const inner of [target, branchesOf(one), one.allOf].flat().filter(isObject)) found.add(inner);
  }
  return [...found];
}

export function distinct<Item>(items: Item[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}

/** A recursive type's schema starts with a reference, where clients need to see `"type": "object"`. */
export function withRootInline(root: JsonSchema): JsonSchema {
  const { $ref, ...rest } = root;
  const target = typeof $ref === "string" ? resolveRef(root, $ref) : undefined;
  return isObject(target) ? { ...rest, ...target } : root;
}
