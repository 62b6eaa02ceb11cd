import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, describe, expect, test } from "vitest";
import { extension, golem, ROOT, toolsOf } from "./support/project.js";
import { hostFor } from "./support/running.js";

const object = (properties, required?) => ({ type: "object", properties, ...(required ? { required } : {}) });
const string = { type: "string" };
const number = { type: "number" };

describe("TypeScript", async () => {
  const folder = extension(
    `import type { Integer, ToolContext } from "golem-agent-sdk";
import { type Page, type User, Colour, SIZES } from "@/types.js";
import { imported } from "./more.js";
import { renamed } from "./barrel.js";
const LIMIT: number = 20;
interface Query {
  /** What to look for. */
  q: string;
  /** How many. */
  max?: number;
}
type Menu = { dish: string } | { sections: Menu[] };
interface Tree { label: string; children?: Tree[] }
function defaults(a: string, b = 2, c?: boolean, d = -1, e = LIMIT, f: string[] = ["x"], g = Colour.Red, h = Date.now()) { return [a, b, c, d, e, f, g, h > 0]; }
function destructured({ q, max = 5 }: Query) { return [q, max]; }
function whole(query: Query, context: ToolContext) { return [query, context.caller.origin]; }
function wholeDefault(query: Query = { q: "all" }) { return query; }
function resolved(page: Page<Pick<User, "id">>, patch: Partial<User>, both: { a: 1 } & { b: true }, size: (typeof SIZES)[number], colour: Colour, level: "low" | "medium" | "high", count: Integer) {}
function lamp(cmd: { op: "dim"; level: number } | { op: "off" }) { return cmd; }
function natives(at: Date, deep: { link: URL; big: bigint; tags: Set<string>; seen: Map<string, Date[]> }) {
  return [at instanceof Date, deep.link.host, deep.big + 1n, deep.tags.has("a"), deep.seen.get("k")?.[0]?.getUTCFullYear()];
}
function order(menu: Menu) { return menu; }
function plant(tree: Tree) { return tree; }
function shelve(title: string, type: string, properties: string[]) { return [title, type, properties]; }
function pin(at: [number, number], mixed?: [string, number]) { return [at, mixed]; }
function label(id: string, pairs: Record<string, string>) { return pairs; }
function bounded(form: {
  /** Years. @minimum 1 @maximum 120 */
  age: number;
  /**
   * @minLength 2
   * @maxLength 5
   * @pattern ^[a-z@]+$
   */
  code: string | null;
  /** @format email */ mail: string;
}) { return "fits"; }
/**
 * A summary that is
 * wrapped, see {@link order}; mention @someone.
 *
 * A second paragraph.
 * @remarks Use it
 * sparingly.
 * @param text - A long text
 *   that goes on.
 * @returns Nothing.
 */
async function documented(text: string) {}
/** First. */
function twinA(x: string) { return x; }
/** Second. */
function twinB(x: number) { return x; }
/** An arrow. */
const arrow = (n: number) => ({ n });
const generic = <T extends string>(value: T) => value;
export const tools = [defaults, destructured, whole, wholeDefault, resolved, lamp, natives, order, plant, shelve, pin, label, bounded, documented, twinA, twinB, arrow, generic, renamed, ...imported];`,
    {
      files: {
        "tsconfig.json":
          '{ // no strict mode\n "compilerOptions": { "strict": false, "paths": { "@/*": ["./lib/*"] }, }, }',
        "lib/types.ts": `export interface User { id: number; name: string }
export interface Page<T> { items: T[] }
export enum Colour { Red = "red", Blue = "blue" }
export const SIZES = ["s", "m", "l"] as const;`,
        "more.ts":
          "/** From elsewhere. */\nfunction twinA2(x: string) { return x; }\nexport const imported = [twinA2];",
        "barrel.ts": 'export { original as renamed } from "./original.js";',
        "original.ts": "/** Re-exported. */\nexport function original(flag: boolean) { return flag; }",
      },
    },
  );
  const host = await startHost({ extensions: [folder] });
  afterAll(() => host.close());
  const tools = Object.fromEntries(host.registrations()[0].tools.map((tool) => [tool.name, tool]));

  test("only parameters without a default are required, and a default is given only when it is certain", async () => {
    expect(tools.defaults.parameters).toEqual(
      object(
        {
          a: string,
          b: { ...number, default: 2 },
          c: { type: "boolean" },
          d: { ...number, default: -1 },
          e: { ...number, default: 20 },
          f: { type: "array", items: string, default: ["x"] },
          g: { ...string, enum: ["red", "blue"], default: "red" },
          h: number,
        },
        ["a"],
      ),
    );
    expect(await host.callAsModel("defaults", { a: "a" })).toBe('["a",2,null,-1,20,["x"],"red",true]');
  });

  test("a lone object gives its properties, and the context is hidden", async () => {
    const q = { ...string, description: "What to look for." };
    const max = { ...number, description: "How many." };
    expect(tools.destructured.parameters).toEqual(object({ q, max: { ...max, default: 5 } }, ["q"]));
    expect(tools.whole.parameters).toEqual(object({ q, max }, ["q"]));
    expect(await host.callAsModel("whole", { q: "x" })).toBe('[{"q":"x"},"host"]');
    expect(await host.callAsModel("wholeDefault")).toBe('{"q":"all"}');
  });

  test("types are resolved and written inline, with choices in their written order", () => {
    expect(tools.resolved.parameters.properties).toEqual({
      page: object({ items: { type: "array", items: object({ id: number }, ["id"]) } }, ["items"]),
      patch: object({ id: number, name: string }),
      both: object({ a: { ...number, enum: [1] }, b: { type: "boolean", enum: [true] } }, ["a", "b"]),
      size: { ...string, enum: ["s", "m", "l"] },
      colour: { ...string, enum: ["red", "blue"] },
      level: { ...string, enum: ["low", "medium", "high"] },
      count: { type: "integer" },
    });
  });

  test("a union sits under its parameter", async () => {
    const op = (name) => ({ ...string, enum: [name] });
    const anyOf = [object({ op: op("dim"), level: number }, ["op", "level"]), object({ op: op("off") }, ["op"])];
    expect(tools.lamp.parameters).toEqual(object({ cmd: { anyOf } }, ["cmd"]));
    expect(await host.callAsModel("lamp", { cmd: { op: "dim", level: "x" } })).toContain(
      'cmd.level needs a number, got "x"',
    );
  });

  test("native values arrive as themselves at any depth", async () => {
    expect(tools.natives.parameters.properties.at).toEqual({ ...string, format: "date-time" });
    expect(JSON.stringify(tools.natives.parameters)).not.toContain("x-native");
    const at = "2030-01-02T03:04:05Z";
    const deep = { link: "https://bücher.example/a", big: "9007199254740993", tags: ["a"], seen: { k: [at] } };
    expect(await host.callAsModel("natives", { at, deep })).toBe(
      '[true,"xn--bcher-kva.example","9007199254740994",true,2030]',
    );
    expect(await host.callAsModel("natives", { at: "2030-02-31T00:00:00Z", deep })).toContain(
      "at needs a string (a date-time",
    );
  });

  test("only recursion uses references", async () => {
    const $ref = "#/$defs/Menu";
    const anyOf = [
      object({ dish: string }, ["dish"]),
      object({ sections: { type: "array", items: { $ref } } }, ["sections"]),
    ];
    expect(tools.order.parameters).toEqual({ ...object({ menu: { $ref } }, ["menu"]), $defs: { Menu: { anyOf } } });
    expect(await host.callAsModel("order", { menu: { sections: [{ sections: [{ dish: 1 }] }] } })).toMatch(/^error: /);
    const tree = { label: "a", children: [{ label: "b" }] };
    expect(await host.call("plant", tree)).toEqual(tree);
    expect(Object.keys(tools).filter((name) => JSON.stringify(tools[name]).includes("$ref"))).toEqual([
      "order",
      "plant",
    ]);
  });

  test("names that are schema keywords survive", async () => {
    expect(Object.keys(tools.shelve.parameters.properties)).toEqual(["title", "type", "properties"]);
    expect(await host.call("shelve", { title: "t", type: "y", properties: ["p"] })).toEqual(["t", "y", ["p"]]);
  });

  test("tuples and records are written as every model API takes them, and checked exactly", async () => {
    expect(tools.pin.parameters.properties.at).toEqual({ type: "array", items: number, minItems: 2, maxItems: 2 });
    expect(tools.label.parameters.properties.pairs).toEqual({ type: "object", additionalProperties: string });
    expect(await host.callAsModel("pin", { at: [1] })).toContain("at least 2 items");
    expect(await host.callAsModel("pin", { at: [1, 2], mixed: [1, "a"] })).toContain("mixed[0] needs a string");
  });

  test.each([{ age: 0 }, { age: 121 }, { code: "a" }, { code: "abcdef" }, { code: "AB" }, { mail: "nobody" }])(
    "tags are enforced: %j",
    async (wrong) => {
      const good = { age: 30, code: "a@b", mail: "a@example.com" };
      expect(await host.callAsModel("bounded", good)).toBe("fits");
      expect(await host.callAsModel("bounded", { ...good, ...wrong })).toContain(
        `bounded: ${Object.keys(wrong)[0]} needs`,
      );
    },
  );

  test("the description is the first paragraph and the remarks", () => {
    expect(tools.documented.description).toBe(
      "A summary that is wrapped, see order; mention @someone.\n\nUse it sparingly.",
    );
    expect(tools.documented.parameters.properties.text.description).toBe("A long text that goes on.");
    expect(tools.bounded.parameters.properties.age).toEqual({
      ...number,
      description: "Years.",
      minimum: 1,
      maximum: 120,
    });
  });

  test("each function keeps its own name, text and schema", () => {
    const summary = (name) => [tools[name].description, ...Object.values(tools[name].parameters.properties)];
    expect(["twinA", "twinB", "twinA2", "arrow", "original", "generic"].map(summary)).toEqual([
      ["First.", string],
      ["Second.", number],
      ["From elsewhere.", string],
      ["An arrow.", number],
      ["Re-exported.", { type: "boolean" }],
      [undefined, string],
    ]);
  });
});

test("a namespace export, an object with groups, a factory and a lone default export are all tools", async () => {
  const files = {
    "math.ts": "export const add = (a: number, b: number) => a + b;\nexport function neg(a: number) { return -a; }",
  };
  expect(Object.keys(await toolsOf(extension('export * as tools from "./math.js";', { files })))).toEqual([
    "add",
    "neg",
  ]);
  const lone = extension("export default function only(a: string) {}", { golem: { tools: "index" } });
  expect(Object.keys(await toolsOf(lone))).toEqual(["only"]);
  const host = await hostFor(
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
  const { stdout, stderr } = await golem(["list", "--json"], { cwd: folder });
  const mode = { ...string, enum: ["x", "y"], description: "How.", default: "x" };
  expect(JSON.parse(stdout).tools.map(({ parameters }) => parameters)).toEqual([
    object({ a: { ...number, description: "The first." }, mode, extra: object({ deep: string }, ["deep"]) }, ["a"]),
    object({ anything: {} }, ["anything"]),
    object({ q: { ...string, description: "The text." }, max: number }, ["q"]),
  ]);
  expect(stderr).toBe(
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
    const { add } = await toolsOf(extension("", { golem: { tools }, files }));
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
  const host = await hostFor(folder);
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

test.each([
  ["function f(...names: string[]) {}", /index\.ts:2: tool "f": parameter "names" is a rest parameter.*Take an array/],
  ["function* f(a: string) {}", /index\.ts:2: tool "f": it is a generator.*Return an array/],
  ["function f(done: () => void) {}", /index\.ts:2: tool "f": parameter "done" is a function.*plain data/],
  ["function f(a: string, o: { deep: { cb?: () => void } }) {}", /parameter "o" at deep\.cb is a function/],
  ["function f(key: symbol) {}", /index\.ts:2: tool "f": parameter "key" is a symbol.*Use a string/],
  ["function f(pattern: RegExp) {}", /parameter "pattern" is an object with methods/],
  ["function f(a: Missing) {}", /parameter "a" has a type that cannot be found/],
  ["function f(a: string, { b }: { b: number }) {}", /parameter "#2" is destructured/],
  ["type E<T> = { next: E<T[]> }; function f(e: E<1>) {}", /parameter "e".* too large or never ends/],
  ["function f(o: { /** @minimum many */ n: number }) {}", /parameter "o" at n has a tag that cannot be enforced/],
  [
    "function f(a: string): void; function f(a: number): void; function f(a: unknown) {}",
    /index\.ts:2: tool "f": it has overloads/,
  ],
  [
    "const make = <T,>() => function g(a: T) {}; const f = make<string>();",
    /parameter "a" has a type that the function which makes/,
  ],
  ["function g(a: string) {} const f = g.bind(null);", /tool "bound g": its source cannot be traced/],
  ["const f = new Function('a', 'return a');", /its source cannot be traced.*tool\(\{ input, run \}\)/],
  ["function shell() {} const f = shell;", /index\.ts:2: tool "shell": the name "shell" is reserved/],
  ["function g() {} const f = [g, g];", /two tools are named "g": g at index\.ts:2/],
  ["const f = { a: { b() {} }, a_b() {} };", /two tools are named "a_b": a\.b at index\.ts:2 and a_b/],
  ["function $price() {} const f = $price;", /model APIs refuse the name "\$price"/],
  [`const f = { ${"a".repeat(64)}() {} };`, /at most 63/],
  ["const f = [() => 1];", /index\.ts:2: a tool: it has no name/],
  ["const f = [42];", /tools\[0\]\[0\] is 42, not a tool/],
  [
    "const f = tool({ name: 'f', permision: 'deny', run() {} } as any);",
    /unknown key "permision"\. Did you mean "permission"\?/,
  ],
  ["const f = tool({ name: 'f', input: { type: 'string' }, run() {} });", /`input` must describe an object/],
])("refuses at the start: %s", async (source, message) => {
  const folder = extension(`import { tool } from "golem-agent-sdk";\n${source}\nexport const tools = [f];`);
  const { exitCode, stderr } = await golem([], { cwd: folder });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/\n\s+at /);
  expect(exitCode).toBe(1);
});
