import { parseWithDigits } from "../../core/protocol/digits.js";
import { type JsonObject, quoteLongNumbers, setOwn } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { preview } from "../../core/schema/explain.js";
import { fold, knownKeysOf } from "../../core/schema/spelling.js";
import { alternativesOf, itemSchemas, propertiesOf, requiredOf, typesOf } from "../../core/schema/walk.js";

const WORD = /(?:[^\s"'=]*=)?(?:"(?:[^"\\]|\\.)*"|'[^']*')(?=\s|$)|\S+/g;
const QUOTED = /^([^\s"'=]*=)?(?:"(.*)"|'(.*)')$/s;
const NAME = /^[\p{L}\p{M}\p{N}_$.-]+$/u;

/** Splits a typed line into words. A value may be in quotes, as in `"New York"` or `city="New York"`. */
export function splitWords(line: string): string[] {
  return (line.match(WORD) ?? []).map((word) =>
    word.replace(QUOTED, (_word, key = "", double, single) => key + (single ?? double.replace(/\\(["\\])/g, "$1"))),
  );
}

/**
 * Adds to the `given` arguments those of some words. A word is `key=value`, or a value for the next argument that has
 * none yet. A value stays text where the tool takes text, and is otherwise read as JSON.
 */
export function argumentsFromWords(words: string[], parameters: JsonSchema, given: JsonObject = {}): JsonObject {
  const args = { ...given };
  const positions = positionsOf(parameters);
  const schemaOf = (name: string): unknown => ownMember(propertiesOf(parameters), name);
  // A key in another spelling is repaired later, and takes its argument's place all the same.
  const meant = (key: string): string =>
    positions.includes(key) ? key : (positions.find((name) => fold(name) === fold(key)) ?? key);
  const named = new Set(Object.keys(given).map(meant));
  const placed = new Map<string, string[]>();
  const free = (): string[] => positions.filter((name) => !named.has(name) && !placed.has(name));
  const everNamed = new Set([...named, ...words.map((word) => meant(keyOf(word) ?? ""))]);
  const last = positions.findLast((name) => !everNamed.has(name));
  const list = last !== undefined && listOf(parameters, schemaOf(last)) ? last : undefined;

  for (const word of words) {
    const key = keyOf(word);
    const place = list !== undefined && placed.has(list) ? list : free()[0];
    if (key !== undefined && isKey(key, parameters, place)) {
      if (placed.has(meant(key))) throw new Error(`${meant(key)} is given twice, by position and by name.`);
      named.add(meant(key));
      setOwn(args, key, readValue(parameters, schemaOf(meant(key)), word.slice(key.length + 1)));
    } else if (place === undefined) {
      throw new Error(`${preview(word)} is one value too many. Put a value that has spaces in quotes.`);
    } else if (placed.has(place)) placed.get(place)?.push(word);
    else placed.set(place, [word]);
  }
  for (const [name, texts] of placed) {
    const read = name === list ? readList : readValue;
    setOwn(args, name, read(parameters, schemaOf(name), ...(texts as [string])));
  }
  return args;
}

/** Such as `<city> [days]`, or `<numbers...>` for a list that takes the remaining words. */
export function usageOf(parameters: JsonSchema): string[] {
  return positionsOf(parameters).map((name, index, { length }) => {
    const dots = index === length - 1 && listOf(parameters, propertiesOf(parameters)[name]) ? "..." : "";
    return requiredOf(parameters).includes(name) ? `<${name}${dots}>` : `[${name}${dots}]`;
  });
}

/** A stray word must not take the place of what is piped in, so the argument that stands for that has no position. */
export function positionsOf(parameters: JsonSchema): string[] {
  const names = Object.keys(propertiesOf(parameters));
  return names.at(-1) === "stdin" ? names.slice(0, -1) : names;
}

function keyOf(word: string): string | undefined {
  return /^([^=]+)=/.exec(word)?.[1];
}

/**
 * Whatever looks like a name is a key, known or not, or a wrong key would run the tool with `town=Lisbon` for its city.
 * What comes before the `=` of a URL or a formula does not. `place` is the argument that a value would go to.
 */
function isKey(key: string, parameters: JsonSchema, place: string | undefined): boolean {
  if (NAME.test(key) || place === undefined || Object.hasOwn(propertiesOf(parameters), key)) return true;
  const known = knownKeysOf(parameters, parameters);
  // A tool that takes any key may well be given such a one.
  if (!known) return !requiredOf(parameters).includes(place);
  return known.spelledAs(key).length > 0 || known.near(key).length > 0;
}

function readValue(root: JsonSchema, schema: unknown, text: string): unknown {
  const types = alternativesOf(root, schema).flatMap(typesOf);
  const isText = types.includes("string") && !(text === "null" && types.includes("null"));
  const parsed = isText ? undefined : parseWithDigits(text);
  // Left as text, a long number reaches the tool's schema with all its digits.
  const isRounded = types.length > 0 && quoteLongNumbers(text) !== text && typeof parsed !== "number";
  return parsed === undefined || isRounded ? text : parsed;
}

/** Each word is an item, unless a lone one is the whole value. */
function readList(root: JsonSchema, schema: unknown, ...texts: string[]): unknown {
  const list = listOf(root, schema) as JsonSchema;
  if (texts.length === 1) {
    const whole = readValue(root, schema, texts[0] as string);
    const others = alternativesOf(root, schema).flatMap((one) => (one === list ? [] : typesOf(one)));
    const isNull = whole === null && [...others, ...typesOf(list)].includes("null");
    if (Array.isArray(whole) || isNull || others.some((type) => type !== "null")) return whole;
  }
  const { leading, rest } = itemSchemas(list);
  return texts.map((text, index) => readValue(root, leading[index] ?? rest, text));
}

function listOf(root: JsonSchema, schema: unknown): JsonSchema | undefined {
  return alternativesOf(root, schema).find((one) => typesOf(one).includes("array"));
}
