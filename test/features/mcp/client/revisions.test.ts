import { toNodeHandler } from "@modelcontextprotocol/node";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { hostHere, listHere } from "../../../support/in-process.js";
import { arrival, listen, onlyServers, script } from "../../../support/mcp-imports.js";
import { askingServer } from "../../../support/mcp-servers/asking-server.js";
import { modernServer, toolNames } from "../../../support/mcp-servers/modern-server.js";
import { eventually } from "../../../support/running.js";

const LISBON = { action: "accept", content: { city: "Lisbon" } };

test("a stdio server of only 2026-07-28 connects, and its question is in the calling conversation", async () => {
  const host = await hostHere(onlyServers({ new: script("modern-server.js") }));
  await arrival(host, "new_ask");
  // Another call is running, so the question cannot be placed by elimination.
  const other = host.tool("new_wait").start();
  await eventually(() => expect(host.output()).toContain("[new] waiting"));
  host.user.script("Lisbon");
  host.script({ call: "new_ask", args: {} }, "Done.");
  const turn = await host.send("Book a trip.");
  expect(JSON.parse(turn.calls[0].result)).toEqual(LISBON);
  expect(host.user.messages).toMatchObject([{ conversation: expect.any(String) }]);
  other.cancel();
});

test("an HTTP server of only 2026-07-28 connects, asks, and has its changes followed", async () => {
  const handler = createMcpHandler(modernServer, { legacy: "reject" });
  const host = await hostHere(onlyServers({ new: { url: await listen(toNodeHandler(handler)) } }));
  await arrival(host, "new_ask");
  host.user.script("Lisbon");
  expect(JSON.parse(await host.call("new_ask"))).toEqual(LISBON);
  toolNames.push("later");
  onTestFinished(() => void toolNames.pop());
  handler.notify.toolsChanged();
  await arrival(host, "new_later");
});

test.each(["exits", "hangs"])(
  "an older server that %s on a request that it does not know still works",
  async (habit) => {
    const folder = onlyServers({ old: script("plain-server.js", [habit, "fine"]) });
    const host = await hostHere(folder);
    await arrival(host, "old_args");
    expect(await host.call("old_args")).toBe("fine");
    expect(host.output()).not.toContain("Trying again");
  },
);

test.each([
  ["never answers", () => {}],
  ["cuts the connection on", (response) => response.destroy()],
  ["fails with 500 on", (response) => response.writeHead(500).end()],
])("an older HTTP server that %s a request of the newer revision still works", async (_, mishandle) => {
  const url = await listen(async (request, response) => {
    if (request.headers["mcp-method"]) return mishandle(response);
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await askingServer().connect(transport);
    await transport.handleRequest(request, response);
  });
  const host = await hostHere(onlyServers({ old: { url } }));
  await arrival(host, "old_hello");
  expect(await host.call("old_hello")).toBe("hello");
});

test.each([{ type: "sse" }, {}])("a server on the SSE transport connects, given %j", async (type) => {
  let transport: SSEServerTransport;
  const origin = await listen(async (request, response) => {
    if (request.headers["x-team"] !== "blue") return response.writeHead(403).end();
    if (request.url.startsWith("/messages")) return transport.handlePostMessage(request, response);
    if (request.method !== "GET") return response.writeHead(405).end();
    transport = new SSEServerTransport("/messages", response);
    await askingServer().connect(transport);
  });
  const host = await hostHere(onlyServers({ old: { ...type, url: `${origin}/sse`, headers: { "x-team": "blue" } } }));
  await arrival(host, "old_hello");
  expect(await host.call("old_hello")).toBe("hello");
});

test.each([
  ["refuses", 10_000, /warning: MCP server "bad" (failed: not today|has not answered)/],
  ["silent", 300, /warning: MCP server "bad" has not answered within 0.3 s/],
])("a listing names a server that %s and stays alive", async (habit, mcpSettle, warning) => {
  const folder = onlyServers({ bad: script("plain-server.js", [habit]) });
  expect((await listHere(folder, { limits: { mcpSettle } })).output).toMatch(warning);
});
