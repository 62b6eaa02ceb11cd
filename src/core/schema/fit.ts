import { encodeWithin } from "../protocol/encode.js";
import { isObject, isPlainObject, isStructured, type JsonObject, setOwn } from "../protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../protocol/limits.js";
import { fromNative, NATIVE, type Native, nativeOf, ownMember, toNative } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { remainderOf } from "./assertions.js";
import { hasType, JsonText } from "./coerce.js";
import type { Mismatch } from "./explain.js";
import {
  adopt,
  chooseBranch,
  DROP,
  FINDINGS_KEPT,
  type Fitted,
  fits,
  fittedOf,
  type Job,
  mismatch,
  noFindings,
  repaired,
  type Walk,
} from "./findings.js";
import { dropsUnknownKeys, offeredKeys, passKey, refuseKey, sharesKeysWithParts, withKeysAsMeant } from "./keys.js";
import { CheckAbandoned } from "./matching.js";
import {
  booleanMeant,
  choiceMeant,
  dateTimeMeant,
  lacksZone,
  listMeant,
  longNumberMeant,
  roundingProblem,
} from "./readings.js";
import { Validator } from "./validator.js";
import {
  branchesOf,
  CLEARABLE,
  choicesOf,
  itemSchemas,
  KEEPS_DIGITS,
  OF_API,
  ONLY_SHOWN,
  propertiesOf,
  requiredOf,
  resolveRef,
} from "./walk.js";

const FREE_REFITS = 50_000;

/**
 * Repairs a value as far as its schema leaves no doubt, checks it, fills in defaults and makes native values, in one walk.
 * With `shapeOnly`, defaults and constraints are left to the library that the schema came from.
 */
export function fitValue(
  root: JsonSchema,
  value: unknown,
  { shapeOnly = false, guesses = true, isStrict = false } = {},
): Fitted {
  const job: Job = { root, shapeOnly, guesses, isStrict, refits: 0, given: value };
  const walk: Walk = { job, path: [], holder: job, key: "", isRefit: false, sharesKeys: false, ...noFindings() };
  try {
    return fittedOf(walk, fitNode(walk, root, value));
  } catch (error) {
    if (!(error instanceof CheckAbandoned)) throw error;
    return { ...noFindings(), value, mismatches: [{ path: [], schema: undefined, value, constraint: error.message }] };
  }
}

function fitNode(walk: Walk, schema: unknown, given: unknown): unknown {
  if (!isObject(schema)) return schema === false ? mismatch(walk, { schema, value: given }) : given;
  if (schema[CLEARABLE] && (given === null || (given === "" && schema.format))) return given;
  const keepsDigits = walk.job.root[KEEPS_DIGITS] === true;
  const long = keepsDigits ? longNumberMeant(schema, given) : undefined;
  // As a repair, it leaves a string as it is where another branch takes one.
  if (long && typeof given === "string") repaired(walk, { kind: "parsed", path: [] });
  if (long) return checked(walk, schema, long, given);
  const before = walk.mismatches.length;
  const native = schema[NATIVE] as Native | undefined;
  let value = native && isNative(native, given) ? fromNative(native, given) : given;
  if (keepsDigits && typeof value === "bigint" && Number.isSafeInteger(Number(value))) value = Number(value);

  const { outerText, isRefit, sharesKeys } = walk;
  let text = outerText;
  if (schema.type !== undefined && !hasType(schema.type, value)) {
    text = typeof value === "string" ? textAt(walk, value) : undefined;
    value = text?.as(schema.type, keepsDigits);
    if (value === undefined) return fitOtherKind(walk, schema, given);
    repaired(walk, { kind: "parsed", path: [] });
  }
  const rounding = typeof value === "number" ? roundingProblem(schema, value, keepsDigits) : undefined;
  if (rounding) return mismatch(walk, { schema, value: given, problem: rounding });
  const choices = choicesOf(schema);
  if (choices && !(isStructured(value) ? choices.some(isStructured) : choices.includes(value))) {
    value = respelled(walk, choiceMeant(choices, value));
    if (value === undefined) return mismatch(walk, { schema, value: given });
  }
  if (schema.format === "date-time" && typeof value === "string" && !walk.job.root[OF_API]) {
    if (native && lacksZone(value)) return mismatch(walk, { schema, value: given });
    value = respelled(walk, dateTimeMeant(schema, value)) ?? value;
  }

  const unfitted = value;
  if (!sharesKeys && isPlainObject(value)) value = withKeysAsMeant(walk, schema, value);
  walk.outerText = text;
  if (typeof schema.$ref === "string") {
    value = adopt(
      walk,
      attempt(walk, resolveRef(walk.job.root, schema.$ref), value, sharesKeysWithParts(walk, schema)),
    );
  }
  walk.isRefit = isRefit || value !== unfitted;
  if (Array.isArray(value)) value = copyOrSame(walk, value, fitItems(walk, schema, value));
  else if (isPlainObject(value)) value = copyOrSame(walk, value, fitProperties(walk, schema, value));
  walk.isRefit = isRefit || value !== unfitted;
  if (branchesOf(schema)) value = fitUnion(walk, schema, value);
  walk.isRefit = isRefit;
  walk.outerText = outerText;
  if (walk.mismatches.length > before || before === FINDINGS_KEPT) return value;
  return checked(walk, schema, value, given);
}

/** The last of a value's fitting: its constraints, and its native form. */
function checked(walk: Walk, schema: JsonSchema, value: unknown, given: unknown): unknown {
  const native = schema[NATIVE] as Native | undefined;
  const constraint = brokenConstraint(walk.job, schema, value);
  if (constraint) return mismatch(walk, { schema, value: given, constraint });
  return native ? (toNative(native, value) ?? mismatch(walk, { schema, value: given })) : value;
}

/** A value of the wrong type may be a boolean in other letters, or the one item of a list. */
function fitOtherKind(walk: Walk, schema: JsonSchema, given: unknown): unknown {
  const { job } = walk;
  const flag = booleanMeant(schema, given);
  const meant = flag ?? (job.lists?.has(walk.holder) ? undefined : listMeant(schema, given));
  if (meant === undefined || !job.guesses) return mismatch(walk, { schema, value: given });
  job.lists ??= new Set();
  if (Array.isArray(meant)) job.lists.add(meant);
  const fitted = attempt(walk, schema, meant);
  if (!fits(fitted) || fitted.cost >= DROP) return mismatch(walk, { schema, value: given });
  repaired(walk, { kind: flag === undefined ? "listed" : "respelled", path: [] });
  return adopt(walk, fitted);
}

function respelled(walk: Walk, meant: unknown): unknown {
  if (meant === undefined || !walk.job.guesses) return undefined;
  repaired(walk, { kind: "respelled", path: [] });
  return meant;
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
      if (passKey(walk, schema, given, key)) setOwn(fitted, key, value);
      else if (refuseKey(walk, schema, given, key, () => offeredKeys(schema))) continue;
      else repaired(walk, { kind: "dropped", path: [key], within: schema });
      strays.push(key);
    } else if (value === null && property && !required.includes(key) && !fits(attempt(walk, property, null))) {
      repaired(walk, { kind: "omitted", path: [key] });
    } else if (value === "" && property && !required.includes(key) && meansNothing(walk, property)) {
      repaired(walk, { kind: "emptied", path: [key] });
    } else {
      const others = schema.patternProperties ? undefined : schema.additionalProperties;
      setOwn(fitted, key, fitMember(walk, given, key, property ?? others, value));
    }
  }
  for (const key of walk.job.shapeOnly ? [] : Object.keys(properties)) {
    const fallback = ownMember(properties[key], "default");
    if (fallback === undefined || Object.hasOwn(fitted, key) || ownMember(properties[key], ONLY_SHOWN)) continue;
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

/** Whether "" can only stand for no value. Where it breaks a rule for text, such as a length, it is refused. */
function meansNothing(walk: Walk, schema: unknown): boolean {
  if (ownMember(schema, CLEARABLE)) return false;
  const { mismatches } = attempt(walk, schema, "");
  const isOfOtherKind = ({ constraint, schema: broken }: Mismatch): boolean =>
    !constraint || ownMember(broken, "format") !== undefined;
  return walk.job.guesses && mismatches.length > 0 && mismatches.every(isOfOtherKind);
}

/** Takes the branch that needs the least repair, so that a value which fits one is never altered for another. */
function fitUnion(walk: Walk, schema: JsonSchema, value: unknown): unknown {
  const sharesKeys = sharesKeysWithParts(walk, schema);
  const attempts: Fitted[] = [];
  for (const branch of branchesOf(schema) ?? []) {
    const fitted = attempt(walk, branch, value, sharesKeys);
    if (fits(fitted) && fitted.cost === 0) return adopt(walk, fitted);
    attempts.push(fitted);
  }
  const chosen = chooseBranch(attempts);
  return chosen ? adopt(walk, chosen) : mismatch(walk, { schema, value });
}

function fitMember(walk: Walk, holder: object, key: string | number, schema: unknown, value: unknown): unknown {
  const { holder: outerHolder, key: outerKey, sharesKeys } = walk;
  walk.sharesKeys = false;
  walk.holder = holder;
  walk.key = key;
  walk.path.push(key);
  const fitted = fitNode(walk, schema, value);
  walk.path.pop();
  walk.holder = outerHolder;
  walk.key = outerKey;
  walk.sharesKeys = sharesKeys;
  return fitted;
}

/** Fits a value without changing the walk. The paths in the result start at that value. */
function attempt(walk: Walk, schema: unknown, value: unknown, sharesKeys = false): Fitted {
  walk.job.tried ??= [new Map(), new Map()];
  const tried = walk.job.tried[sharesKeys ? 1 : 0];
  const known = tried.get(schema)?.get(value);
  if (known) return known;
  const side: Walk = { ...walk, path: [], sharesKeys, ...noFindings() };
  const fitted = fittedOf(side, fitNode(side, schema, value));
  if (isStructured(value)) tried.set(schema, (tried.get(schema) ?? new Map()).set(value, fitted));
  return fitted;
}
