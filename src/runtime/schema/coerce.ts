import { isPlainObject, nestsTooDeeply, parseJson } from "../protocol/json.js";

export function hasType(type: unknown, value: unknown): boolean {
  switch (type) {
    case "number":
      return Number.isFinite(value);
    case "integer":
      return Number.isInteger(value);
    case "object":
      return isPlainObject(value);
    case "array":
      return Array.isArray(value);
    case "null":
      return value === null;
    default:
      return Array.isArray(type) ? type.some((one) => hasType(one, value)) : typeof value === type;
  }
}

/** Models often send a number, a boolean, a list or an object as its JSON text. `undefined` if this is no such text. */
export function parseAsType(type: unknown, value: unknown): unknown {
  if (typeof value !== "string" || nestsTooDeeply(value)) return undefined;
  const parsed = parseJson(value);
  const losesDigits = typeof parsed === "number" && /^\s*-?\d+\s*$/.test(value) && !Number.isSafeInteger(parsed);
  return parsed !== null && !losesDigits && hasType(type, parsed) ? parsed : undefined;
}
