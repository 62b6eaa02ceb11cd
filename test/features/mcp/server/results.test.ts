import { Client } from "@modelcontextprotocol/client";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioServerTransport as FirstTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { unchanging } from "../../../support/in-process.js";
import { MODERN } from "../../../support/mcp-clients.js";
import { serveStdioHere } from "../../../support/mcp-here.js";
import { extension } from "../../../support/project.js";

const folder = unchanging(
  extension(
    `import { declareError, tool, ToolError, toolset } from "golem-agent-sdk";
const NoOrder = declareError<{ id: string }>("no_order");
const bytes = (type: string, name = "a") => new File([new Uint8Array([0, 255])], name, { type });
type Shape = { kind: "dot"; size: number } | { kind: "group"; name: string; parts: Shape[] };
const names: string[] = [];
export const tools = toolset({
  wipe: tool({ title: "Wipe it", destructive: true, idempotent: true, openWorld: false, run: () => "wiped" }),
  media: () => ["Here:", bytes("image/png"), bytes("audio/wav"), bytes("application/pdf", "a b.pdf"), new File(["x,y"], "t.csv", { type: "text/csv" })],
  chart: () => ({ title: "Sales", picture: bytes("image/png") }),
  first: (xs: string[]) => ({ first: xs[0] }),
  mean: (): { mean: number; all: number[]; by: Record<string, number>; best?: number; mode: "a" | "b" } =>
    ({ mean: NaN, all: [Infinity], by: { a: NaN }, best: NaN, mode: names[0] as "a" }),
  shapes: (): { top: Shape } => ({ top: { kind: "group", name: names[0], parts: [{ kind: "group", name: names[0], parts: [] }, { kind: "dot", size: NaN }] } }),
  cast: () => ({ count: "many" }) as unknown as { count: number },
  absent: () => ([] as { count: number }[])[0],
  replaced: () => ({ count: 1 }),
  formatted: tool({ run: () => ({ count: 1, picture: bytes("image/png") }), format: ({ count }) => count + " picture" }),
  handler: () => ({ content: [{ type: "text" as const, text: "hello" }], structuredContent: { n: 1 } }),
  refusing: () => ({ content: [{ type: "text" as const, text: "no" }], structuredContent: { code: 7 }, isError: true }),
  page: () => ({ content: ["a line"] }),
  long: tool({ maxResult: 1000, run: (count: number) => ({ items: Array.from({ length: count }, (_, n) => n) }) }),
  loud: tool({ maxResult: 1000, run() { throw new ToolError("no", { payload: { log: "x".repeat(5000) } }); } }),
  hidden: toolset({ mean: () => ({ mean: NaN }) }, { search: "more" }),
  order: tool({ errors: [NoOrder], run(id: string): { total: number } { throw new NoOrder("no such order", { id }); } }),
  leak(): string { throw new ToolError("bad key " + process.env.KEY, { kind: "denied", payload: { sent: [process.env.KEY] } }); },
}, { middleware: [(call, next) => (call.name === "replaced" ? { cached: true } : next(call))] });`,
    { golem: { env: { KEY: { secret: true, description: "A key." } } } },
  ),
);

const identity = { name: "test", version: "1.0.0" };
const text = (value) => ({ type: "text", text: value });
const ERROR = "golem-agent-sdk/error";

describe.each([
  ["the client of SDK 1", new FirstClient(identity), FirstTransport],
  ["the client of SDK 2", new Client(identity), undefined],
  [`a client of ${MODERN}`, new Client(identity, { versionNegotiation: { mode: { pin: MODERN } } }), undefined],
])("%s", (_name, client, Transport) => {
  let listed = {};
  let server: Awaited<ReturnType<typeof serveStdioHere>>;
  beforeAll(async () => {
    server = await serveStdioHere(folder, { env: { KEY: "very-secret-key" }, Transport });
    await client.connect(server.transport);
    // A client checks results only against schemas that it has listed.
    listed = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
  });
  afterAll(async () => {
    await client.close();
    await server.stop();
  });
  const call = (name, args = {}) => client.callTool({ name, arguments: args });

  test("is given titles and hints", () => {
    expect(listed.wipe).toMatchObject({
      title: "Wipe it",
      annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
    });
  });

  test("gets images, audio and files", async () => {
    const image = { type: "image", mimeType: "image/png", data: "AP8=" };
    expect((await call("media")).content).toEqual([
      text("Here:"),
      image,
      { type: "audio", mimeType: "audio/wav", data: "AP8=" },
      { type: "resource", resource: { uri: "attachment:///a%20b.pdf", mimeType: "application/pdf", blob: "AP8=" } },
      { type: "resource", resource: { uri: "attachment:///t.csv", mimeType: "text/csv", text: "x,y" } },
    ]);
    expect(await call("chart")).toMatchObject({
      content: [{ type: "text" }, image],
      structuredContent: { title: "Sales" },
    });
  });

  test("gets null for a value that is missing or not a number", async () => {
    expect(listed.first.outputSchema.required).toEqual(["first"]);
    const group = (parts) => ({ kind: "group", name: null, parts });
    for (const [name, args, value] of [
      ["first", { xs: [] }, { first: null }],
      ["mean", {}, { mean: null, all: [null], by: { a: null }, best: null, mode: null }],
      ["shapes", {}, { top: group([group([]), { kind: "dot", size: null }]) }],
      ["formatted", {}, { count: 1, picture: null }],
    ]) {
      const { isError, structuredContent } = await call(name, args);
      expect({ isError, structuredContent }).toEqual({ structuredContent: value });
    }
  });

  test.each([
    ["cast", '{"count":"many"}'],
    ["absent", "ok"],
    ["replaced", '{"cached":true}'],
  ])("is told that %s ran, though its result does not fit", async (name, result) => {
    const { isError, content, structuredContent } = await call(name);
    expect({ isError, content, structuredContent }).toEqual({
      isError: true,
      content: [text(expect.stringContaining(`${name} did run`)), text(result)],
    });
  });

  test("gets a handler's own result, with no schema of its wrapping", async () => {
    expect(listed.handler.outputSchema).toBeUndefined();
    expect(listed.page.outputSchema).toMatchObject({ required: ["content"] });
    expect(await call("handler")).toMatchObject({ content: [text("hello")], structuredContent: { n: 1 } });
    expect(await call("refusing")).toMatchObject({ isError: true, structuredContent: { code: 7 } });
  });

  test("gets no value that is over maxResult", async () => {
    expect(listed.long.outputSchema).toBeUndefined();
    expect((await call("long", { count: 2 })).structuredContent).toEqual({ items: [0, 1] });
    const { content, structuredContent } = await call("long", { count: 5000 });
    expect([content[0].text, structuredContent]).toEqual([expect.stringContaining("shortened"), undefined]);
    const failed = await call("loud");
    expect([failed.structuredContent, failed._meta[ERROR].payload.log.length]).toEqual([undefined, 5000]);
  });

  test("gets the value of a tool that is behind a search", async () => {
    expect((await call("more_call", { name: "hidden_mean", arguments: {} })).structuredContent).toEqual({ mean: null });
  });

  test("gets an error's payload, also from a tool with an output schema", async () => {
    const { isError, structuredContent, _meta } = await call("order", { id: "7" });
    expect([isError, structuredContent]).toEqual([true, undefined]);
    expect(_meta[ERROR]).toEqual({ name: "no_order", kind: "declared", payload: { id: "7" } });
  });

  test("gets no secret in an error", async () => {
    const payload = { sent: ["[secret]"] };
    expect(await call("leak")).toMatchObject({
      content: [text("bad key [secret]")],
      structuredContent: payload,
      _meta: { [ERROR]: { name: "ToolError", kind: "denied", payload } },
    });
  });
});
