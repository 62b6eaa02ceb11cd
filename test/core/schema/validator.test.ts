import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WORST_ARGUMENTS } from "../../../bench/subjects/worst-arguments.js";
import { fitValue } from "../../../src/core/schema/fit.js";
import { PatternMatcher } from "../../../src/core/schema/matching.js";
import { Validator } from "../../../src/core/schema/validator.js";

const key = fc.constantFrom("a", "b", "ab");
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(null, true, 0, 1, 1.5, "", "a", "1", "😀"),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(key, tie("value"), { noNullPrototype: true }),
  ),
}));

/** Schemas of one to three keywords, to a depth of three. `more` adds keywords. */
function schemas(more = () => ({})) {
  const count = fc.nat(2);
  const simple = {
    type: fc.constantFrom("object", "array", "string", "integer", ["number", "null"]),
    const: value,
    enum: fc.array(value, { minLength: 1, maxLength: 3 }),
    required: fc.uniqueArray(key),
    dependentRequired: fc.dictionary(key, fc.uniqueArray(key)),
    pattern: fc.constantFrom("^a", "^.$"),
    uniqueItems: fc.boolean(),
    ...{ minimum: count, maxLength: count, minItems: count, maxProperties: count },
  };
  const some = (keywords) =>
    fc
      .array(fc.oneof(...Object.entries(keywords).map(([name, of]) => fc.record({ [name]: of }))), {
        minLength: 1,
        maxLength: 3,
      })
      .map((parts) => Object.assign({}, ...parts));
  const around = (inner) => {
    const list = fc.array(inner, { minLength: 1, maxLength: 2 });
    const named = fc.dictionary(key, inner);
    const keywords = { allOf: list, anyOf: list, oneOf: list, not: inner, properties: named, patternProperties: named };
    return fc.oneof(
      inner,
      some({
        ...keywords,
        additionalProperties: inner,
        propertyNames: inner,
        items: inner,
        ...more(inner, list, named),
      }),
    );
  };
  return around(around(fc.oneof(fc.boolean(), some(simple), some(simple))));
}

describe("the validator", () => {
  test("agrees with Ajv", () => {
    const ajv = new Ajv2020({ strict: false, validateSchema: false, allErrors: true });
    const all = schemas((inner, list, named) =>
      Object.fromEntries([
        ...["if", "then", "else", "contains"].map((keyword) => [keyword, inner]),
        ...Object.entries({
          prefixItems: list,
          dependentSchemas: named,
          minContains: fc.nat(2),
          maxContains: fc.nat(2),
        }),
      ]),
    );
    const verdicts = new Set();
    const property = fc.property(all, fc.array(value, { minLength: 8, maxLength: 8 }), (schema, values) => {
      const isValid = ajv.compile(schema);
      for (const given of values) {
        verdicts.add(isValid(given));
        expect(new Validator(schema).problemWith(schema, given) === undefined, JSON.stringify(given)).toBe(
          isValid(given),
        );
      }
    });
    fc.assert(property, { seed: 1, numRuns: 600 });
    expect(verdicts.size).toBe(2);
  });

  const a = { properties: { a: { type: "number" } } };
  test.each([
    [{ allOf: [a], unevaluatedProperties: false }, { a: 1 }, { a: 1, b: 1 }],
    [{ anyOf: [a, {}], unevaluatedProperties: false }, { a: 1 }, { a: "" }],
    [{ if: a, unevaluatedProperties: false }, { a: 1 }, { a: "" }],
    [{ $ref: "#/$defs/a", $defs: { a }, unevaluatedProperties: { type: "string" } }, { a: 1, b: "" }, { b: 1 }],
    [{ allOf: [a, { unevaluatedProperties: false }] }, {}, { a: 1 }],
    [{ prefixItems: [{}], contains: { type: "string" }, unevaluatedItems: false }, [1, "a"], [1, "a", 1]],
    [{ items: [{ type: "number" }], additionalItems: false }, [1], [1, 2]],
    [{ dependencies: { a: ["b"], b: { required: ["c"] } } }, { a: 1, b: 1, c: 1 }, { a: 1, b: 1 }],
    [
      { uniqueItems: true },
      [{ a: "1" }, { a: 1 }, ["a,b"], ["a", "b"]],
      [
        { a: "x".repeat(200), b: 1 },
        { b: 1, a: "x".repeat(200) },
      ],
    ],
    [{ format: "url" }, "http://localhost:3000/", `https://${"a".repeat(40)}.example.net/My File.pdf`],
    [{ format: "url" }, "ftp://user:pass@10.0.0.1/é", "javascript:alert(1)"],
    [{ format: "url" }, "https://bücher.example", "https:///"],
    [{ format: "regex" }, "^a+$", "("],
  ])("%j takes %j and refuses %j", (schema, good, bad) => {
    const problems = [good, bad].map((given) => new Validator(schema).problemWith(schema, given));
    expect(problems).toEqual([undefined, expect.any(String)]);
  });
});

test("a pattern means what it does in JavaScript", () => {
  const atom = fc.constantFrom(
    ...String.raw`a é 😀 - / . \. \s \S \w \W \d \b \B \n \0 \cJ \x41 \u00e9 \u{1f600} \ud83d\ude00 \p{L} \P{Lu} \p{Script=Greek} ^ $`.split(
      " ",
    ),
    ...String.raw`[a-z] [^a] [\s] [^\s] [\S] [^\S\n] [\s\S] [\b] [.] [[:a] [\]\\] [^] [] [\w-] (a|) (?<name>a) (a)\1 (?=a) (?<!a)`.split(
      " ",
    ),
  );
  const part = fc.tuple(atom, fc.constantFrom("", "", "*", "+?", "{2}", "|")).map((pair) => pair.join(""));
  const character = fc.constantFrom(..."aAéα😀1-/.:[]\\ \t\n\r\v\0\b\u00a0\u2028\u200b\ufeff");
  const texts = fc.array(fc.string({ unit: character, maxLength: 3 }), { minLength: 20, maxLength: 20 });
  const property = fc.property(fc.array(part, { minLength: 1, maxLength: 3 }), texts, (parts, samples) => {
    for (const pattern of [parts.join(""), `^(?:${parts.join("")})$`]) {
      let native: RegExp;
      try {
        native = new RegExp(pattern, "u");
      } catch {
        fc.pre(false);
      }
      // V8 finds \B between the halves of a surrogate pair, which the standard does not.
      for (const text of samples.filter((one) => !(one.includes("😀") && /\\B/.test(pattern)))) {
        expect(new PatternMatcher().test(pattern, text), JSON.stringify(text)).toBe(native.test(text));
      }
    }
  });
  fc.assert(property, { seed: 2, numRuns: 400 });
});

// Exponential work would never end at these sizes. The benchmark has the times.
test.each(WORST_ARGUMENTS)("the worst input for $title is judged", ({ input, make, size, fits }) => {
  expect(fitValue(input, { value: make(size * 10) }, { isStrict: true }).mismatches.length === 0).toBe(fits);
});

test("a check that was given up refuses the value, even under `not`", () => {
  const [{ constraint }] = fitValue({ not: { pattern: "^(?=(a+)+$)" } }, `${"a".repeat(60)}b`).mismatches;
  expect(constraint).toMatch(/^"a+… takes too long to check against the pattern .* about 500 ms/);
});

test("keywords that undo each other's repairs are given up", () => {
  const next = { $ref: "#" };
  const schema = {
    $ref: "#/$defs/drops",
    $defs: { drops: { properties: { next }, additionalProperties: false } },
    properties: { next, extra: { default: 1 } },
  };
  const deep = Array.from({ length: 100 }).reduce((inner) => ({ next: inner }), {});
  expect(fitValue(schema, deep).mismatches).toMatchObject([{ constraint: expect.stringContaining("too deeply") }]);
});

test("equal JSON texts in two places become two objects", () => {
  const schema = { type: "array", items: { anyOf: [{ type: "number" }, { type: "object" }] } };
  const {
    value: [first, second],
  } = fitValue(schema, ["{}", "{}"]);
  expect([first, first === second]).toEqual([{}, false]);
});
