import { Validator } from "@cfworker/json-schema";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { toStrictJsonSchema } from "openai/lib/transform";
import { describe, expect, test } from "vitest";
import { UnsupportedFormat } from "../../../src/core/protocol/errors.js";
import { mapSchema } from "../../../src/core/schema/walk.js";
import { lower, lowerSchema } from "../../../src/features/models/schema/lower.js";
import { TARGETS } from "../../../src/features/models/schema/targets.js";
import { AWKWARD, object } from "../../support/awkward-schemas.js";

const ALL = Object.keys(TARGETS);
const string = { type: "string" };
const ajv = new Ajv2020({ strict: false, validateFormats: false });
const valueFor = (name, target) => lowerSchema(AWKWARD[name], target).properties.value;

function nodesOf(schema) {
  const nodes = [];
  mapSchema(schema, (node) => nodes.push(node) && node);
  return nodes;
}

/** llama.cpp itself judges its schemas, in test/models. */
const JUDGES = {
  // OpenAI's own client throws on what strict mode refuses, and rewrites what is not strict yet.
  "openai-strict": (schema) => expect(toStrictJsonSchema(structuredClone(schema))).toEqual(schema),
  gemini(schema) {
    for (const { anyOf, ...node } of nodesOf(schema)) {
      if (anyOf) expect(node).toEqual({});
      else expect(node.type).toEqual(expect.any(String));
      expect(Object.keys(node).filter((key) => !GEMINI_FIELDS.includes(key))).toEqual([]);
      if (node.enum) expect([node.type, node.enum]).toEqual(["string", node.enum.filter(String).map(String)]);
      expect(Object.keys(node.properties ?? {})).toEqual(expect.arrayContaining(node.required ?? []));
    }
  },
};
const GEMINI_FIELDS = ["type", "description", "format", "enum", "nullable", "items", "properties", "required"];

function expectTaken(given, target) {
  const before = JSON.stringify(given);
  const { schema, refusals } = lower(given, target);
  expect(JSON.stringify(given)).toBe(before);
  if (target !== "openai-strict") expect(refusals).toEqual([]);
  if (refusals.length > 0) return;
  expect(JSON.parse(JSON.stringify(schema))).toStrictEqual(schema);
  expect(schema).toMatchObject({ type: "object", properties: {} });
  for (const keyword of ["anyOf", "oneOf", "allOf", "enum", "not"]) expect(schema).not.toHaveProperty(keyword);
  for (const node of nodesOf(schema)) if ([node.type].flat().includes("array")) expect(node.items).toBeTypeOf("object");
  // Compiling checks it against the meta-schema of draft 2020-12, as Anthropic does, and follows every reference.
  ajv.compile(schema);
  JUDGES[target]?.(schema);
}

describe.for(ALL)("for %s", (target) => {
  test.for(Object.keys(AWKWARD))("%s becomes a schema that it takes", (name) => expectTaken(AWKWARD[name], target));

  test("a plain schema stays as it is", () => {
    const closed = target === "gemini" ? {} : { additionalProperties: false };
    const properties = { city: { ...string, description: "Where." }, unit: { ...string, enum: ["c", "f"] } };
    const plain = object(properties, { required: ["city", "unit"], ...closed });
    expect(lowerSchema(plain, target)).toEqual(plain);
  });

  test("references that multiply give a schema of bounded size", () => {
    const level = (index) =>
      object(Object.fromEntries([..."abcd"].map((key) => [key, { $ref: `#/$defs/L${index + 1}` }])));
    const $defs = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`L${index}`, level(index)]));
    const { schema, cuts } = lower({ ...level(-1), $defs: { ...$defs, L40: string } }, target);
    expect(JSON.stringify(schema).length).toBeLessThan(100_000);
    expect(cuts.length > 0).toBe(Boolean(TARGETS[target].copiesReferences));
  });

  test("references in a circle end", () => {
    const $defs = {
      A: { allOf: [{ $ref: "#/$defs/B" }] },
      B: { anyOf: [{ $ref: "#/$defs/A" }, string], minLength: 1 },
    };
    expect(lower({ anyOf: [{ $ref: "#" }, object({ a: { $ref: "#/$defs/A" } })], $defs }, target).schema.type).toBe(
      "object",
    );
  });

  test("a key named __proto__ is a key", () => {
    const given = JSON.parse('{"properties":{"__proto__":{"type":"string"}},"required":["__proto__"]}');
    expect(Object.entries(lowerSchema(given, target).properties)).toEqual([["__proto__", string]]);
  });
});

test.for([
  ["unanchored", "llama.cpp", { ...string, description: "(pattern: ^https://)" }],
  ["unanchored", "openai", { ...string, pattern: "^https://" }],
  ["unicode", "openai", { ...string, description: "(pattern: ^\\p{L}+$)" }],
  ["longText", "llama.cpp", { ...string, description: "(maxLength: 65536)" }],
  ["draft4Bound", "anthropic", { type: "number", exclusiveMinimum: 0 }],
  ["numberEnum", "gemini", { type: "integer", description: "(enum: [1,2])" }],
  ["nullable", "openai", { type: ["string", "null"], enum: ["a", "b", null], description: '(example: "a")' }],
  ["bareArray", "llama.cpp", { type: "array", items: { description: "(any JSON value)" } }],
  [
    "tuple",
    "openai",
    {
      ...{ type: "array", maxItems: 2, items: { anyOf: [string, { type: "number" }] } },
      description: '(prefixItems: [{"type":"string"},{"type":"number"}])',
    },
  ],
  [
    "typeList",
    "gemini",
    {
      anyOf: [
        { type: "array", items: string, nullable: true, description: "Names. (or null)" },
        { ...string, description: "(minLength: 1)" },
      ],
    },
  ],
  [
    "map",
    "gemini",
    { type: "object", description: '(propertyNames: {"pattern":"^a"}) (additionalProperties: {"type":"number"})' },
  ],
  ["extended", "anthropic", object({ a: string, b: string }, { required: ["b"] })],
  ["recursive", "anthropic", { $ref: "#/$defs/Node", description: "The top." }],
])("%s for %s says what was removed", ([name, target, expected]) => {
  expect(valueFor(name, target)).toEqual(expected);
});

test("a union at the root becomes one object, which describes the choices", () => {
  expect(lowerSchema(AWKWARD.rootUnion, "anthropic")).toEqual({
    type: "object",
    description: '(give one of: { kind: "circle", radius } or { kind: "box", side? })',
    properties: {
      kind: { anyOf: ["circle", "box"].map((kind) => ({ ...string, const: kind })) },
      radius: { type: "number" },
      side: { type: "number" },
    },
    required: ["kind"],
  });
});

test("a recursive type is spelled out twice where references are not taken", () => {
  const level = (items) => object({ name: string, children: { type: "array", items } });
  const { schema, cuts } = lower(AWKWARD.recursiveRoot, "gemini");
  expect(schema).toEqual(level(level({ type: "object", description: "(shaped like children[])" })));
  expect(cuts).toEqual(["children[].children[]"]);
});

test.for(["gemini", "llama.cpp"])("a large recursive type leaves %s the arguments beside it", (target) => {
  const children = { type: "array", items: { $ref: "#/$defs/Block" } };
  const anyOf = Array.from({ length: 20 }, (_, index) => object({ kind: { const: `k${index}` }, children }));
  const $defs = { Block: { anyOf }, Parent: object({ id: string }) };
  const given = object({ children, parent: { $ref: "#/$defs/Parent" } }, { $defs });
  const { properties } = lowerSchema(given, target);
  expect([properties.children.items.anyOf.length, properties.parent]).toEqual([20, $defs.Parent]);
  expect(JSON.stringify(properties).length).toBeLessThan(16_000);
});

test("descriptions outlast merging, and a described keyword has its definitions spelled out", () => {
  const $defs = { Day: { ...string, description: "In UTC." } };
  const day = { $ref: "#/$defs/Day" };
  const byName = { type: "object", patternProperties: { "^a": day }, additionalProperties: false };
  const oneOf = [
    object({ from: { ...day, description: "The start." } }, { description: "By date." }),
    object({ byName }),
  ];
  expect(lowerSchema({ oneOf, $defs }, "llama.cpp")).toMatchObject({
    description: "(give one of: { from? } By date. or { byName? })",
    properties: {
      from: { description: "The start. In UTC." },
      byName: { description: `(patternProperties: {"^a":${JSON.stringify($defs.Day)}}; additionalProperties: false)` },
    },
  });
});

const nested = (levels, around) => Array(levels).fill().reduce(around, string);

test("in strict mode an optional key is required, and takes null", () => {
  expect(lowerSchema(object({ a: { ...string, description: "A.", default: "x" } }), "openai-strict")).toEqual(
    object(
      { a: { description: 'A. (default: "x")', anyOf: [string, { type: "null" }] } },
      { required: ["a"], additionalProperties: false },
    ),
  );
});

test.for([
  ["openai-strict", AWKWARD.map, "value takes keys that are not listed"],
  ["openai-strict", AWKWARD.bareArray, "value[] has no type"],
  ["openai-strict", nested(11, (inner) => object({ a: inner })), "more than 10 objects deep"],
  ["anthropic", object({ "filter[name]": string }), 'the name "filter[name]" must be'],
  ["llama.cpp", object({ a: object({ $ref: string }) }), 'a has a key named "$ref"'],
  [
    "openai",
    nested(20, (inner) => ({ required: ["a", "b"], additionalProperties: inner })),
    /too large.* 16000 characters/,
  ],
  [
    "openai",
    nested(1000, (inner) => object({ a: inner })),
    /too deeply nested: the most is \d+ characters and 128 levels/,
  ],
  [
    "gemini",
    nested(55, (inner) => object({ a: inner })),
    "too deeply nested: the most is 110000 characters, 9000 keys and values, and about 47 levels",
  ],
  ["gemini", object(Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`p${index}`, {}]))), "too large"],
  ["openai", { type: "array" }, "its root is not an object"],
])("what %s cannot take is refused, with its place (%#)", ([target, schema, reason]) => {
  expect(() => lowerSchema(schema, target)).toThrow(UnsupportedFormat);
  expect(() => lowerSchema(schema, target)).toThrow(reason);
});

test("an unknown target is refused with the known ones", () => {
  expect(() => lowerSchema({}, "google")).toThrow(
    '"google" is no target. Give one of openai, openai-strict, anthropic',
  );
});

describe("for schemas made at random", () => {
  const key = fc.constantFrom("a", "b");
  const { value, schema } = fc.letrec((tie) => {
    const inner = tie("schema");
    const list = fc.array(inner, { minLength: 1, maxLength: 2 });
    const some = (keywords) => fc.record(keywords, { requiredKeys: [], noNullPrototype: true });
    const named = fc.dictionary(key, inner, { noNullPrototype: true });
    const typed = (type, keywords) => some(keywords).map((node) => ({ type, ...node }));
    return {
      value: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(null, true, 0, 1.5, "", "a"),
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(key, tie("value"), { noNullPrototype: true }),
      ),
      schema: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(
          ...[true, false, {}, string, { type: ["integer", "null"], minimum: 0 }, { type: "number" }, { const: "a" }],
          ...[{ enum: [0, "a", null] }, { pattern: "^a" }, { required: ["a"] }, { $ref: "#/$defs/List" }],
        ),
        typed("object", { properties: named, required: fc.uniqueArray(key), additionalProperties: inner }),
        typed(["object", "string"], { patternProperties: named, additionalProperties: inner, anyOf: list }),
        typed("array", { items: inner, prefixItems: list, maxItems: fc.nat(2) }),
        some({ allOf: list, anyOf: list, oneOf: list, not: inner }),
      ),
    };
  });
  const $defs = { List: { type: ["array", "null"], items: { $ref: "#/$defs/List" } } };
  const tools = schema.map((inner) => object({ value: inner }, { required: ["value"], $defs }));
  const seeded = { seed: 20_262, numRuns: 150 };

  test.for(ALL)("%s takes each", (target) => {
    fc.assert(
      fc.property(tools, (given) => expectTaken(given, target)),
      seeded,
    );
  });

  // Strict mode closes objects, and Gemini has no way to say "any value".
  test.for(["openai", "anthropic", "llama.cpp"])("%s is left every value that was valid", (target) => {
    const values = fc.sample(value, { seed: 1, numRuns: 100 });
    let valid = 0;
    fc.assert(
      fc.property(tools, (given) => {
        const [before, after] = [given, lowerSchema(given, target)].map(
          (one) => new Validator(structuredClone(one), "2020-12"),
        );
        const admitted = values.filter((one) => before.validate({ value: one }).valid);
        valid += admitted.length;
        expect(admitted.filter((one) => !after.validate({ value: one }).valid)).toEqual([]);
      }),
      seeded,
    );
    expect(valid).toBeGreaterThan(1000);
  });
});
