import fc from "fast-check";
import { expect, test } from "vitest";
import { shortenJson } from "../../../../src/core/call/results/shorten-json.js";
import { quoteLongNumbers } from "../../../../src/core/protocol/json.js";

const RUNS = { seed: 16, numRuns: 300 };

test("shortened JSON is valid, and within its room", () => {
  const values = fc.array(fc.jsonValue({ stringUnit: "binary" }), { size: "medium", maxLength: 30 });
  fc.assert(
    fc.property(values, fc.integer({ min: 30, max: 3000 }), (value, room) => {
      const text = shortenJson(value, room);
      expect(Array.isArray(JSON.parse(text))).toBe(true);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(room);
    }),
    RUNS,
  );
});

test.each([
  ["lists", { a: Array(50).fill(1234), b: "kept" }, 60, '{"a":[1234,1234,1234,1234,"… 46 more of 50"],"b":"kept"}'],
  ["strings", { id: 1, text: "x".repeat(500) }, 90, `{"id":1,"text":"${"x".repeat(69)}…"}`],
  ["keys", Object.fromEntries([..."abcdefghij"].map((key) => [key, 1])), 35, '{"a":1,"b":1,"…":"8 more of 10"}'],
])("%s give way", (_what, value, room, expected) => {
  expect(shortenJson(value, room)).toBe(expected);
});

test("only a number that parsing would change is quoted", () => {
  const kept = '"a\\"12345678901234567890",9007199254740991,0.12345678901234568,1.5000000000000000000,1e300';
  const long = ["-9007199254740993", "1.2345678901234567890", "12345678901234567890e2", "1e400"];
  expect(quoteLongNumbers(`[${kept},${long}]`)).toBe(`[${kept},"${long.join('","')}"]`);
});
