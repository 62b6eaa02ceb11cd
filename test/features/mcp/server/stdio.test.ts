import { Client } from "@modelcontextprotocol/client";
import { afterAll, expect, test } from "vitest";
import { serveStdioHere } from "../../../support/mcp-here.js";
import { extension } from "../../../support/project.js";
import { eventually } from "../../../support/running.js";

const folder = extension(`import { tool, type ToolContext, ToolError, toolset } from "golem-agent-sdk";
interface Tree { kids: Tree[] }
export const tools = toolset({
  /** Weigh a parcel. */
  weigh: tool({ readOnly: true, run: (grams: number): { kg: number; at: Date; note?: string } => ({ kg: grams / 1000, at: new Date(0) }) }),
  sour() { throw new ToolError("too sour"); },
  wait: ({ signal }: ToolContext) => new Promise(() => { console.log("waiting"); signal.onabort = () => console.log("gave up"); }),
  tree: (): Tree => ({ kids: [{ kids: [] }] }),
  grow: (): Promise<void> => tools.add({ grown: () => 1 }),
});`);

const { transport, printed, stop } = await serveStdioHere(folder);
const client = new Client({ name: "test", version: "1.0.0" });
await client.connect(transport);
afterAll(async () => {
  await client.close();
  await stop();
});

const text = (value) => [{ type: "text", text: value }];

test("tools are listed with hints and output schemas, and results are structured", async () => {
  const { tools } = await client.listTools();
  expect(tools[0]).toMatchObject({
    name: "weigh",
    description: "Weigh a parcel.",
    inputSchema: { required: ["grams"] },
    outputSchema: { required: ["kg", "at"] },
    annotations: { readOnlyHint: true },
  });
  expect(tools[1].annotations).toEqual({ readOnlyHint: false });
  const { structuredContent } = await client.callTool({ name: "weigh", arguments: { grams: "1500" } });
  expect(structuredContent).toEqual({ kg: 1.5, at: "1970-01-01T00:00:00.000Z" });
});

test("a recursive result has an output schema, which the client finds it to fit", async () => {
  const { tools } = await client.listTools();
  expect(tools.find(({ name }) => name === "tree").outputSchema).toMatchObject({ type: "object", required: ["kids"] });
  expect((await client.callTool({ name: "tree" })).structuredContent).toEqual({ kids: [{ kids: [] }] });
});

test("a failure stays a failure, with its text", async () => {
  expect(await client.callTool({ name: "sour" })).toMatchObject({ isError: true, content: text("too sour") });
  expect(await client.callTool({ name: "weigh", arguments: {} })).toMatchObject({ isError: true });
  await expect(client.callTool({ name: "nope" })).rejects.toThrow("unknown tool");
});

test("cancellation aborts the tool", async () => {
  const cancel = new AbortController();
  const waiting = client.callTool({ name: "wait" }, { signal: cancel.signal });
  await eventually(() => expect(printed()).toContain("waiting"));
  cancel.abort();
  await expect(waiting).rejects.toThrow();
  await eventually(() => expect(printed()).toContain("gave up"));
});

test("a change of the set is announced", async () => {
  const changed = new Promise((resolve) => client.setNotificationHandler("notifications/tools/list_changed", resolve));
  await client.callTool({ name: "grow" });
  await changed;
  expect((await client.listTools(undefined, { cacheMode: "refresh" })).tools.at(-1).name).toBe("grown");
});
