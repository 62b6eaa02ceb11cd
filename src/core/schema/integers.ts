import type { JsonSchema } from "../protocol/wire.js";
import { LONG, typesOf } from "./walk.js";

/** By the time that a large integer is a number, its last digits are lost. */
export function roundingProblem(schema: JsonSchema, value: number): string | undefined {
  if (!(Math.abs(value) > Number.MAX_SAFE_INTEGER)) return undefined;
  const types = typesOf(schema);
  if (!types.includes("integer") || types.includes("number")) return undefined;
  if (schema[LONG]) return "is too large to be exact as a number. Send its digits as a string";
  return `is too large to be exact. An integer must be within ±${Number.MAX_SAFE_INTEGER}`;
}

/** An integer of up to 64 bits that a number cannot hold. */
export function isLongInteger(value: unknown): value is string | bigint {
  if (typeof value !== "string" && typeof value !== "bigint") return false;
  return /^-?\d{16,20}$/.test(String(value)) && !Number.isSafeInteger(Number(value));
}
