import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolsHere } from "../../../support/compiling.js";
import { hostHere, listHere } from "../../../support/in-process.js";
import { extension, ROOT } from "../../../support/project.js";
import { number, object, string } from "./shapes.js";

test("a namespace export, an object with groups, a factory and a lone default export are all tools", async () => {
  const files = {
    "math.ts": "export const add = (a: number, b: number) => a + b;\nexport function neg(a: number) { return -a; }",
  };
  expect(Object.keys(await toolsHere(extension('export * as tools from "./math.js";', { files })))).toEqual([
    "add",
    "neg",
  ]);
  const lone = extension("export default function only(a: string) {}", { golem: { tools: "index" } });
  expect(Object.keys(await toolsHere(lone))).toEqual(["only"]);
  const host = await hostHere(
    extension(`const times = (factor: number) => (n: number) => n * factor;
export const tools = { double: times(2), by: { ten: times(10), hundred(n: number) { return this.ten(n) * 10; } } };`),
  );
  expect(await Promise.all(["double", "by_ten", "by_hundred"].map((name) => host.call(name, { n: 2 })))).toEqual([
    4, 20, 200,
  ]);
});

test.each([
  ["mod.mjs", "export const tools = [add, loose, find];"],
  ["mod.cjs", "require('node:path'); module.exports = { tools: [add, loose, find] };"],
])("JSDoc types describe JavaScript in %s", async (file, exporting) => {
  const source = `/**
 * Add.
 * @param {number} a The first.
 * @param {"x" | "y"} [mode="x"] How.
 * @param {{ deep: string }} [extra]
 */
function add(a, mode = "x", extra) { return a; }
function loose(anything) { return anything; }
/**
 * @typedef {object} Query
 * @property {string} q - The text.
 * @property {number} [max]
 */
/** @param {Query} query */
const find = (query) => query;
${exporting}`;
  const folder = extension("", { golem: { tools: "mod:tools" }, files: { [file]: source } });
  const { tools, output } = await listHere(folder);
  const mode = { ...string, enum: ["x", "y"], description: "How.", default: "x" };
  expect(Object.values(tools).map(({ parameters }) => parameters)).toEqual([
    object({ a: { ...number, description: "The first." }, mode, extra: object({ deep: string }, ["deep"]) }, ["a"]),
    object({ anything: {} }, ["anything"]),
    object({ q: { ...string, description: "The text." }, max: number }, ["q"]),
  ]);
  expect(output).toBe(
    `warning: ${file}:8: tool "loose": parameter "anything" has no type, so it accepts any JSON. Give it one.`,
  );
});

test("compiled JavaScript takes its types from the declarations beside it, in an installed package too", async () => {
  const files = {
    "node_modules/kit/package.json": { name: "kit", type: "module", exports: { import: "./dist/mod.js" } },
    "node_modules/kit/dist/mod.js": "export function add(a, b = 2) { return a + b; }\nexport const tools = [add];",
    "node_modules/kit/dist/mod.d.ts": "/** Add. */\nexport declare function add(a: number, b?: number): number;",
  };
  for (const tools of ["kit:tools", "node_modules/kit/dist/mod.js:tools"]) {
    const { add } = await toolsHere(extension("", { golem: { tools }, files }));
    expect(add).toEqual({
      name: "add",
      description: "Add.",
      parameters: object({ a: number, b: { ...number, default: 2 } }, ["a"]),
    });
  }
});

test("schema libraries and JSON Schema describe, repair and check arguments", async () => {
  const folder = extension(`import { tool } from "golem-agent-sdk";
import { z } from "zod";
import * as v from "valibot";
import { type } from "arktype";
const run = (args: unknown) => args;
export const tools = {
  zod: tool({ description: "Z.", input: z.object({ n: z.number().min(1), at: z.date().optional(), unit: z.string().default("c") }), run }),
  valibot: tool({ input: v.object({ n: v.pipe(v.number(), v.minValue(1)), at: v.optional(v.date()), unit: v.optional(v.string(), "c") }), run }),
  arktype: tool({ input: type({ n: "number >= 1", "at?": "Date", unit: "string = 'c'" }), run }),
  /** From the comment. */
  json: tool({ input: Object.freeze({ type: "object", properties: { n: { type: "number", minimum: 1 }, unit: { type: "string", default: "c" } }, required: ["n"] }), run }),
};`);
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const host = await hostHere(folder);
  const { tools } = host.registrations()[0];
  expect(tools.map(({ description }) => description)).toEqual(["Z.", undefined, undefined, "From the comment."]);
  for (const { name, parameters } of tools) {
    expect(parameters).toMatchObject({
      type: "object",
      properties: { n: { type: "number", minimum: 1 } },
      required: ["n"],
    });
    expect(parameters).not.toHaveProperty("$schema");
    expect(await host.call(name, { n: "3", unit: null, stray: 1 })).toEqual({ n: 3, unit: "c" });
    await expect(host.call(name, { n: 0 })).rejects.toMatchObject({
      kind: "invalid_input",
      message: expect.stringContaining("0"),
    });
    await expect(host.call(name, { m: 1 })).rejects.toThrow(
      'n is missing and needs a number (at least 1) (unknown: "m")',
    );
    if (name !== "json") expect((await host.call(name, { n: 1, at: new Date(0) })).at).toEqual(new Date(0));
  }
});

test("tool(), program() and toolset() lend no type to a parameter that has none written", async () => {
  const source = `import { program, tool, toolset } from "golem-agent-sdk";
export const tools = toolset({
  bare: (anything, count = 1) => count,
  hooked: tool({ validate: (args) => args, run: (anything, count = 1) => count }),
  defaults: tool({ run: (first = "a", count = 1) => count }),
  boxed: tool({ run: (box: { id: string }, count = 1) => count }),
  listed: program({ command: "ls", args: (first = "a", count = 1) => [first] }),
  forgot: tool({ run: (anything, context) => 1 }),
});`;
  const { tools, output } = await listHere(extension(source));
  const [first, count] = [
    { ...string, default: "a" },
    { ...number, default: 1 },
  ];
  expect(Object.fromEntries(Object.values(tools).map(({ name, parameters }) => [name, parameters]))).toEqual({
    bare: object({ anything: {}, count }, ["anything"]),
    hooked: object({ anything: {}, count }, ["anything"]),
    defaults: object({ first, count }),
    boxed: object({ box: object({ id: string }, ["id"]), count }, ["box"]),
    listed: object({ first, count }),
    forgot: object({ anything: {}, context: {} }, ["anything", "context"]),
  });
  expect(output).toMatch(/parameter "context" has no type.*give it the type ToolContext/);
});

test("a destructured object beside other parameters gives its properties, and @param tags constrain", async () => {
  const source = `/**
 * @param query The words. @minLength 2
 * @param options.limit - How many.
 * @maximum 50
 * @param box.width How wide. @minimum 1
 */
export function tools(query: string, box: { width: number }, { limit = 10, ...rest }: { limit?: number; since?: Date } = {}) {
  return { query, limit, rest };
}`;
  const host = await hostHere(extension(source));
  expect(host.registrations()[0].tools[0].parameters).toEqual(
    object(
      {
        query: { ...string, minLength: 2, description: "The words." },
        box: object({ width: { ...number, minimum: 1, description: "How wide." } }, ["width"]),
        limit: { ...number, maximum: 50, description: "How many.", default: 10 },
        since: { ...string, format: "date-time" },
      },
      ["query", "box"],
    ),
  );
  const [given, since] = [{ query: "ab", box: { width: 1 } }, new Date(0)];
  expect(await host.call("tools", given)).toEqual({ query: "ab", limit: 10, rest: {} });
  expect(await host.call("tools", { ...given, limit: 3, since })).toEqual({ query: "ab", limit: 3, rest: { since } });
  await expect(host.call("tools", { ...given, limit: 51 })).rejects.toMatchObject({ kind: "invalid_input" });
});

test("a method has its object as this, and none once it is taken off; a key renames bash()", async () => {
  const source = `import { bash } from "golem-agent-sdk";
const counter = { base: 1, plus(n: number) { return n + this.base; } };
export const tools = [counter.plus, { pair: { one: () => 1, two() { return this.one() + 1; } } }, bash(), { sh: bash() }];`;
  const host = await hostHere(extension(source));
  expect(host.registrations()[0].tools.map(({ name }) => name)).toEqual(["plus", "pair_one", "pair_two", "bash", "sh"]);
  expect(await host.call("pair_two")).toBe(2);
  await expect(host.call("plus", { n: 1 })).rejects.toThrow("Cannot read properties of undefined");
});

test("a library's sets and maps come as arrays and objects, and a pattern may escape any punctuation", async () => {
  const folder = extension(String.raw`import { tool } from "golem-agent-sdk";
import { z } from "zod";
import * as v from "valibot";
const run = ({ set, map }: { set: Set<number>; map: Map<string, number> }) => [set.has(1), map.get("a")];
export const tools = {
  zod: tool({ input: z.object({ set: z.set(z.number()), map: z.map(z.string(), z.number()) }), run }),
  valibot: tool({ input: v.object({ set: v.set(v.number()), map: v.map(v.string(), v.number()) }), run }),
  json: tool({ input: { type: "object", properties: { id: { pattern: "^[a\\-c]\\-\\_\\d$" } } }, run: () => "fits" }),
  /** @param id @pattern ^[a\-c]\-\_\d$ */
  tagged: (id: string) => "fits",
};`);
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const host = await hostHere(folder);
  for (const name of ["zod", "valibot"]) {
    expect(await host.callAsModel(name, { set: [1], map: { a: 2 } })).toBe("[true,2]");
    expect(await host.callAsModel(name, { set: ["x"], map: {} })).toMatch(/^error: /);
  }
  for (const name of ["json", "tagged"]) {
    expect(await host.callAsModel(name, { id: "--_1" })).toBe("fits");
    expect(await host.callAsModel(name, { id: "b-_1" })).toMatch(/^error: /);
  }
});
