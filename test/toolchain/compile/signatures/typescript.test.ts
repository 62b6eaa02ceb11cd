import { afterAll, describe, expect, test } from "vitest";
import { startHostHere } from "../../../support/in-process.js";
import { extension } from "../../../support/project.js";
import { number, object, string } from "./shapes.js";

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
  const host = await startHostHere({ extensions: [folder] });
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
