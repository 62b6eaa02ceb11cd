import { isObject, type JsonObject } from "../../../core/protocol/json.js";

declare global {
  interface JSON {
    rawJSON(text: string): object;
    isRawJSON?(value: unknown): value is { rawJSON: string };
  }
}

/** Keeps a number as it was written where a `number` could not, so that a long id is not rounded, nor `1.0` rewritten. */
export function parseExactly(text: string): { value: unknown; error?: never } | { value?: never; error: string } {
  const revive = (_key: string, value: unknown, context?: { source?: string }): unknown =>
    typeof value === "number" && context?.source && context.source !== String(value)
      ? JSON.rawJSON(context.source)
      : value;
  try {
    return { value: JSON.parse(text, revive) };
  } catch (error) {
    return { error: (error as Error).message };
  }
}

export function isNumber(value: unknown): boolean {
  return typeof value === "number" || JSON.isRawJSON?.(value) === true;
}

export function isRecord(value: unknown): value is JsonObject {
  return isObject(value) && !isNumber(value);
}

export function toText(value: unknown): string {
  return JSON.stringify(value, null, 2) ?? "";
}

/** An object or a list laid out for reading, or `undefined` for any other text. */
export function laidOut(text: string): string | undefined {
  const { value } = /^\s*[[{]/.test(text) ? parseExactly(text) : {};
  return value === undefined ? undefined : toText(value);
}
