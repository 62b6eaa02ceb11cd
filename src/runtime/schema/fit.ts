import type { Repair } from "../extension/events.js";
import { isObject, isPlainObject, type JsonObject, setOwn } from "../protocol/json.js";
import { fromNative, NATIVE, type Native, nativeOf, ownMember, toNative } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { hasType, parseAsType } from "./coerce.js";
import { brokenConstraint, isStructured } from "./constraints.js";
import type { Mismatch } from "./explain.js";
import { branchesOf, choicesOf, itemSchemas, propertiesOf, requiredOf, resolveRef } from "./walk.js";

export interface Fitted {
  value: unknown;
  mismatches: Mismatch[];
  /** The first few of the changes that made it fit. */
  repairs: Repair[];
  repairCount: number;
}

interface Walk extends Omit<Fitted, "value"> {
  root: JsonSchema;
  shapeOnly: boolean;
  path: (string | number)[];
  /** Without this, a recursive union would try its branches a number of times exponential in the depth. */
  tried?: Map<unknown, Map<unknown, Fitted>>;
}

const FINDINGS_KEPT = 50;
const KEEPS_UNKNOWN_KEYS = ["allOf", "anyOf", "oneOf", "if", "$ref", "patternProperties", "unevaluatedProperties"];

/**
 * Repairs a value as far as its schema leaves no doubt, checks it, fills in defaults and makes native values, in one walk.
 * With `shapeOnly`, defaults and constraints are left to the library that the schema came from.
 */
export function fitValue(root: JsonSchema, value: unknown, shapeOnly = false): Fitted {
  const walk: Walk = { root, shapeOnly, path: [], mismatches: [], repairs: [], repairCount: 0 };
  return outcomeOf(walk, fitNode(walk, root, value));
}

function outcomeOf({ mismatches, repairs, repairCount }: Walk, value: unknown): Fitted {
  return { value, mismatches, repairs, repairCount };
}

function fitNode(walk: Walk, schema: unknown, given: unknown): unknown {
  if (!isObject(schema)) return schema === false ? mismatch(walk, { schema, value: given }) : given;
  const before = walk.mismatches.length;
  const native = schema[NATIVE] as Native | undefined;
  let value = native && isNative(native, given) ? fromNative(native, given) : given;

  if (schema.type !== undefined && !hasType(schema.type, value)) {
    value = parseAsType(schema.type, value);
    if (value === undefined) return mismatch(walk, { schema, value: given });
    repaired(walk, { kind: "parsed", path: [] });
  }
  if (!isStructured(value) && choicesOf(schema)?.includes(value) === false) {
    return mismatch(walk, { schema, value: given });
  }
  if (typeof schema.$ref === "string") value = adopt(walk, attempt(walk, resolveRef(walk.root, schema.$ref), value));
  if (Array.isArray(value)) value = fitItems(walk, schema, value);
  else if (isPlainObject(value)) value = fitProperties(walk, schema, value);
  if (branchesOf(schema)) value = fitUnion(walk, schema, value);
  if (walk.mismatches.length > before) return value;

  const constraint = walk.shapeOnly ? undefined : brokenConstraint(walk.root, schema, value);
  if (constraint) return mismatch(walk, { schema, value: given, constraint });
  return native ? (toNative(native, value) ?? mismatch(walk, { schema, value: given })) : value;
}

function isNative(native: Native, value: unknown): boolean {
  return nativeOf(value) === native || (native === "bigint" && Number.isSafeInteger(value));
}

function fitItems(walk: Walk, schema: JsonSchema, items: unknown[]): unknown[] {
  const { leading, rest } = itemSchemas(schema);
  if (leading.length === 0 && rest === undefined) return items;
  return Array.from(items, (item, index) => fitMember(walk, index, leading[index] ?? rest, item ?? null));
}

function fitProperties(walk: Walk, schema: JsonSchema, given: JsonObject): JsonObject {
  if (!schema.properties && !schema.required && schema.additionalProperties === undefined) return given;
  const properties = propertiesOf(schema);
  const required = requiredOf(schema);
  const fitted: JsonObject = {};
  const strays: string[] = [];

  for (const key of Object.keys(given)) {
    const value = given[key];
    const property = ownMember(properties, key);
    if (value === undefined) continue;
    if (property === undefined && !required.includes(key) && dropsUnknownKeys(walk, schema)) {
      strays.push(key);
      repaired(walk, { kind: "dropped", path: [key], within: schema });
    } else if (value === null && property && !required.includes(key) && !fits(attempt(walk, property, null))) {
      repaired(walk, { kind: "omitted", path: [key] });
    } else {
      const others = schema.patternProperties ? undefined : schema.additionalProperties;
      setOwn(fitted, key, fitMember(walk, key, property ?? others, value));
    }
  }
  for (const key of walk.shapeOnly ? [] : Object.keys(properties)) {
    const fallback = ownMember(properties[key], "default");
    if (fallback === undefined || Object.hasOwn(fitted, key)) continue;
    const filled = attempt(walk, properties[key], isStructured(fallback) ? structuredClone(fallback) : fallback);
    if (fits(filled)) setOwn(fitted, key, filled.value);
  }
  for (const key of required) {
    if (Object.hasOwn(fitted, key)) continue;
    adopt(walk, { mismatches: [{ path: [key], schema: ownMember(properties, key), value: undefined, strays }] });
  }
  return fitted;
}

function dropsUnknownKeys(walk: Walk, schema: JsonSchema): boolean {
  if (schema.additionalProperties || KEEPS_UNKNOWN_KEYS.some((keyword) => keyword in schema)) return false;
  // Below the root, an object that lists no properties is a free-form one.
  const listsProperties = schema === walk.root ? "properties" in schema : Object.keys(propertiesOf(schema)).length > 0;
  return listsProperties || schema.additionalProperties === false;
}

/** Takes the branch that needs the least repair, so that a value which fits one is never altered for another. */
function fitUnion(walk: Walk, schema: JsonSchema, value: unknown): unknown {
  let best: Fitted | undefined;
  const near: Fitted[] = [];
  for (const branch of branchesOf(schema) ?? []) {
    const fitted = attempt(walk, branch, value);
    if (!fits(fitted)) {
      if (fitted.mismatches.every(isNearMiss)) near.push(fitted);
    } else if (fitted.repairCount < (best?.repairCount ?? Number.POSITIVE_INFINITY)) {
      best = fitted;
      if (best.repairCount === 0) break;
    }
  }
  best ??= near.length === 1 ? near[0] : undefined;
  return best ? adopt(walk, best) : mismatch(walk, { schema, value });
}

/** A wrong type, or a wrong tag such as `op: "dim"`, says that the branch was not the one meant. */
function isNearMiss({ path, schema }: Mismatch): boolean {
  return path.length > 1 || (path.length === 1 && !(isObject(schema) && choicesOf(schema)?.length === 1));
}

function fitMember(walk: Walk, key: string | number, schema: unknown, value: unknown): unknown {
  walk.path.push(key);
  const fitted = fitNode(walk, schema, value);
  walk.path.pop();
  return fitted;
}

/** Fits a value on the side. Paths in the outcome start at that value. */
function attempt(walk: Walk, schema: unknown, value: unknown): Fitted {
  walk.tried ??= new Map();
  const known = walk.tried.get(schema)?.get(value);
  if (known) return known;
  const side: Walk = { ...walk, path: [], mismatches: [], repairs: [], repairCount: 0 };
  const fitted = outcomeOf(side, fitNode(side, schema, value));
  if (isStructured(value)) walk.tried.set(schema, (walk.tried.get(schema) ?? new Map()).set(value, fitted));
  return fitted;
}

/** Takes on what an attempt found, with its paths made whole. */
function adopt(walk: Walk, { value, mismatches = [], repairs = [], repairCount = 0 }: Partial<Fitted>): unknown {
  const keep = <Finding extends Pick<Mismatch, "path">>(kept: Finding[], findings: Finding[]): void => {
    for (const found of findings) {
      if (kept.length < FINDINGS_KEPT) kept.push({ ...found, path: [...walk.path, ...found.path] });
    }
  };
  keep(walk.mismatches, mismatches);
  keep(walk.repairs, repairs);
  walk.repairCount += repairCount;
  return value;
}

function repaired(walk: Walk, repair: Repair): void {
  adopt(walk, { repairs: [repair], repairCount: 1 });
}

function mismatch(walk: Walk, found: Omit<Mismatch, "path">): unknown {
  return adopt(walk, { value: found.value, mismatches: [{ ...found, path: [] }] });
}

function fits({ mismatches }: Fitted): boolean {
  return mismatches.length === 0;
}
