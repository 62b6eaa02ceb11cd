import { isObject } from "../../core/protocol/json.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { branchesOf, resolveRef } from "../../core/schema/walk.js";

/** A schema, and all that it stands for through references, unions and `allOf`. */
export function alternativesOf(root: JsonSchema, schema: unknown): JsonSchema[] {
  const found = new Set([schema].filter(isObject));
  for (const one of found) {
    const target = typeof one.$ref === "string" ? resolveRef(root, one.$ref) : undefined;
    for (const inner of [target, branchesOf(one), one.allOf].flat().filter(isObject)) found.add(inner);
  }
  return [...found];
}
