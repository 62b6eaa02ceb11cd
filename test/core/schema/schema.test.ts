import { describe, expect, test } from "vitest";
import { isUrl, NATIVE_SCHEMAS } from "../../../src/core/protocol/natives.js";
import { explainMismatch } from "../../../src/core/schema/explain.js";
import { fitValue } from "../../../src/core/schema/fit.js";
import { usablePattern } from "../../../src/core/schema/patterns.js";
import { resolveRef, schemaForModels } from "../../../src/core/schema/walk.js";

const [string, number] = [{ type: "string" }, { type: "number" }];
const object = (properties, required = []) => ({ type: "object", properties, required });
const problemsOf = (schema, value) => fitValue(schema, value).mismatches.map((found) => explainMismatch(schema, found));

test.each([
  ["a bigint", NATIVE_SCHEMAS.bigint, "1".repeat(10_001), "10000 digits"],
  ["a regex", { ...string, format: "regex" }, "a".repeat(10_001), "10000 characters"],
  ["a url", { ...string, format: "url" }, `https://${"a".repeat(2049)}/`, "2048 characters"],
  ["a URL", NATIVE_SCHEMAS.URL, `https://${"a".repeat(2049)}/`, "2048 characters"],
])("%s that is too long is refused with its limit", (_what, schema, text, limit) => {
  expect(problemsOf(schema, text)).toEqual([expect.stringContaining(`the most is ${limit}`)]);
});

test("an address with a Latin letter that is not ASCII is still one when V8 has optimised the check", () => {
  let refusals = 0;
  for (let count = 0; count < 100_000; count++) if (!isUrl("https://bücher.example/a")) refusals++;
  expect(refusals).toBe(0);
});

describe("fitting", () => {
  test.each([
    [number, "3", 3, [["parsed"]]],
    [{ anyOf: [number, string] }, "3", "3", []],
    [
      object({ list: { type: "array", items: number } }),
      { list: '["1"]' },
      { list: [1] },
      [
        ["parsed", "list"],
        ["parsed", "list", 0],
      ],
    ],
    [object({ n: { ...number, default: 5 } }), { n: null }, { n: 5 }, [["omitted", "n"]]],
    [object({ n: { type: ["number", "null"] } }), { n: null }, { n: null }, []],
    [
      object({ box: object({ kg: number }) }),
      { box: { kg: 1, lb: 2 } },
      { box: { kg: 1 } },
      [["dropped", "box", "lb"]],
    ],
    [object({ free: { type: "object" } }), { free: { any: 1 } }, { free: { any: 1 } }, []],
    [
      { type: "array", items: { ...string, "x-native": "Date" }, "x-native": "Set" },
      ["2030-01-01"],
      new Set([new Date("2030-01-01")]),
      [],
    ],
  ])("%j takes %j", (schema, given, expected, repairs) => {
    const fitted = fitValue(schema, given);
    expect([fitted.value, fitted.mismatches]).toEqual([expected, []]);
    expect(fitted.repairs.map(({ kind, path }) => [kind, ...path])).toEqual(repairs);
  });

  test("the caller's value and the schema's default are copied, never shared", () => {
    const schema = object({ list: { type: "array", items: number }, more: { type: "array", default: [] } });
    const given = { list: [1] };
    const { value } = fitValue(schema, given);
    value.list.push(2);
    value.more.push(2);
    expect([given, schema.properties.more.default]).toEqual([{ list: [1] }, []]);
  });

  test("every repair is counted, and only the first are kept", () => {
    const { repairs, repairCount } = fitValue({ type: "array", items: number }, Array(1000).fill("1"));
    expect([repairs.length, repairCount]).toEqual([50, 1000]);
  });
});

describe("explaining", () => {
  const command = {
    anyOf: [object({ op: { const: "dim" }, level: number }, ["op", "level"]), object({ op: { const: "off" } }, ["op"])],
  };
  test.each([
    [object({ n: { ...number, minimum: 1 } }), { n: 0 }, "n needs a number (at least 1), got 0"],
    [object({ name: string }, ["name"]), { who: "" }, 'name is missing and needs a string (unknown: "who")'],
    [object({ command }), { command: { op: "dim", level: [] } }, "command.level needs a number, got []"],
    [
      object({ command }),
      { command: 1 },
      'command needs an object with op="dim", level or an object with op="off", got 1',
    ],
    [object({ size: { enum: ["s"] } }), { size: ["s"] }, 'size needs "s", got ["s"]'],
    [{ type: "array", prefixItems: [number], items: false }, [1, 2], "[1] needs to be left out, got 2"],
  ])("%j refuses %j", (schema, given, problem) => {
    expect(problemsOf(schema, given)).toEqual([problem]);
  });
});

test("a model's copy has no tuple and no marker of ours, even under a property named like a keyword", () => {
  const pair = { type: "array", prefixItems: [number, { ...string, "x-native": "Date" }], items: false };
  expect(schemaForModels(object({ propertyNames: pair }))).toEqual(
    object({ propertyNames: { type: "array", maxItems: 2, items: { anyOf: [number, string] } } }),
  );
});

test("a reference is read as a JSON pointer within the schema", () => {
  const root = { $defs: { "a/b c": number } };
  const found = ["#", "#/$defs/a~1b%20c", "#/constructor", "other.json"].map((ref) => resolveRef(root, ref));
  expect(found).toEqual([root, number, undefined, undefined]);
});

test("a pattern's needless escapes are mended, and a broken one is refused", () => {
  expect(usablePattern("^[a\\-c]\\_$")).toBe("^[a\\x2dc]_$");
  expect(() => usablePattern("(")).toThrow(SyntaxError);
});
