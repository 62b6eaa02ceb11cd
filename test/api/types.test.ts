import { expect, test } from "vitest";
import { typeErrors } from "../support/type-check.js";

test("arguments, results and payloads are typed", async () => {
  const source = `import { type } from "arktype";
import * as v from "valibot";
import { expectTypeOf } from "vitest";
import { z } from "zod";
import { bash, declareError, type Integer, mcp, program, remoteTool, tool, type ToolContext, toolset } from "golem-agent-sdk";

const zod = tool({
  input: z.object({ id: z.string(), n: z.number().default(1) }),
  readOnly: (args) => args.n > 1,
  run: async (args) => (expectTypeOf(args).toEqualTypeOf<{ id: string; n: number }>(), args.n),
  format: (result) => result.toFixed(),
});
expectTypeOf(await zod.call({ id: "a" })).toEqualTypeOf<number>();
// @ts-expect-error
zod.call({ id: 1 });
// @ts-expect-error
zod.call();

tool({ input: v.object({ id: v.string() }), run: (args) => expectTypeOf(args).toEqualTypeOf<{ id: string }>() });
tool({ input: type({ id: "string" }), run: (args) => expectTypeOf(args).toEqualTypeOf<{ id: string }>() });
tool({
  input: { type: "object", properties: { id: { type: "string" }, size: { enum: ["s", "m"] } }, required: ["id"] },
  run({ id, size }, context) {
    expectTypeOf(id).toEqualTypeOf<string>();
    expectTypeOf(size).toEqualTypeOf<"s" | "m" | undefined>();
    expectTypeOf(context).toEqualTypeOf<ToolContext>();
  },
});

const lone = tool({
  run: ({ q }: { q: string; max?: Integer }, context: ToolContext) => [q],
  validate: (args) => ({ ...args, q: args.q.trim() }),
  permission: ({ args }) => (args.q ? "ask" : undefined),
});
expectTypeOf(await lone.call({ q: "a", max: 3 })).toEqualTypeOf<string[]>();
// @ts-expect-error
lone.call({ max: 3 });
const plain = tool({ run: (a: number, b: number) => a + b, concurrencySafe: false });
expectTypeOf(await plain.call({ a: 1, b: 2 })).toEqualTypeOf<number>();
tool({ run: (at: Date = new Date()) => at }).call({ at: new Date() });
tool({ run: (cmd: { op: "dim"; level: number } | { op: "off" }) => cmd }).call({ cmd: { op: "off" } });
tool({ run: (pairs: Record<string, number>) => pairs }).call({ pairs: { a: 1 } });
tool({ run: (text: string, { signal }: ToolContext) => text, validate: ({ text }) => ({ text: text.trim() }) });
const hooked = tool({ validate: ({ from }) => ({ from }), run: (from: number, by = 2) => String(from * by) });
expectTypeOf(await hooked.call({ from: 1 })).toEqualTypeOf<string>();
tool({ run: (box: { id: string }, count = 1) => count.toFixed() }).call({ box: { id: "a" }, count: 2 });
// @ts-expect-error
tool({ run: () => 1, permission: () => "maybe" });

const Missing = declareError<{ id: string }>("missing");
expectTypeOf(Missing.match(new Missing("none", { id: "a" }))).toEqualTypeOf<{ id: string } | undefined>();
// @ts-expect-error
new Missing("none");

const greet = remoteTool<{ name: string }, string>("greet");
expectTypeOf(await greet.on("other").start({ name: "a" }).wait()).toEqualTypeOf<string>();

const log = program({ name: "log", command: "git", args: (count: Integer = 5) => ["log", String(count)] });
expectTypeOf((await log.call()).exitCode).toEqualTypeOf<number>();
toolset([zod, (a: string) => a, { group: { lone, log } }, bash(), mcp({ files: { command: "x" } })]);
class Cart { #n = 0; start() {} }
toolset({ cart: new Cart() }).add(new Cart());
// @ts-expect-error
toolset([greet]);
// @ts-expect-error
toolset([5]);`;
  expect(await typeErrors({ "index.ts": source })).toBe("");
});

test("what an extension may export has a type that a declaration file can name", async () => {
  const source = `import * as v from "valibot";
import { z } from "zod";
import * as sdk from "golem-agent-sdk";
import { startHost } from "golem-agent-sdk/testing";
export const plain = sdk.tool({ run: (count: sdk.Integer) => count });
export const loose = sdk.tool({ run: (a: string, b: number) => a + b });
export const zod = sdk.tool({ input: z.object({ id: z.string() }), run: ({ id }) => id });
export const valibot = sdk.tool({ input: v.object({ id: v.string() }), run: ({ id }) => id });
export const json = sdk.tool({ input: { type: "object", properties: { id: { type: "string" } } }, run: (args) => args });
export const log = sdk.program({ command: "git", args: (count = 5) => ["log", String(count)] });
export const parsed = sdk.program({ command: "git", input: z.object({ n: z.number() }), args: ({ n }) => [String(n)] });
export const tools = [plain, sdk.bash(), sdk.mcp({ files: { command: "x" } }), sdk.toolset({ zod })];
export const Missing = sdk.declareError<{ id: string }>("missing");
export const thrown = new Missing("none", { id: "a" });
export const remote = sdk.remoteTool<{ name: string }, string>("greet");
export const run = remote.on("other").start({ name: "a" });
export const results = [await run.collect(), await log.call(), await sdk.discoverTools(), sdk.toolset().surface()] as const;
export const client = new sdk.Client("", "");
export const answers = [await client.extensions(), await client.conversation(""), client.streamTurn("")] as const;
export const api = sdk.openapi({ pets: { spec: "./pets.yaml" } });
export const services = { user: sdk.user, log: sdk.log, tell: sdk.user.tell, shell: sdk.bash() };
export const filesOf = (message: sdk.Incoming) => message.files;
export const account = sdk.oauth("calendar", { issuer: "https://id.example", origins: [] });
export const later = { agent: sdk.agent, wake: sdk.agent.wake, model: sdk.model, schedule: sdk.schedule };
export const options = { start: remote.start, streams: sdk.toolset().surface()[0]?.streams };
export const host = await startHost();
export const awaited = [await host.nextTask(), await host.nextEvent()] as const;
export const seen = { turns: host.turns, user: host.user, said: host.user.messages };`;
  expect(await typeErrors({ "index.ts": source })).toBe("");
});
