import { Digits } from "../protocol/digits.js";
import { isLongNumber, isPlainObject } from "../protocol/json.js";
import { NATIVE } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { brokenAssertion } from "./assertions.js";
import { fold } from "./spelling.js";
import { choicesOf, itemSchemas, typesOf } from "./walk.js";

// What a value that does not fit can only have meant. Each gives `undefined` where there is no such reading, or two.

const DATE_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;
const DATE_TIME_FORMAT = { format: "date-time" };

/** Such as "celsius" for "Celsius". */
export function choiceMeant(choices: unknown[], value: unknown): unknown {
  if (typeof value !== "string") return undefined;
  const folded = fold(value.trim());
  const meant = choices.filter((choice) => typeof choice === "string" && fold(choice) === folded);
  return meant.length === 1 ? meant[0] : undefined;
}

/** Such as true for "True". */
export function booleanMeant(schema: JsonSchema, value: unknown): boolean | undefined {
  const word = typesOf(schema).includes("boolean") ? choiceMeant(["true", "false"], value) : undefined;
  return word === undefined ? undefined : word === "true";
}

/** A list of the one value. Text with a separator in it may be one item or several. */
export function listMeant(schema: JsonSchema, value: unknown): unknown[] | undefined {
  if (!typesOf(schema).includes("array") || itemSchemas(schema).leading.length > 0) return undefined;
  if (typeof value === "string") return /^\s*(\[|$|null$)|[,;\n]/.test(value) ? undefined : [value];
  return value === null || (isPlainObject(value) && Object.keys(value).length === 0) ? undefined : [value];
}

/** The same instant in the one form that the format takes. */
export function dateTimeMeant(schema: JsonSchema, text: string): string | undefined {
  const [, date, time, seconds = ":00", zone] = DATE_TIME.exec(text) ?? [];
  if (!zone) return undefined;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}` : "Z";
  const written = `${date}T${time}${seconds}${offset}`;
  if (written === text) return undefined;
  const fits = !brokenAssertion(DATE_TIME_FORMAT, text) && !(schema[NATIVE] && Number.isNaN(Date.parse(text)));
  return fits ? undefined : written;
}

/** Whether a time has no zone. JavaScript would read it in the zone of whatever machine it runs on. */
export function lacksZone(text: string): boolean {
  return /\d:\d\d/.test(text) && !/(Z|UTC?|GMT|[+-]\d\d(:?\d\d)?)( \(.*)?$/i.test(text.slice(-80));
}

/** By the time that a large integer is a number, its last digits are lost. */
export function roundingProblem(schema: JsonSchema, value: number, keepsDigits: boolean): string | undefined {
  if (!(Math.abs(value) > Number.MAX_SAFE_INTEGER)) return undefined;
  const types = typesOf(schema);
  if (!types.includes("integer") || types.includes("number")) return undefined;
  if (keepsDigits) return "is too large to be exact as a number. Send its digits as a string";
  return `is too large to be exact. An integer must be within ±${Number.MAX_SAFE_INTEGER}`;
}

/** A number that JavaScript would round, or its digits as text, where the schema takes that number. */
export function longNumberMeant(schema: JsonSchema, value: unknown): Digits | undefined {
  if (typeof value !== "string" && typeof value !== "bigint" && !(value instanceof Digits)) return undefined;
  const [text, types] = [String(value), typesOf(schema)];
  if (typeof value === "string" && types.includes("string")) return undefined;
  const isTaken = types.includes("number") || (types.includes("integer") && /^-?\d+$/.test(text));
  return isTaken && isLongNumber(text) && choicesOf(schema)?.includes(Number(text)) !== false
    ? new Digits(text)
    : undefined;
}
