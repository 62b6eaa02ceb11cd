import { Validator } from "@cfworker/json-schema";
import { CHOICE_LENGTH, CHOICES } from "../../../core/protocol/limits.js";
import { printable, shorten } from "../../../core/util/text.js";

export const SKIP = "skip";
export const DECLINE = "decline";

type Value = string | number | boolean | string[];

interface Options {
  enum?: string[];
  enumNames?: string[];
  oneOf?: { const: string; title: string }[];
  anyOf?: { const: string; title: string }[];
}

interface FieldSchema extends Options {
  type: string;
  title?: string;
  description?: string;
  default?: Value;
  format?: string;
  items?: Options;
}

const TEXT_LENGTH = 1000;
const LIMITS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "format"];
const KINDS: Record<string, string> = { number: "a number", integer: "a whole number", date: "a date, as 2030-12-31" };

/** One field of a server's form, as a question for a person. */
export class Field {
  readonly key: string;
  readonly #schema: FieldSchema;
  /** By the label that the person sees. */
  readonly #options: Map<string, string | boolean>;
  /** The answers that are no value. One that is also an option is taken for the option. */
  readonly #words: string[];

  constructor(key: string, schema: FieldSchema, isRequired: boolean) {
    this.key = key;
    this.#schema = schema;
    this.#options = optionsOf(schema);
    const words = isRequired && schema.default === undefined ? [DECLINE] : [SKIP, DECLINE];
    this.#words = words.filter((word) => this.#find(word) === undefined);
  }

  get fallback(): Value | undefined {
    return this.#schema.default;
  }

  /** `undefined` when the answer is typed. */
  get choices(): string[] | undefined {
    const choices = [...this.#options.keys(), ...this.#words];
    return this.#options.size > 0 && this.#schema.type !== "array" && choices.length <= CHOICES ? choices : undefined;
  }

  get question(): string {
    const { title, description, type, format } = this.#schema;
    const list = `${type === "array" ? "any of these, with commas between" : "one of"}: ${[...this.#options.keys()].join(", ")}`;
    const kind = this.#options.size > 0 ? !this.choices && list : (KINDS[format ?? type] ?? format);
    const fallback = [this.fallback ?? []].flat().map((value) => this.#labelOf(value));
    const skipping = `"${SKIP}" ${this.fallback === undefined ? "leaves it out" : `gives ${fallback.join(", ") || "none"}`}`;
    const words = this.#words.map((word) => (word === SKIP ? skipping : `"${DECLINE}" refuses`));
    const hints = [kind, ...words].filter(Boolean).join("; ");
    const name = shorten([title || this.key, description].filter(Boolean).join(": "), TEXT_LENGTH);
    return printable(hints ? `${name} (${hints})` : name);
  }

  means(answer: string, word: string): boolean {
    return this.#words.includes(word) && answer.trim().toLowerCase().replace(/\.$/, "") === word;
  }

  read(answer: string): { value?: Value; problem?: string } {
    const { type } = this.#schema;
    let value: Value | undefined = answer;
    if (type === "array") {
      const picked = (this.#find(answer) === undefined ? answer.split(",") : [answer]).map((one) => this.#find(one));
      value = picked.includes(undefined) ? undefined : ([...new Set(picked)] as string[]);
    } else if (this.#options.size > 0) value = this.#find(answer);
    else if (type !== "string") {
      value = Number(answer);
      if (!(type === "integer" ? Number.isInteger : Number.isFinite)(value))
        return { problem: `That is not ${KINDS[type]}.` };
    }
    if (value === undefined) return { problem: "That is not among the choices." };
    const limits = Object.fromEntries(Object.entries(this.#schema).filter(([keyword]) => LIMITS.includes(keyword)));
    const [error] = new Validator(limits).validate(value).errors;
    return error ? { problem: error.error } : { value };
  }

  #find(typed: string): string | boolean | undefined {
    const plain = typed.trim().toLowerCase();
    const isMeant = (names: unknown[]): boolean => names.some((name) => String(name).toLowerCase() === plain);
    return this.#options.get(typed) ?? [...this.#options].find(isMeant)?.[1];
  }

  #labelOf(value: unknown): string {
    return [...this.#options].find(([, option]) => option === value)?.[0] ?? String(value);
  }
}

function optionsOf(schema: FieldSchema): Map<string, string | boolean> {
  if (schema.type === "boolean") return new Map(Object.entries({ yes: true, no: false }));
  const { enum: values = [], enumNames, oneOf, anyOf } = schema.items ?? schema;
  const options = new Map<string, string>();
  const titled = oneOf ?? anyOf ?? values.map((value, index) => ({ const: value, title: enumNames?.[index] }));
  for (const { const: value, title } of titled) {
    const label = shorten(printable((title || value).trim()), CHOICE_LENGTH / 2) || "(empty)";
    options.set(options.has(label) ? `${label} (${options.size + 1})` : label, value);
  }
  return options;
}
