import { parseWithDigits } from "../protocol/digits.js";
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

/** JSON text within JSON text is parsed again at each level, so the levels are few. */
const DEEPEST_TEXT = 4;

/** A string that may be JSON: models often send a number, a boolean, a list or an object as its text. */
export class JsonText {
  readonly #text: string;
  readonly #depth: number;
  #parsed: { value: unknown } | undefined;

  /** `outer` is the text that this one was found in. */
  constructor(text: string, outer: JsonText | undefined) {
    this.#text = text;
    this.#depth = outer ? outer.#depth + 1 : 1;
  }

  /** The text's value, if it has this type. The text is parsed once, so each call gives the same object. */
  as(type: unknown, keepsDigits = false): unknown {
    const text = this.#text;
    const parse = keepsDigits ? parseWithDigits : parseJson;
    this.#parsed ??= { value: this.#depth > DEEPEST_TEXT || nestsTooDeeply(text) ? undefined : parse(text) };
    const { value } = this.#parsed;
    const losesDigits = typeof value === "number" && /^\s*-?\d+\s*$/.test(text) && !Number.isSafeInteger(value);
    return value !== null && !losesDigits && hasType(type, value) ? value : undefined;
  }
}
