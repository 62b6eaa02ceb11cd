import type { JsonSchema } from "../../../core/protocol/wire.js";
import { isUsable } from "../../../core/schema/patterns.js";
import { choicesOf, distinct, typesOf } from "../../../core/schema/walk.js";

/** The keywords that say nothing about a value. */
const UNSPOKEN = /^(x-.*|\$(schema|id|comment|anchor|defs)|definitions|discriminator|xml|externalDocs)$/s;

const isText = (value: unknown): boolean => typeof value === "string";
const isFlag = (value: unknown): boolean => typeof value === "boolean";
const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
const each = (keywords: string, test: (value: unknown) => boolean): [string, typeof test][] =>
  keywords.split(" ").map((keyword) => [keyword, test]);

/** The keywords that hold no schema, with what draft 2020-12 asks of their values. */
const WELL_FORMED = new Map([
  ...each("const default", () => true),
  ...each("title format", isText),
  ...each("uniqueItems deprecated", isFlag),
  ...each("minLength maxLength minItems maxItems minProperties maxProperties", isCount),
  ...each("minimum maximum exclusiveMinimum exclusiveMaximum", Number.isFinite),
  ...each("multipleOf", (value) => Number.isFinite(value) && (value as number) > 0),
  ...each("enum", (value) => Array.isArray(value) && value.length > 0),
  ...each("examples", Array.isArray),
  ...each("pattern", (value) => isText(value) && isUsable(value as string)),
]);

export function isWellFormed(keyword: string, value: unknown): boolean {
  return WELL_FORMED.get(keyword)?.(value) ?? false;
}

export function withoutUnspoken(node: JsonSchema): JsonSchema {
  return Object.fromEntries(
    Object.entries(node).filter(([keyword, value]) => value !== undefined && !UNSPOKEN.test(keyword)),
  );
}

/** Spells a node as draft 2020-12 does, where it follows OpenAPI 3.0 or an older draft, and gives it its type. */
export function modernized({ nullable, ...given }: JsonSchema): JsonSchema {
  const node = { ...given };
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (node[flag] === true) [node[flag], node[bound]] = [node[bound], undefined];
    else if (node[flag] === false) node[flag] = undefined;
  }
  const named = typesOf(node);
  const types = distinct(named.length > 0 ? named : impliedTypes(node));
  if (nullable === true && types.length > 0 && !types.includes("null")) types.push("null");
  if (nullable === true && Array.isArray(node.enum)) node.enum = distinct([...node.enum, null]);
  return withoutUnspoken({ ...node, type: types.length > 1 ? types : types[0] });
}

function impliedTypes(node: JsonSchema): string[] {
  const choices = choicesOf(node);
  if (choices) return choices.map(typeOfValue);
  if (node.properties || node.additionalProperties) return ["object"];
  return node.items || node.prefixItems ? ["array"] : [];
}

export function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** One keyword, as it reads in a description. A pattern stays as it is written, without JSON's second backslashes. */
export function remark(keyword: string, value: unknown): string {
  return `${keyword}: ${keyword === "pattern" && isText(value) ? value : JSON.stringify(value)}`;
}

export function described(node: JsonSchema, remarks: string[]): JsonSchema {
  if (remarks.length === 0) return node;
  return { ...node, description: [node.description, `(${remarks.join("; ")})`].filter(Boolean).join(" ") };
}
