import { didYouMean, unknownKeyProblem } from "../util/nearest.js";
import { SetupError } from "./errors.js";
import { isObject, type JsonObject } from "./json.js";

/** Checks one value; `place` is how a message points at it. These stand in for a schema library, which start-up cannot afford. */
export type Reader<Value> = (value: unknown, place: string) => Value;

export function refuse(place: string, needs: string, value: unknown): never {
  const found = value === undefined ? "it is missing" : `it is ${JSON.stringify(value)}`;
  throw new SetupError(`${place} must be ${needs}, but ${found}.`);
}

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

export function fields<Shape extends object>(readers: { [Key in keyof Shape]-?: Reader<Shape[Key]> }): Reader<Shape> {
  return (value, place) => {
    const keys = Object.keys(readers);
    if (!isObject(value)) refuse(place, `an object with the keys ${keys.join(", ")}`, value);
    const problem = unknownKeyProblem(value, keys);
    if (problem) throw new SetupError(`${place}: ${problem}`);
    const result: JsonObject = {};
    for (const [key, read] of Object.entries<Reader<unknown>>(readers)) {
      const field = read(value[key], `${place}.${key}`);
      if (field !== undefined) result[key] = field;
    }
    return result as Shape;
  };
}
