import type { JsonObject } from "../protocol/json.js";
import type { JsonSchema } from "../protocol/wire.js";
import { formatPath, notAnArgument } from "./explain.js";
import { adopt, FINDINGS_KEPT, repaired, type Walk } from "./findings.js";
import { isAddedByClient, knownKeysOf, readKeys, saysNothing, unwrap } from "./spelling.js";
import { OPEN_EXCEPT, propertiesOf } from "./walk.js";

// What becomes of a key that an object's schema does not list: it is renamed, refused, dropped or kept.

const SPEAKS_OF_KEYS = ["properties", "patternProperties", "unevaluatedProperties", "allOf"];
const KEEPS_UNKNOWN_KEYS = ["allOf", "anyOf", "oneOf", "if", "$ref", "patternProperties", "unevaluatedProperties"];

export function withKeysAsMeant(walk: Walk, schema: JsonSchema, given: JsonObject): JsonObject {
  const keys = knownKeysOf(walk.job.root, schema);
  if (!keys || Object.keys(given).every((key) => keys.has(key))) return given;
  const doubt = (key: string, problem: string): unknown =>
    adopt(walk, { mismatches: [{ path: [key], schema, value: given[key], problem }] });
  const envelope = walk.holder === walk.job ? unwrap(keys, given) : undefined;
  if (envelope) repaired(walk, { kind: "unwrapped", path: [envelope.key] });
  for (const key of envelope?.clashes ?? []) doubt(key, `came twice, once inside "${envelope?.key}". Send it once`);

  const { value, renamed, doubtful } = readKeys(keys, envelope?.value ?? given);
  for (const [from, to] of renamed) repaired(walk, { kind: "renamed", path: [to], from });
  for (const [key, meant] of doubtful) {
    doubt(key, `is not an argument. Did you mean ${meant.map((name) => JSON.stringify(name)).join(" or ")}?`);
  }
  // Where several schemas speak of one object, none of them drops a key, so it is judged here.
  const strays =
    walk.job.isStrict && isComposed(schema) && keys.offered.length > 0
      ? Object.keys(value).filter((key) => !keys.has(key) && !keys.passesOn(key))
      : [];
  for (const key of strays) refuseKey(walk, schema, value, key, () => keys.offered);
  return value;
}

/** Whether a key that the schema lacks goes on as it is, since an API's document may leave some out. */
export function passKey(walk: Walk, schema: JsonSchema, given: JsonObject, key: string): boolean {
  const exceptions = schema[OPEN_EXCEPT] as string[] | undefined;
  if (!exceptions || exceptions.includes(key) || (walk.holder === walk.job && isAddedByClient(given, key)))
    return false;
  if (!hasMismatchAt(walk, key)) repaired(walk, { kind: "unlisted", path: [key] });
  return true;
}

function hasMismatchAt(walk: Walk, key: string): boolean {
  return walk.mismatches.some(({ path }) => formatPath(path) === formatPath([...walk.path, key]));
}

/** Refuses a key that the schema lacks, once. False when the key can be dropped instead. */
export function refuseKey(
  walk: Walk,
  schema: JsonSchema,
  given: JsonObject,
  key: string,
  taken: () => string[],
): boolean {
  if (!walk.job.isStrict || saysNothing(given, key, walk.holder === walk.job)) return false;
  if (walk.mismatches.length < FINDINGS_KEPT && !hasMismatchAt(walk, key))
    adopt(walk, { mismatches: [{ path: [key], schema, value: given[key], problem: notAnArgument(taken()) }] });
  return true;
}

export function sharesKeysWithParts({ sharesKeys }: Walk, schema: JsonSchema): boolean {
  return sharesKeys || SPEAKS_OF_KEYS.some((keyword) => keyword in schema);
}

function isComposed(schema: JsonSchema): boolean {
  return KEEPS_UNKNOWN_KEYS.some((keyword) => keyword in schema);
}

export function offeredKeys(schema: JsonSchema): string[] {
  return Object.entries(propertiesOf(schema)).flatMap(([key, property]) => (property === false ? [] : [key]));
}

export function dropsUnknownKeys(walk: Walk, schema: JsonSchema): boolean {
  if (walk.sharesKeys && schema.additionalProperties !== false) return false;
  if (schema.additionalProperties || isComposed(schema)) return false;
  // Below the root, an object that lists no properties is a free-form one.
  const listsProperties =
    schema === walk.job.root ? "properties" in schema : Object.keys(propertiesOf(schema)).length > 0;
  return listsProperties || schema.additionalProperties === false;
}
