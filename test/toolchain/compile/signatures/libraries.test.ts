import { describe, expect, test } from "vitest";
import { refusalOf } from "../../../support/compiling.js";
import { hostHere } from "../../../support/in-process.js";
import { extension, withPackages } from "../../../support/project.js";
import { LIBRARIES } from "../../../support/schema-libraries.js";
import { typeErrors } from "../../../support/type-check.js";
import { number, object, string } from "./shapes.js";

async function listed(source, packages = []) {
  const host = await hostHere(withPackages(extension(source), packages));
  const tools = Object.fromEntries(host.registrations()[0].tools.map((tool) => [tool.name, tool.parameters]));
  return { host, tools, output: host.output() };
}

describe("other people's types", () => {
  test("drizzle's inferred rows, and z.infer", async () => {
    const { tools, output } = await listed(
      `import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { z } from "zod";
const users = sqliteTable("users", {
  id: integer("id").primaryKey(),
  name: text("name").notNull(),
  role: text("role", { enum: ["admin", "guest"] }),
  seen: integer("seen", { mode: "timestamp" }).notNull(),
});
const Order = z.object({ id: z.string(), lines: z.array(z.object({ n: z.number() })).optional() });
export const tools = { insert: (row: typeof users.$inferInsert) => row, order: (order: z.infer<typeof Order>) => order };`,
      ["drizzle-orm", "zod"],
    );
    expect(tools.insert.properties).toEqual({
      id: number,
      name: string,
      role: { anyOf: [{ ...string, enum: ["admin", "guest"] }, { type: "null" }] },
      seen: { ...string, format: "date-time" },
    });
    expect(tools.insert.required.sort()).toEqual(["name", "seen"]);
    expect(tools.order).toEqual(
      object({ id: string, lines: { type: "array", items: object({ n: number }, ["n"]) } }, ["id"]),
    );
    expect(output).toBe("");
  });

  test("Stripe's parameters, without the field that JSON cannot carry", async () => {
    const { tools, output, host } = await listed(
      'import type Stripe from "stripe";\nexport const tools = { checkout: (params: Stripe.Checkout.SessionCreateParams) => params };',
      ["stripe", "@types"],
    );
    expect(tools.checkout.properties).toMatchObject({
      mode: { description: expect.stringContaining("mode of the Checkout Session") },
      line_items: { items: { properties: { quantity: number } } },
    });
    expect(output).toMatch(/tool "checkout": parameter "params" at \S+unit_amount_decimal is left out/);
    const call = await host.callAsModel("checkout", { mode: "payment", line_items: [{ price: "p", quantity: "2" }] });
    expect(JSON.parse(call)).toEqual({ mode: "payment", line_items: [{ price: "p", quantity: 2 }] });
  });

  test("Octokit's parameters, their comments, and what Omit does to them", async () => {
    const { tools, output } = await listed(
      `import type { RestEndpointMethodTypes } from "@octokit/rest";
type Issue = RestEndpointMethodTypes["issues"]["create"]["parameters"];
export const tools = {
  whole: (issue: Issue) => issue,
  omitted: (issue: Omit<Issue, "owner">) => issue,
  picked: (issue: Pick<Issue, "title" | "body">) => issue,
  free: (issue: Record<string, unknown>) => issue,
};`,
      ["@octokit", "@types"],
    );
    expect(tools.whole.required).toEqual(expect.arrayContaining(["owner", "repo", "title"]));
    expect(tools.whole.properties.body).toEqual({ ...string, description: "The contents of the issue." });
    expect(tools.whole.properties.request.properties).not.toHaveProperty("signal");
    expect(Object.keys(tools.picked.properties).sort()).toEqual(["body", "title"]);
    expect(output).toMatch(/tool "whole": parameter "issue" at request.signal is left out/);
    expect(output).toMatch(/tool "omitted": parameter "issue" has lost its fields.*Use Pick/);
    expect(output).not.toMatch(/"picked"|"free"/);
  });

  test("an optional argument is left out with a warning, or hidden on purpose, and a model cannot send it", async () => {
    const { tools, output, host } = await listed(`interface Query {
  /** @description The words. */ text: string;
  /** @internal */ admin?: boolean;
  onRow?(): void;
}
interface Loop { next?: Loop; inner?: Inner; done: () => void }
interface Inner { loop?: Loop; inner?: Inner }
export const tools = {
  find: (query: Query, signal?: AbortSignal, /** @internal */ debug = false) => [query, signal, debug],
  open: (query: { /** @internal */ admin?: boolean; [key: string]: unknown }) => query,
  loop: (loop?: Loop, inner?: Inner) => inner,
};`);
    expect(tools.find).toEqual(object({ text: { ...string, description: "The words." } }, ["text"]));
    expect(tools.open.properties).toEqual({});
    expect(JSON.stringify(tools.loop)).not.toContain("Loop");
    expect(output).toMatch(/"query" at onRow is left out[\s\S]*"signal" is left out/);
    expect(output).not.toMatch(/admin|debug/);
    expect(await host.callAsModel("find", { text: "a" })).toBe('[{"text":"a"},null,false]');
    expect(await host.callAsModel("find", { text: "a", admin: true, debug: true })).toMatch(
      /admin is not an argument.*debug is not an argument/,
    );
    expect(await host.callAsModel("open", { admin: true })).toContain("admin needs to be left out");
  });

  test("a result's type that expands exponentially has no schema, and a small one has", async () => {
    const levels = Array.from({ length: 20 }, (_, n) => `type L${n + 1} = { a: L${n}; b: L${n} };`).join("\n");
    const host = await hostHere(
      extension(`import { toolset } from "golem-agent-sdk";\ntype L0 = string;\n${levels}
export const tools = toolset({ large: () => ({}) as L12, small: () => ({}) as L3, outputs: () => tools.surface().map((tool) => "output" in tool && !!tool.output) as unknown });`),
    );
    expect(await host.call("outputs")).toEqual([false, false, true]);
  });
});

describe("schema libraries", () => {
  test.each(Object.entries(LIBRARIES))("%s describes, repairs and checks", async (_name, [schema, packages]) => {
    const source = `import { tool } from "golem-agent-sdk";
${schema}
export const tools = { echo: tool({ input, run: (args) => args }) };`;
    const host = await hostHere(withPackages(extension(source), packages));
    const { parameters } = host.registrations()[0].tools[0];
    const name = { ...string, minLength: 2, description: "A name." };
    expect(parameters.properties).toMatchObject({
      name,
      other: name,
      at: { format: "date-time" },
      n: { type: "integer" },
    });
    expect(parameters.required.toSorted()).toEqual(["at", "n", "name"]);

    const good = { name: "Ada", at: "2030-01-01T09:00:00Z", n: 1 };
    const parsed = { ...good, at: new Date(good.at), size: "m" };
    expect(await host.call("echo", good)).toEqual(parsed);
    expect(await host.call("echo", { Name: "Ada", at: "2030-01-01T11:00+0200", n: "1", size: "S" })).toEqual({
      ...parsed,
      size: "s",
    });
    for (const bad of [{ name: "A" }, { n: 1.5 }, { n: 2 ** 53 + 2 }, { at: "2030-01-01T09:00" }, { sise: "s" }]) {
      await expect(host.call("echo", { ...good, ...bad }), JSON.stringify(bad)).rejects.toMatchObject({
        kind: "invalid_input",
      });
    }
  });

  test.each([
    [
      'import { Type } from "@sinclair/typebox";',
      "Type.Recursive((Node) => Type.Object({ n: Type.Number(), kids: Type.Array(Node) }))",
    ],
    [
      'import Type from "typebox";',
      'Type.Cyclic({ Node: Type.Object({ n: Type.Number(), kids: Type.Array(Type.Ref("Node")) }) }, "Node")',
    ],
    [
      'import { z } from "zod-3.23";',
      "(() => { const node = z.object({ n: z.number(), kids: z.array(z.lazy(() => node)) }); return node; })()",
    ],
  ])("a recursive schema: %s", async (importing, input) => {
    const source = `import { tool } from "golem-agent-sdk";\n${importing}\nexport const tools = { echo: tool({ input: ${input}, run: (args) => args }) };`;
    const host = await hostHere(withPackages(extension(source), ["@sinclair", "typebox", "zod-3.23"]));
    expect(await host.call("echo", { n: 1, kids: [{ n: "2", kids: [] }] })).toEqual({
      n: 1,
      kids: [{ n: 2, kids: [] }],
    });
    await expect(host.call("echo", { n: 1, kids: [{ n: 2, kids: [{ kids: [] }] }] })).rejects.toThrow(
      "kids[0].kids[0].n",
    );
  });

  test("a TypeBox refinement, which would not be checked, stops the start", async () => {
    const source = `import { tool } from "golem-agent-sdk";
import Type from "typebox";
export const tools = { refined: tool({ input: Type.Object({ a: Type.Refine(Type.String(), (a) => a > "m") }), run() {} }) };`;
    expect(await refusalOf(withPackages(extension(source), ["typebox"]))).toContain(
      "refinement, which would not be checked",
    );
  });

  test("what a library takes as it is, no guess alters; and TypeBox's codecs get a warning", async () => {
    const { host, output } = await listed(
      `import { tool } from "golem-agent-sdk";
import Type from "typebox";
import { z } from "zod";
const words = z.preprocess((value) => (typeof value === "string" ? value.split(" ") : value), z.array(z.string()));
export const tools = {
  split: tool({ input: z.object({ words }), run: (args) => args }),
  coded: tool({ input: Type.Object({ a: Type.Decode(Type.String(), Number) }), run: (args) => args }),
};`,
      ["zod", "typebox"],
    );
    expect(output).toMatch(/tool "coded": TypeBox's transforms.*Apply them in `validate`/);
    expect(await host.callAsModel("split", { words: "a b" })).toBe('{"words":["a","b"]}');
  });

  test("each gives `run` and callers their types", async () => {
    const source = `import { Type as Old } from "@sinclair/typebox";
import { tool } from "golem-agent-sdk";
import Type from "typebox";
import { expectTypeOf } from "vitest";
import * as mini from "zod/mini";
import { z as z23 } from "zod-3.23";
import { z as z25 } from "zod-3.25";
type Args = { id: string; n?: number | undefined };
${[
  "z23.object({ id: z23.string(), n: z23.number().optional() })",
  "z25.object({ id: z25.string(), n: z25.number().optional() })",
  "mini.object({ id: mini.string(), n: mini.optional(mini.number()) })",
  "Old.Object({ id: Old.String(), n: Old.Optional(Old.Number()) })",
  "Type.Object({ id: Type.String(), n: Type.Optional(Type.Number()) })",
]
  .map(
    (input) =>
      `// @ts-expect-error\ntool({ input: ${input}, run: () => 1 }).call({ id: 1 });\ntool({ input: ${input}, run: (args) => expectTypeOf(args).toEqualTypeOf<Args>() }).call({ id: "a" });`,
  )
  .join("\n")}`;
    expect(await typeErrors({ "use.ts": source })).toBe("");
  });
});
