import { ambientExtension } from "../extension/activity.js";
import { jsonOf } from "../protocol/digits.js";
import { encodeWithin } from "../protocol/encode.js";
import { ToolError } from "../protocol/errors.js";
import { isObject } from "../protocol/json.js";
import { BIGINT_DIGITS, REGEX_LENGTH, URL_AUTHORITY_LENGTH } from "../protocol/limits.js";
import { hasLongAuthority, NATIVE } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { shorten } from "../util/text.js";
import { branchesOf, choicesOf, distinct, propertiesOf, requiredOf, resolveRef, typesOf } from "./walk.js";

export interface Mismatch {
  path: (string | number)[];
  /** `undefined` when the check was given up, and then `constraint` says why. */
  schema: unknown;
  /** `undefined` when the value is missing. */
  value: unknown;
  /** Keys beside a missing one that the schema does not know: one of them is often its misspelling. */
  strays?: string[];
  /** The validator's reason, when the value has the right type. */
  constraint?: string;
  /** A doubt about what was meant, in words to follow its path. It holds even if a schema library takes the value. */
  problem?: string;
}

const PROBLEMS_SHOWN = 12;
const CHOICES_SHOWN = 20;
const KEYS_SHOWN = 60;
const PREVIEW_LENGTH = 60;

const NOUNS: Record<string, string> = {
  string: "a string",
  number: "a number",
  integer: "an integer",
  boolean: "true or false",
  array: "an array",
  object: "an object",
};
const BOUNDS: Record<string, (bound: unknown) => string> = {
  minimum: (bound) => `at least ${bound}`,
  maximum: (bound) => `at most ${bound}`,
  exclusiveMinimum: (bound) => `over ${bound}`,
  exclusiveMaximum: (bound) => `under ${bound}`,
  multipleOf: (bound) => `a multiple of ${bound}`,
  minLength: (bound) => `at least ${bound} characters`,
  maxLength: (bound) => `at most ${bound} characters`,
  minItems: (bound) => `at least ${bound} items`,
  maxItems: (bound) => `at most ${bound} items`,
  pattern: (bound) => `matching ${bound}`,
  format: (bound) => (bound === "date-time" ? "a date-time such as 2030-01-31T09:00:00Z" : `format ${bound}`),
};

export function invalidArguments(tool: string, problems: string[]): ToolError {
  const more = problems.length > PROBLEMS_SHOWN ? "; and more" : "";
  const list = distinct(problems).slice(0, PROBLEMS_SHOWN).join("; ");
  return new ToolError(`invalid arguments for ${tool}: ${list}${more}`, { kind: "invalid_input" });
}

/** Names the argument, what it needs and what came. */
export function explainMismatch(
  root: JsonSchema,
  { path, schema, value, strays = [], constraint, problem }: Mismatch,
): string {
  if (problem) return `${formatPath(path)} ${problem}`;
  if (schema === undefined && constraint) return constraint;
  const needs = describeSchema(root, schema);
  if (value === undefined) {
    const unknown = strays.length > 0 ? ` (unknown: ${strays.slice(0, 5).map(preview).join(", ")})` : "";
    return `${formatPath(path)} is missing and needs ${needs}${unknown}`;
  }
  const isSelfEvident = isObject(schema) && Object.keys(BOUNDS).some((keyword) => keyword in schema);
  const reason = constraint && !isSelfEvident ? ` (${shorten(constraint, 200)})` : "";
  return `${formatPath(path)} needs ${needs}, got ${preview(value)}${passedLimit(schema, value) ?? reason}`;
}

/** Names a limit of this package's own that a text has passed, since the schema does not show it. */
function passedLimit(schema: unknown, text: unknown): string | undefined {
  if (!isObject(schema) || typeof text !== "string") return undefined;
  if (schema[NATIVE] === "bigint" && text.length > BIGINT_DIGITS) return ` (the most is ${BIGINT_DIGITS} digits)`;
  if (schema.format === "regex" && text.length > REGEX_LENGTH) return ` (the most is ${REGEX_LENGTH} characters)`;
  if ((schema.format === "url" || schema[NATIVE] === "URL") && hasLongAuthority(text))
    return ` (the most is ${URL_AUTHORITY_LENGTH} characters of host and user name)`;
  return undefined;
}

/** The problem of a key that an object's schema lacks. */
export function notAnArgument(taken: string[]): string {
  if (taken.length === 0) return "is not an argument, and there are none here";
  return `is not an argument. The arguments here are ${taken.slice(0, KEYS_SHOWN).join(", ")}${taken.length > KEYS_SHOWN ? ", …" : ""}`;
}

export function formatPath(path: readonly PropertyKey[]): string {
  const text = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  return shorten(text.replace(/^\./, ""), 100) || "the input";
}

export function preview(value: unknown): string {
  const json = typeof value === "number" ? String(value) : jsonOf(encodeWithin(value, PREVIEW_LENGTH).json);
  const text = json ?? "nothing";
  // A secret must be hidden before it is cut, and that happens deep in a validator that knows of no extension.
  return shorten(ambientExtension()?.secrets.redact(text) ?? text, PREVIEW_LENGTH);
}

/** What a value must be, such as "a number (at least 1)". */
export function describeSchema(root: JsonSchema, schema: unknown, depth = 0): string {
  if (schema === false) return "to be left out";
  if (!isObject(schema) || depth > 3) return "a value";
  if (typeof schema.$ref === "string") return describeSchema(root, resolveRef(root, schema.$ref), depth + 1);
  const choices = choicesOf(schema)?.map(preview);
  if (choices) {
    const shown = choices.slice(0, CHOICES_SHOWN).join(", ") + (choices.length > CHOICES_SHOWN ? ", …" : "");
    return choices.length === 1 ? shown : `one of ${shown}`;
  }
  const branches = branchesOf(schema);
  if (branches) return distinct(branches.map((branch) => describeSchema(root, branch, depth + 1))).join(" or ");
  const nouns = typesOf(schema).map((type) => NOUNS[type] ?? type);
  const bounds = Object.entries(BOUNDS).flatMap(([keyword, say]) => (keyword in schema ? [say(schema[keyword])] : []));
  const keys = requiredOf(schema).map((key) => withTag(schema, key));
  return [
    nouns.join(" or ") || "a value",
    keys.length > 0 ? ` with ${keys.join(", ")}` : "",
    bounds.length > 0 ? ` (${bounds.join(", ")})` : "",
  ].join("");
}

function withTag(schema: JsonSchema, key: string): string {
  const property = propertiesOf(schema)[key];
  const choices = isObject(property) ? choicesOf(property) : undefined;
  return choices?.length === 1 ? `${key}=${preview(choices[0])}` : key;
}
