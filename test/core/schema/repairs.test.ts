import Ajv from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { explainMismatch } from "../../../src/core/schema/explain.js";
import { fitValue } from "../../../src/core/schema/fit.js";

const [string, number, integer, boolean] = ["string", "number", "integer", "boolean"].map((type) => ({ type }));
const object = (properties, required = []) => ({ type: "object", properties, required });
const list = (items) => ({ type: "array", items });
const one = (schema) => object({ x: schema });
const PURGE = object({ folder: string, dryRun: boolean, limit: number }, ["folder"]);
const UNIT = { ...string, enum: ["celsius", "in_use", "MB", "Mb", "-1", "1"] };
const TIME = { ...string, format: "date-time" };
const EITHER = { anyOf: [object({ other: string }), PURGE] };
const WIDER = { anyOf: [one(string), object({ x: string, n: number, unit: UNIT }, ["x"])] };
const NESTED = object({ folder: string, options: object({ dryRun: boolean }) });
const SHARED = { $ref: "#/$defs/base", properties: { dryRun: boolean }, $defs: { base: object({ folder: string }) } };

test.each([
  [PURGE, { folder: "a", dry_run: true }, { folder: "a", dryRun: true }, "renamed"],
  [PURGE, { Folder: "a", "DRY-RUN": "true" }, { folder: "a", dryRun: true }, "renamed renamed parsed"],
  [PURGE, { folder: "a", dryRun: null, dryrun: true }, { folder: "a", dryRun: true }, "renamed"],
  [one(list(PURGE)), { x: [{ folder: "a", dry_run: true }] }, { x: [{ folder: "a", dryRun: true }] }, "renamed"],
  [one(EITHER), { x: { folder: "a", dry_run: true } }, { x: { folder: "a", dryRun: true } }, "renamed"],
  [{ allOf: [PURGE, one(number)] }, { folder: "a", dry_run: true }, { folder: "a", dryRun: true }, "renamed"],
  [SHARED, { folder: "a", dry_run: true }, { folder: "a", dryRun: true }, "renamed"],
  [SHARED, { folder: "a", dryRun: true }, { folder: "a", dryRun: true }, ""],
  [{ ...one(number), anyOf: [PURGE] }, { x: 1, folder: "a" }, { x: 1, folder: "a" }, ""],
  [{ ...PURGE, additionalProperties: true }, { folder: "a", dry_run: true }, { folder: "a", dry_run: true }, ""],
  [PURGE, { folder: "a", dryRun: false, dry_run: true }, { folder: "a", dryRun: false }, "dropped"],
  [PURGE, { folder: "a", list: 1, reason: "old", dryrn: null }, { folder: "a" }, "dropped dropped dropped"],
  [one(number), { arguments: { x: 3 } }, { x: 3 }, "unwrapped"],
  [one(number), { input: '{"x":3}' }, { x: 3 }, "unwrapped"],
  [one(number), { query: { x: 3 } }, { x: 3 }, "unwrapped"],
  [PURGE, { folder: "a", options: { dry_run: true } }, { folder: "a", dryRun: true }, "unwrapped renamed"],
  [object({ args: one(number), x: number }), { args: { x: 3 } }, { args: { x: 3 } }, ""],
  [one({ ...number, default: 5 }), { x: "" }, { x: 5 }, "emptied"],
  [one(list(string)), { x: "" }, {}, "emptied"],
  [one(TIME), { x: "" }, {}, "emptied"],
  [one(string), { x: "" }, { x: "" }, ""],
  [UNIT, "Celsius", "celsius", "respelled"],
  [UNIT, "In use", "in_use", "respelled"],
  [UNIT, "Mb", "Mb", ""],
  [{ anyOf: [UNIT, string] }, "Celsius", "Celsius", ""],
  [WIDER, { x: "a", n: "2" }, { x: "a", n: 2 }, "parsed"],
  [WIDER, { x: "a", unit: "Celsius" }, { x: "a", unit: "celsius" }, "respelled"],
  [NESTED, { options: { dryRun: true }, dryRun: true }, { options: { dryRun: true } }, "dropped"],
  [boolean, "True", true, "respelled"],
  [list(string), "a", ["a"], "listed"],
  [list(number), "3", [3], "listed parsed"],
  [list(PURGE), { folder: "a" }, [{ folder: "a" }], "listed"],
  [{ anyOf: [list(string), number] }, "3", 3, "parsed"],
  [TIME, "2027-01-01T09:00+0200", "2027-01-01T09:00:00+02:00", "respelled"],
  [TIME, "2027-01-01 09:00 UTC", "2027-01-01T09:00:00Z", "respelled"],
  [{ ...TIME, "x-native": "Date" }, "2027-01-01T09:00:00+02", new Date("2027-01-01T07:00:00Z"), "respelled"],
  [integer, Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER, ""],
  [number, 1e21, 1e21, ""],
])("%j takes %j", (schema, given, expected, kinds) => {
  const { value, mismatches, repairs } = fitValue(schema, given);
  expect([value, mismatches, repairs.map(({ kind }) => kind).join(" ")]).toEqual([expected, [], kinds]);
});

test.each([
  [PURGE, { folder: "a", dryrn: true }, 'dryrn is not an argument. Did you mean "dryRun"?'],
  [PURGE, { folder: "a", lmiit: 1 }, 'lmiit is not an argument. Did you mean "limit"?'],
  [PURGE, { folder: "a", is_dry_run: true }, 'Did you mean "dryRun"?'],
  [PURGE, { folder: "a", "--dry-run": true }, 'Did you mean "dryRun"?'],
  [PURGE, { folder: "a", dry_run: true, DryRun: false }, 'DryRun is not an argument. Did you mean "dryRun"?'],
  [PURGE, { arguments: { folder: "a", dryrn: true } }, 'Did you mean "dryRun"?'],
  [PURGE, { folder: "a", args: { folder: "b" } }, 'folder came twice, once inside "args"'],
  [object({ userId: number, user_id: number }), { UserID: 1 }, 'Did you mean "userId" or "user_id"?'],
  [one(EITHER), { x: { folder: "a", dryrn: true } }, 'x.dryrn is not an argument. Did you mean "dryRun"?'],
  [object({ x: number }, ["x"]), { x: "" }, 'x needs a number, got ""'],
  [one({ ...string, minLength: 1 }), { x: "" }, "at least 1 characters"],
  [WIDER, { x: "a", n: "many" }, "n needs a number"],
  [NESTED, { folder: "a", dry_run: true }, 'dry_run is not an argument. Did you mean "options.dryRun"?'],
  [NESTED, { "options.dryRun": true }, 'Did you mean "options.dryRun"?'],
  [UNIT, "mb", "needs one of"],
  [UNIT, "+1", "needs one of"],
  [list(string), "a, b", "needs an array"],
  [list(string), "['a']", "needs an array"],
  [list(list(string)), "a", "needs an array"],
  [list(one(number)), { items: [{ x: 1 }] }, "needs an array"],
  [{ anyOf: [list(number), list(string)] }, "3", "needs an array"],
  [TIME, "2027-01-01T09:00", "a date-time such as"],
  [TIME, "2027-02-30T09:00+0200", "a date-time such as"],
  [one(integer), JSON.parse('{"x":9007199254740993}'), "x is too large to be exact"],
  [one(list(integer)), { x: "[-9007199254740993]" }, "x[0] is too large to be exact"],
  [{ anyOf: [integer, string] }, 2 ** 60, "too large to be exact"],
])("%j refuses %j", (schema, given, problem) => {
  const problems = fitValue(schema, given).mismatches.map((found) => explainMismatch(schema, found));
  expect(problems).toEqual([expect.stringContaining(problem)]);
});

describe("for any schema", () => {
  // Names and values that are slips of one another, so that each repair has its chance to misfire.
  const KEYS = ["dryRun", "dry_run", "dryrn", "args", "input", "limit"];
  const WORDS = ["", "a", "A", "3", "true", "True", "[1]", "a,b", "in_use", "in-use", '{"limit":3}'];
  const word = fc.constantFrom(...WORDS);
  const closed = (properties) => ({ type: "object", properties, additionalProperties: false });
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(string, number, integer, boolean, { type: "null" }, {}),
      fc.uniqueArray(word, { minLength: 1 }).map((choices) => ({ ...string, enum: choices })),
      tie("schema").map(list),
      fc.dictionary(fc.constantFrom(...KEYS), tie("schema"), { maxKeys: 4, noNullPrototype: true }).map(closed),
      tie("schema").map((additionalProperties) => ({ ...one(number), additionalProperties })),
      fc.array(tie("schema"), { minLength: 1, maxLength: 3 }).map((anyOf) => ({ anyOf })),
    ),
  }));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      word,
      fc.constantFrom(3, 0.5, true, null),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom(...KEYS), tie("value"), { maxKeys: 2, noNullPrototype: true }),
    ),
  }));
  const ajv = new Ajv({ strict: false });

  test("a value that fits is never altered, any change is a repair, and what is repaired fits", () => {
    const seen = { fits: 0, kinds: new Set() };
    const property = fc.property(schema, fc.array(value, { minLength: 30, maxLength: 30 }), (root, values) => {
      const isValid = ajv.compile(root);
      for (const given of values) {
        const before = structuredClone(given);
        const fitted = fitValue(root, given);
        expect(given).toEqual(before);
        if (isValid(given)) {
          seen.fits++;
          expect(fitted).toMatchObject({ mismatches: [], repairCount: 0 });
          expect(fitted.value).toEqual(given);
        } else if (fitted.mismatches.length === 0) {
          for (const { kind } of fitted.repairs) seen.kinds.add(kind);
          expect([fitted.repairCount > 0, isValid(fitted.value)]).toEqual([true, true]);
        }
      }
    });
    fc.assert(property, { seed: 12, numRuns: 1000 });
    expect(seen.fits).toBeGreaterThan(3000);
    expect(seen.kinds.size).toBe(8);
  });
});
