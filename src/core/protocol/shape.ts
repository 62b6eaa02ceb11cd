import { didYouMean, unknownKeyProblem } from "../util/nearest.js";
import { encodeWithin } from "./encode.js";
import { SetupError } from "./errors.js";
import { isObject, type JsonObject } from "./json.js";
import { LONGEST_TIMER_MS } from "./limits.js";

/** Checks one value; `place` is how a message points at it. A schema library would slow every start. */
export type Reader<Value> = (value: unknown, place: string) => Value;

const SHOWN_LENGTH = 1000;

export function refuse(place: string, needs: string, value: unknown): never {
  const found = value === undefined ? "it is missing" : `it is ${show(value)}`;
  throw new SetupError(`${place} must be ${needs}, but ${found}.`);
}

/** A value from code need not be JSON. */
function show(value: unknown): string {
  if (typeof value === "number") return String(value);
  return typeof value === "function" ? "a function" : JSON.stringify(encodeWithin(value, SHOWN_LENGTH).json);
}

/** A value that may be left out, and must otherwise pass one of the checks. */
export function option<Value>(needs: string, ...checks: ((value: unknown) => boolean)[]): Reader<Value | undefined> {
  return optional((value, place) =>
    checks.some((check) => check(value)) ? (value as Value) : refuse(place, needs, value),
  );
}

export function isFunction(value: unknown): boolean {
  return typeof value === "function";
}

export const byteCount = option<number>(
  "a number of bytes, such as 32000",
  (value) => typeof value === "number" && value >= 1,
);

export const milliseconds = option<number>(
  `a number of milliseconds from 1 to ${LONGEST_TIMER_MS}`,
  (value) => typeof value === "number" && value >= 1 && value <= LONGEST_TIMER_MS,
);

export const string: Reader<string> = (value, place) =>
  typeof value === "string" ? value : refuse(place, "a string", value);

export const word: Reader<string> = (value, place) =>
  string(value, place).trim() || refuse(place, "a string that is not empty", value);

export const boolean: Reader<boolean> = (value, place) =>
  typeof value === "boolean" ? value : refuse(place, "true or false", value);

export function oneOf<const Choice extends string>(...choices: Choice[]): Reader<Choice> {
  return (value, place) => {
    if (choices.includes(value as Choice)) return value as Choice;
    const hint = didYouMean(String(value), choices);
    throw new SetupError(`${place} must be one of ${choices.join(", ")}, but it is ${JSON.stringify(value)}.${hint}`);
  };
}

export function optional<Value>(read: Reader<Value>): Reader<Value | undefined> {
  return (value, place) => (value === undefined ? undefined : read(value, place));
}

export function listOf<Item>(read: Reader<Item>): Reader<Item[]> {
  return (value, place) =>
    Array.isArray(value)
      ? value.map((item, index) => read(item, `${place}[${index}]`))
      : refuse(place, "a list", value);
}

export function mapOf<Item>(read: Reader<Item>): Reader<Record<string, Item>> {
  return (value, place) => {
    if (!isObject(value)) refuse(place, "an object", value);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, read(item, `${place}.${key}`)]));
  };
}

export function fields<Shape extends object>(
  readers: { [Key in keyof Shape]-?: Reader<Shape[Key]> },
  placeOf = (place: string, key: string): string => `${place}.${key}`,
): Reader<Shape> {
  return (value, place) => {
    const keys = Object.keys(readers);
    if (!isObject(value)) refuse(place, `an object with the keys ${keys.join(", ")}`, value);
    const problem = unknownKeyProblem(value, keys);
    if (problem) throw new SetupError(`${place}: ${problem}`);
    const result: JsonObject = {};
    for (const [key, read] of Object.entries<Reader<unknown>>(readers)) {
      const field = read(value[key], placeOf(place, key));
      if (field !== undefined) result[key] = field;
    }
    return result as Shape;
  };
}

/** As `fields`, for the options of a function. */
export function optionsOf(readers: Record<string, Reader<unknown>>): Reader<object> {
  return fields(readers, (place, key) => `${place}: \`${key}\``);
}
