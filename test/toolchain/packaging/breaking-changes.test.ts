import { expect, test } from "vitest";
import { breakingChanges } from "../../../src/toolchain/packaging/check/breaking-changes.js";
import { judgeBump } from "../../../src/toolchain/packaging/check/earlier-version.js";

const [string, number, integer, nothing] = ["string", "number", "integer", "null"].map((type) => ({ type }));
const object = (properties, required = []) => ({ type: "object", properties, required });
const list = (items) => ({ type: "array", items });
const tree = (leaf) => ({ anyOf: [leaf, list({ $ref: "#/properties/x" })] });
const taking = (x) => ({ tools: [{ name: "t", parameters: object({ x }) }] });

test.each([
  ["a new description", string, { ...string, description: "Text." }],
  ["integer to number", integer, number],
  ["a longer enum", { ...string, enum: ["a"] }, { ...string, enum: ["a", "b"] }],
  ["an enum to its type", { enum: ["a", "b"] }, string],
  [
    "another spelling of a nullable enum",
    { type: ["string", "null"], enum: ["a", null] },
    { anyOf: [{ const: "a" }, nothing] },
  ],
  ["a boolean as an enum", { type: "boolean" }, { enum: [true, false] }],
  ["a bound that every choice meets", { ...number, enum: [1, 2] }, { ...number, minimum: 1 }],
  ["a type to a union", string, { anyOf: [number, string] }],
  ["a type to anything", list(string), {}],
  ["a looser bound", { ...number, maximum: 5 }, { ...number, maximum: 9 }],
  ["a new optional key", object({ a: string }, ["a"]), object({ a: string, b: string })],
  ["a recursive type, widened", tree(integer), tree(number)],
])("%s breaks nobody", (_, before, after) => {
  expect(breakingChanges(taking(before), taking(after))).toEqual([]);
});

test.each([
  [number, integer, "the type of x was narrowed (it no longer takes every number)"],
  [string, { ...string, enum: ["a"] }, "the type of x was narrowed (it no longer takes every string)"],
  [{}, string, "the type of x was narrowed (it no longer takes every value)"],
  [{ type: ["string", "null"] }, string, "the type of x was narrowed (it no longer takes every null)"],
  [{ enum: [1, 2] }, { ...number, minimum: 2 }, "the type of x was narrowed (it no longer takes 1)"],
  [string, { ...string, maxLength: 3 }, "the type of x was narrowed (maxLength is now 3)"],
  [string, { ...string, format: "uri" }, 'the type of x was narrowed (format is now "uri")'],
  [list(number), list(integer), "the type of x[] was narrowed (it no longer takes every number)"],
  [object({ a: string }), object({}), "the argument x.a was removed"],
  [object({}), object({ constructor: string }, ["constructor"]), "the argument x.constructor is newly required"],
  [
    { anyOf: [object({ a: string }), nothing] },
    { anyOf: [object({ a: string }, ["a"]), nothing] },
    "the argument x.a is newly required",
  ],
  [
    { type: "object", additionalProperties: number },
    { type: "object", additionalProperties: string },
    "the type of x.* was narrowed (it no longer takes every number)",
  ],
  [tree(number), tree(integer), "the type of x was narrowed (it no longer takes every number)"],
])("%j to %j: %s", (before, after, change) => {
  expect(breakingChanges(taking(before), taking(after))).toEqual([`tool t: ${change}`]);
});

test("a provider, one of its methods or a channel that is gone breaks callers", () => {
  const before = {
    providers: [
      { id: "a", chat: true, embed: true },
      { id: "b", chat: true },
    ],
    channels: [{ id: "c" }],
  };
  expect(breakingChanges(before, { providers: [{ id: "a", chat: true }] })).toEqual([
    "provider a no longer has embed",
    "provider b was removed",
    "channel c was removed",
  ]);
});

test.each([
  ["1.2.3", "1.9.0", "error", "major"],
  ["1.2.3", "2.0.0-beta.1", "note", "major"],
  ["0.2.3", "0.2.4", "error", "minor"],
  ["0.2.3", "0.3.0", "note", "minor"],
  ["0.0.3", "0.0.4", "note", "patch"],
])("a break from %s to %s is an %s that asks for a %s bump", (earlier, version, level, bump) => {
  expect(judgeBump(["a change"], earlier, version)).toEqual([
    { level, message: expect.stringContaining(`a ${bump} version bump`) },
  ]);
  expect(judgeBump([], earlier, version)).toEqual([]);
});
