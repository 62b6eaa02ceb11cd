import type { Repair } from "../extension/events.js";
import { encodeWithin } from "../protocol/encode.js";
import { isObject, isPlainObject, isStructured, type JsonObject, setOwn } from "../protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../protocol/limits.js";
import { fromNative, NATIVE, type Native, nativeOf, ownMember, toNative } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { hasType, JsonText } from "./coerce.js";
import { remainderOf } from "./constraints.js";
import type { Mismatch } from "./explain.js";
import { CheckAbandoned } from "./matching.js";
import { Validator } from "./validator.js";
import { branchesOf, choicesOf, itemSchemas, propertiesOf, requiredOf, resolveRef } from "./walk.js";

export interface Fitted {
  value: unknown;
  mismatches: Mismatch[];
  /** The first few of the changes that made it fit. */
  repairs: Repair[];
  repairCount: number;
}

/** What all the walks over one value share. Each part is made when it is first needed. */
interface Job {
  root: JsonSchema;
  shapeOnly: boolean;
  validator?: Validator;
  /** Without this, a recursive union would try its branches a number of times exponential in the depth. */
  tried?: Map<unknown, Map<unknown, Fitted>>;
  /** The strings that were read as JSON, by the object and the key that hold them. */
  texts?: Map<object, Map<string | number, JsonText>>;
  given: unknown;
  refits: number;
  mostRefits?: number;
}

interface Walk extends Omit<Fitted, "value"> {
  job: Job;
  path: (string | number)[];
  /** What holds the value at the end of the path, under which key, and the JSON text that it came from. */
  holder: object;
  key: string | number;
  outerText?: JsonText;
  /** The value is a copy of ours that another keyword has fitted already. */
  isRefit: boolean;
}

const FINDINGS_KEPT = 50;
const FREE_REFITS = 50_000;
const KEEPS_UNKNOWN_KEYS = ["allOf", "anyOf", "oneOf", "if", "$ref", "patternProperties", "unevaluatedProperties"];

/**
 * Repairs a value as far as its schema leaves no doubt, checks it, fills in defaults and makes native values, in one walk.
 * With `shapeOnly`, defaults and constraints are left to the library that the schema came from.
 */
export function fitValue(root: JsonSchema, value: unknown, shapeOnly = false): Fitted {
  const job: Job = { root, shapeOnly, refits: 0, given: value };
  const walk: Walk = {
    job,
    path: [],
    holder: job,
    key: "",
    isRefit: false,
    mismatches: [],
    repairs: [],
    repairCount: 0,
  };
  try {
    return outcomeOf(walk, fitNode(walk, root, value));
  } catch (error) {
    if (!(error instanceof CheckAbandoned)) throw error;
    const mismatches = [{ path: [], schema: undefined, value, constraint: error.message }];
    return { value, mismatches, repairs: [], repairCount: 0 };
  }
}

function outcomeOf({ mismatches, repairs, repairCount }: Walk, value: unknown): Fitted {
  return { value, mismatches, repairs, repairCount };
}

function fitNode(walk: Walk, schema: unknown, given: unknown): unknown {
  if (!isObject(schema)) return schema === false ? mismatch(walk, { schema, value: given }) : given;
  const before = walk.mismatches.length;
  const native = schema[NATIVE] as Native | undefined;
  let value = native && isNative(native, given) ? fromNative(native, given) : given;

  const { outerText, isRefit } = walk;
  let text = outerText;
  if (schema.type !== undefined && !hasType(schema.type, value)) {
    text = typeof value === "string" ? textAt(walk, value) : undefined;
    value = text?.as(schema.type);
    if (value === undefined) return mismatch(walk, { schema, value: given });
    repaired(walk, { kind: "parsed", path: [] });
  }
  const choices = choicesOf(schema);
  if (choices && !(isStructured(value) ? choices.some(isStructured) : choices.includes(value))) {
    return mismatch(walk, { schema, value: given });
  }

  const unfitted = value;
  walk.outerText = text;
  if (typeof schema.$ref === "string")
    value = adopt(walk, attempt(walk, resolveRef(walk.job.root, schema.$ref), value));
  walk.isRefit = isRefit || value !== unfitted;
  if (Array.isArray(value)) value = copyOrSame(walk, value, fitItems(walk, schema, value));
  else if (isPlainObject(value)) value = copyOrSame(walk, value, fitProperties(walk, schema, value));
  walk.isRefit = isRefit || value !== unfitted;
  if (branchesOf(schema)) value = fitUnion(walk, schema, value);
  walk.isRefit = isRefit;
  walk.outerText = outerText;
  if (walk.mismatches.length > before || before === FINDINGS_KEPT) return value;

  const constraint = brokenConstraint(walk.job, schema, value);
  if (constraint) return mismatch(walk, { schema, value: given, constraint });
  return native ? (toNative(native, value) ?? mismatch(walk, { schema, value: given })) : value;
}

function brokenConstraint(job: Job, schema: JsonSchema, value: unknown): string | undefined {
  const remainder = job.shapeOnly ? null : remainderOf(schema);
  if (!remainder) return undefined;
  job.validator ??= new Validator(job.root);
  return job.validator.problemWith(remainder, value);
}

/**
 * A second fitting that changes nothing gives the same object back, or `attempt` would meet new ones at every level.
 * Keywords that keep undoing each other's changes get past that, so there is a budget too.
 */
function copyOrSame({ job, isRefit }: Walk, given: object, copy: object): object {
  if (!isRefit) return copy;
  if (++job.refits > FREE_REFITS) {
    job.mostRefits ??= FREE_REFITS + JSON.stringify(encodeWithin(job.given, CALLBACK_BODY_BYTES).json).length * 16;
    if (job.refits > job.mostRefits) throw new CheckAbandoned("the input is nested too deeply for its schema");
  }
  const keys = Object.keys(copy);
  const isSame = (key: string): boolean => ownMember(copy, key) === ownMember(given, key);
  return keys.length === Object.keys(given).length && keys.every(isSame) ? given : copy;
}

/** The same `JsonText` each time that a branch reads this string, and another for an equal string elsewhere. */
function textAt({ job, holder, key, outerText }: Walk, text: string): JsonText {
  job.texts ??= new Map();
  const texts = job.texts.get(holder) ?? new Map<string | number, JsonText>();
  job.texts.set(holder, texts);
  if (!texts.has(key)) texts.set(key, new JsonText(text, outerText));
  return texts.get(key) as JsonText;
}

function isNative(native: Native, value: unknown): boolean {
  return nativeOf(value) === native || (native === "bigint" && Number.isSafeInteger(value));
}

function fitItems(walk: Walk, schema: JsonSchema, items: unknown[]): unknown[] {
  const { leading, rest } = itemSchemas(schema);
  if (leading.length === 0 && rest === undefined) return items;
  return Array.from(items, (item, index) => fitMember(walk, items, index, leading[index] ?? rest, item ?? null));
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
      setOwn(fitted, key, fitMember(walk, given, key, property ?? others, value));
    }
  }
  for (const key of walk.job.shapeOnly ? [] : Object.keys(properties)) {
    const fallback = ownMember(properties[key], "default");
    if (fallback === undefined || Object.hasOwn(fitted, key)) continue;
    const filled = attempt(
      { ...walk, holder: fitted, key },
      properties[key],
      isStructured(fallback) ? structuredClone(fallback) : fallback,
    );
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
  const listsProperties =
    schema === walk.job.root ? "properties" in schema : Object.keys(propertiesOf(schema)).length > 0;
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

function fitMember(walk: Walk, holder: object, key: string | number, schema: unknown, value: unknown): unknown {
  const { holder: outerHolder, key: outerKey } = walk;
  walk.holder = holder;
  walk.key = key;
  walk.path.push(key);
  const fitted = fitNode(walk, schema, value);
  walk.path.pop();
  walk.holder = outerHolder;
  walk.key = outerKey;
  return fitted;
}

/** Fits a value on the side. Paths in the outcome start at that value. */
function attempt(walk: Walk, schema: unknown, value: unknown): Fitted {
  walk.job.tried ??= new Map();
  const { tried } = walk.job;
  const known = tried.get(schema)?.get(value);
  if (known) return known;
  const side: Walk = { ...walk, path: [], mismatches: [], repairs: [], repairCount: 0 };
  const fitted = outcomeOf(side, fitNode(side, schema, value));
  if (isStructured(value)) tried.set(schema, (tried.get(schema) ?? new Map()).set(value, fitted));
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
