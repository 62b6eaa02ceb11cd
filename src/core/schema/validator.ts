import { createHash } from "node:crypto";
import { rounded } from "../protocol/digits.js";
import { isObject, isStructured, type JsonObject } from "../protocol/json.js";
import type { JsonSchema } from "../protocol/wire.js";
import { brokenAssertion } from "./assertions.js";
import { preview } from "./explain.js";
import { PatternMatcher } from "./matching.js";
import { CLEARABLE, itemSchemas, KEEPS_DIGITS, OF_API, propertiesOf, resolveRef } from "./walk.js";

/** The keys or indexes that a schema has judged, which its `unevaluated…` keywords then leave alone. */
type Evaluated = Set<string | number>;

interface Verdict {
  problem: string | undefined;
  evaluated: Evaluated;
}

/** Why the value does not fit, or `undefined`. */
type Problem = string | undefined;

/**
 * Judges values against the parts of one JSON Schema, changing nothing. The libraries for this try a recursive `oneOf`
 * or `allOf` a number of times exponential in the value's depth. This judges a value once for each reference.
 */
export class Validator {
  readonly #root: JsonSchema;
  readonly #verdicts = new Map<unknown, Map<unknown, Verdict>>();
  readonly #patterns = new PatternMatcher();
  readonly #keys = new EqualityKeys();

  constructor(root: JsonSchema) {
    this.#root = root;
  }

  problemWith(schema: unknown, value: unknown): Problem {
    return this.#judge(schema, value).problem;
  }

  #judge(schema: unknown, given: unknown): Verdict {
    const value = this.#root[KEEPS_DIGITS] ? rounded(given) : given;
    const evaluated: Evaluated = new Set();
    if (!isObject(schema)) return { problem: schema === false ? "no value is allowed here" : undefined, evaluated };
    if (value === null && schema[CLEARABLE]) return { problem: undefined, evaluated };
    // Services differ on how a format is written, but "" is no way to write one.
    const checksFormat = !this.#root[OF_API] || value === "";
    const problem =
      brokenAssertion(schema, value, checksFormat) ??
      this.#checkValue(schema, value) ??
      this.#checkSubschemas(schema, value, evaluated) ??
      (Array.isArray(value) ? this.#checkItems(schema, value, evaluated) : undefined) ??
      (isObject(value) ? this.#checkProperties(schema, value, evaluated) : undefined);
    return { problem, evaluated };
  }

  #judgeByReference(ref: string, value: unknown): Verdict {
    const target = resolveRef(this.#root, ref);
    if (target === undefined) throw new Error(`"$ref": ${JSON.stringify(ref)} points at nothing in the schema`);
    if (!isStructured(value)) return this.#judge(target, value);
    const known = this.#verdicts.get(target) ?? new Map<unknown, Verdict>();
    this.#verdicts.set(target, known);
    if (!known.has(value)) known.set(value, this.#judge(target, value));
    return known.get(value) as Verdict;
  }

  #checkValue(schema: JsonSchema, value: unknown): Problem {
    const equals = (choice: unknown): boolean =>
      choice === value || (isStructured(choice) && this.#keys.of(choice) === this.#keys.of(value));
    if (schema.const !== undefined && !equals(schema.const)) return `it must be ${preview(schema.const)}`;
    if (Array.isArray(schema.enum) && !schema.enum.some(equals)) return `it must be one of ${preview(schema.enum)}`;
    const { pattern } = schema;
    if (typeof pattern !== "string" || typeof value !== "string") return undefined;
    return this.#patterns.test(pattern, value) ? undefined : `it must match ${pattern}`;
  }

  /** The keywords that apply other schemas to this same value. */
  #checkSubschemas(schema: JsonSchema, value: unknown, evaluated: Evaluated): Problem {
    const adopt = (verdict: Verdict): Problem => {
      if (!verdict.problem) for (const key of verdict.evaluated) evaluated.add(key);
      return verdict.problem;
    };
    const apply = (subschema: unknown): Problem => adopt(this.#judge(subschema, value));
    const countFitting = (branches: unknown[]): number => branches.filter((branch) => !apply(branch)).length;
    const { allOf, anyOf, oneOf, not } = schema;

    const ref = schema.$ref ?? schema.$recursiveRef;
    const referred = typeof ref === "string" ? adopt(this.#judgeByReference(ref, value)) : undefined;
    if (referred) return referred;
    if (not !== undefined && !this.problemWith(not, value)) return 'it fits the schema under "not"';
    if (Array.isArray(anyOf) && countFitting(anyOf) === 0) return "it fits none of the alternatives";
    const fitting = Array.isArray(oneOf) ? countFitting(oneOf) : 1;
    if (fitting !== 1) return `it must fit exactly one alternative, and fits ${fitting}`;

    const required = Array.isArray(allOf) ? [...allOf] : [];
    if (schema.if !== undefined) required.push(apply(schema.if) ? schema.else : schema.then);
    for (const [key, needed] of [schema.dependentSchemas, schema.dependencies]
      .filter(isObject)
      .flatMap(Object.entries)) {
      if (isObject(value) && Object.hasOwn(value, key))
        required.push(Array.isArray(needed) ? { required: needed } : needed);
    }
    return firstProblem(required, apply);
  }

  #checkItems(schema: JsonSchema, items: unknown[], evaluated: Evaluated): Problem {
    if (schema.uniqueItems && new Set(items.map((item) => this.#keys.of(item))).size < items.length) {
      return "its items must all differ";
    }
    const { contains, minContains = 1, maxContains = Number.POSITIVE_INFINITY } = schema;
    if (contains !== undefined) {
      const fitting = [...items.keys()].filter((index) => !this.problemWith(contains, items[index]));
      if (fitting.length < Number(minContains)) return `at least ${minContains} of its items must fit "contains"`;
      if (fitting.length > Number(maxContains)) return `at most ${maxContains} of its items may fit "contains"`;
      for (const index of fitting) evaluated.add(index);
    }
    const { leading, rest } = itemSchemas(schema);
    return firstProblem(items.keys(), (index) => {
      const own = leading[index] ?? rest ?? (evaluated.has(index) ? undefined : schema.unevaluatedItems);
      return this.#checkMember(own, index, items[index], evaluated);
    });
  }

  #checkProperties(schema: JsonSchema, object: JsonObject, evaluated: Evaluated): Problem {
    const properties = propertiesOf(schema);
    const byPattern = isObject(schema.patternProperties) ? Object.entries(schema.patternProperties) : [];
    return firstProblem(Object.keys(object), (key) => {
      const named = schema.propertyNames === undefined ? undefined : this.problemWith(schema.propertyNames, key);
      if (named) return `the key ${preview(key)}: ${named}`;
      const own = byPattern.filter(([pattern]) => this.#patterns.test(pattern, key)).map(([, subschema]) => subschema);
      if (Object.hasOwn(properties, key)) own.push(properties[key]);
      if (own.length === 0) {
        own.push(schema.additionalProperties ?? (evaluated.has(key) ? undefined : schema.unevaluatedProperties));
      }
      return firstProblem(own, (subschema) => this.#checkMember(subschema, key, object[key], evaluated));
    });
  }

  #checkMember(schema: unknown, key: string | number, value: unknown, evaluated: Evaluated): Problem {
    if (schema === undefined || value === undefined) return undefined;
    evaluated.add(key);
    const problem = this.problemWith(schema, value);
    return problem && `at ${preview(key)}: ${problem}`;
  }
}

function firstProblem<Item>(items: Iterable<Item>, check: (item: Item) => Problem): Problem {
  for (const item of items) {
    const problem = check(item);
    if (problem) return problem;
  }
  return undefined;
}

/** A longer text is replaced by its hash, or each level of a deep value would copy all the levels below it. */
const LONGEST_KEY = 100;

/** Gives equal JSON values the same short text, so that a list can be searched for repeats in one pass. */
class EqualityKeys {
  readonly #known = new Map<object, string>();

  of(value: unknown): string {
    if (!isStructured(value)) return shortKey(typeof value === "string" ? JSON.stringify(value) : String(value));
    let key = this.#known.get(value);
    if (key === undefined) {
      key = shortKey(this.#textOf(value));
      this.#known.set(value, key);
    }
    return key;
  }

  #textOf(value: object): string {
    if (Array.isArray(value)) return `[${value.map((item) => this.of(item))}]`;
    const members = Object.entries(value).map(([name, member]) => `${this.of(name)}:${this.of(member)}`);
    return `{${members.sort()}}`;
  }
}

function shortKey(text: string): string {
  return text.length > LONGEST_KEY ? `#${createHash("sha256").update(text).digest("base64")}` : text;
}
