import { isObject, isStructured, type JsonObject } from "../../../core/protocol/json.js";
import { ownMember } from "../../../core/protocol/natives.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { Validator } from "../../../core/schema/validator.js";
import { branchesOf, propertiesOf, requiredOf, resolveRef } from "../../../core/schema/walk.js";
import { describeThrown } from "../../../core/util/thrown.js";

/** The JSON value with `null` for each required member that it lacks, or why a client would still reject it. */
export function fitToSchema(root: JsonSchema, json: unknown): { value: unknown; problem: string | undefined } {
  const validator = new Validator(root);
  // The branches of a recursive union lead to the same references, so each value is filled once for each.
  const byReference = new Map<string, Map<unknown, unknown>>();

  function fill(schema: unknown, given: unknown): unknown {
    if (!isObject(schema) || !isStructured(given)) return given;
    let value = typeof schema.$ref === "string" ? fillByReference(schema.$ref, given) : given;
    for (const part of Array.isArray(schema.allOf) ? schema.allOf : []) value = fill(part, value);
    value = fillBranch(branchesOf(schema) ?? [], value);
    if (!Array.isArray(value)) return fillMembers(schema, value as JsonObject);
    return schema.items ? value.map((item) => fill(schema.items, item)) : value;
  }

  function fillByReference(ref: string, value: unknown): unknown {
    const filled = byReference.get(ref) ?? new Map<unknown, unknown>();
    byReference.set(ref, filled);
    if (!filled.has(value)) filled.set(value, fill(resolveRef(root, ref), value));
    return filled.get(value);
  }

  function fillBranch(branches: unknown[], value: unknown): unknown {
    if (branches.some((branch) => !validator.problemWith(branch, value))) return value;
    for (const branch of branches) {
      const filled = fill(branch, value);
      if (!validator.problemWith(branch, filled)) return filled;
    }
    return value;
  }

  function fillMembers(schema: JsonSchema, value: JsonObject): JsonObject {
    if (!schema.properties && !schema.additionalProperties) return value;
    const properties = propertiesOf(schema);
    const keys = Object.keys(value);
    const members = keys.map((key) => [
      key,
      fill(ownMember(properties, key) ?? schema.additionalProperties, value[key]),
    ]);
    // An object that has only other keys is something else, and nulls would pass it off as the result.
    const isOther = keys.length > 0 && !keys.some((key) => Object.hasOwn(properties, key));
    const missing = isOther ? [] : requiredOf(schema).filter((key) => !Object.hasOwn(value, key));
    return Object.fromEntries([...members, ...missing.map((key) => [key, null])]);
  }

  try {
    if (!validator.problemWith(root, json)) return { value: json, problem: undefined };
    const value = fill(root, json);
    return { value, problem: validator.problemWith(root, value) };
  } catch (error) {
    return { value: json, problem: describeThrown(error) };
  }
}
