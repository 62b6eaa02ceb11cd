import type { JsonSchema } from "../protocol/wire.js";
import { mapSchema } from "./walk.js";

/** The validator reads a pattern with the `u` flag, which refuses escapes such as `\-` and `\_`. Throws on a bad one. */
export function usablePattern(pattern: string): string {
  if (isUsable(pattern)) return pattern;
  const mended = pattern.replace(/\\(.)/gs, (whole, character: string) => {
    if (character === "-") return "\\x2d";
    return /[A-Za-z0-9^$\\.*+?()[\]{}|/]/.test(character) ? whole : character;
  });
  new RegExp(mended, "u");
  return mended;
}

/** Another program's pattern may be in another language's dialect. That program checks it anyway. */
export function withoutForeignPatterns(schema: JsonSchema): JsonSchema {
  return mapSchema(schema, (node) => {
    const { pattern, ...rest } = node;
    return typeof pattern === "string" && !isUsable(pattern) ? rest : node;
  });
}

export function isUsable(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}
