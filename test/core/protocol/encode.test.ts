import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeWithin } from "../../../src/core/protocol/encode.js";
import { matchesAny } from "../../../src/core/protocol/names.js";

test("a value is whole when its text fits the budget, and otherwise starts as its text does", () => {
  const property = fc.property(fc.jsonValue(), fc.nat(60), (value, budget) => {
    const { json, isCut } = encodeWithin(value, budget);
    const [full, text] = [JSON.stringify(value), JSON.stringify(json)];
    if (isCut) expect([full.length > budget, full.startsWith(text.replace(/[\]}]+$/, ""))]).toEqual([true, true]);
    else expect(text).toBe(full);
  });
  fc.assert(property, { seed: 4, numRuns: 1000 });
});

const doubled = (wrap) => Array.from({ length: 60 }).reduce(wrap, 1);

test.each([
  ["shared arrays", doubled((inner) => [inner, inner])],
  ["shared maps", doubled((inner) => new Map(Object.entries({ a: inner, b: inner })))],
  ["one long text, many times", Array(1e6).fill("x".repeat(1000))],
  ["a sparse array", Array(2 ** 32 - 1)],
  ["a typed array", new Float32Array(1e6)],
])("encoding of %s stops at the budget", (_title, value) => {
  const { json, isCut } = encodeWithin(value, 10_000);
  expect(isCut).toBe(true);
  expect(JSON.stringify(json).length).toBeLessThan(30_000);
});

test("a wildcard matches as a regular expression would, without its backtracking", () => {
  const text = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  const property = fc.property(text("a", "b", "*"), text("a", "b"), (pattern, name) => {
    expect(matchesAny([pattern], name)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name));
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
  expect(matchesAny(["*a*a*a*a*a*a*b"], "a".repeat(100_000))).toBe(false);
});
