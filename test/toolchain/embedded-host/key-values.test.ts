import { expect, test } from "vitest";
import { withDebugPorts } from "../../../src/toolchain/cli/commands.js";
import { builtinModel } from "../../../src/toolchain/embedded-host/builtin-model.js";
import { argumentsFromWords, splitWords } from "../../../src/toolchain/embedded-host/key-values.js";

const [text, number] = [{ type: "string" }, { type: "number" }];
const object = (properties, more) => ({ type: "object", properties, ...more });
const TOOLS = {
  convert: object({ value: number, from: text, to: text }),
  search: object({ query: text, maxResults: number, note: { anyOf: [text, { type: "null" }] } }),
  sum: object({ numbers: { type: "array", items: number }, round: { type: "boolean" } }),
  grep: object({ words: { $ref: "#/$defs/words" }, stdin: text }, { $defs: { words: { type: "array", items: text } } }),
  either: object({ to: { anyOf: [text, { type: "array", items: text }] } }),
  open: object({ id: text, note: text }, { required: ["id"], additionalProperties: text }),
};
const read = (line, given) => {
  const [name, ...words] = splitWords(line);
  return argumentsFromWords(words, TOOLS[name], given);
};

test.each([
  ["convert -5 007 mi", { value: -5, from: "007", to: "mi" }],
  ["convert 5 to=mi km", { value: 5, from: "km", to: "mi" }],
  ["convert Value=5 km", { Value: 5, from: "km" }],
  ["convert value=1 value=2", { value: 2 }],
  [`convert 1 "New York" to='a "b"'`, { value: 1, from: "New York", to: 'a "b"' }],
  ['convert 1 ""', { value: 1, from: "" }],
  ["search https://example.com/?q=a 3", { query: "https://example.com/?q=a", maxResults: 3 }],
  ['search "x + y = 3"', { query: "x + y = 3" }],
  ["search query=a=b", { query: "a=b" }],
  ["search town=Lisbon qeury=a", { town: "Lisbon", qeury: "a" }],
  ['search "max results=3"', { "max results": 3 }],
  ["search null note=null", { query: "null", note: null }],
  ["sum 1 2 3 round=true", { numbers: [1, 2, 3], round: true }],
  ["sum [1,2] true", { numbers: [1, 2], round: true }],
  ["grep 1 b", { words: ["1", "b"] }],
  ["grep a,b", { words: ["a,b"] }],
  ['grep ["a","b"]', { words: ["a", "b"] }],
  ["either a", { to: "a" }],
  ["either a b", { to: ["a", "b"] }],
  ["open a/b=1 c/d=e", { id: "a/b=1", "c/d": "e" }],
])("%s", (line, args) => {
  expect(read(line)).toEqual(args);
});

test("a position skips what --args gives, and a key replaces it", () => {
  expect(read("convert km to=mi", { value: 5, to: "m" })).toEqual({ value: 5, from: "km", to: "mi" });
});

test.each([
  ["convert 1 a b c", '"c" is one value too many'],
  ["sum 1 2 3", '"3" is one value too many'],
  ["convert 1 value=2", "value is given twice"],
  ["search a 1 max_results=2", "maxResults is given twice"],
])("%s is refused", (line, message) => {
  expect(() => read(line)).toThrow(message);
});

test.each([
  ["dev --inspect ./dir", "dev --inspect=9229 ./dir"],
  ["call --inspect-brk 5 -- --inspect", "call --inspect-brk=9229 5 -- --inspect"],
  ["start --inspect=0", "start --inspect=0"],
])("in `%s`, only = gives a port", (given, parsed) => {
  expect(withDebugPorts(given.split(" ")).join(" ")).toBe(parsed);
});

test.each([
  ["units convert 5 km", "units_convert", { value: 5, from: "km" }],
  ['units  convert{"value":5}', "units_convert", { value: 5 }],
  ["units 5", "units", { value: 5 }],
])("the built-in model takes the leading words of %j for the tool's name", (content, name, args) => {
  const tools = ["units", "units_convert"].map((one) => ({ name: one, parameters: TOOLS.convert }));
  const [call] = builtinModel([{ role: "user", content }], tools).tool_calls;
  expect(call.function).toEqual({ name, arguments: JSON.stringify(args) });
});
