import { randomUUID } from "node:crypto";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, test } from "vitest";
import { hostHere } from "../../../support/in-process.js";
import { arrival, listen, onlyServers, script, text } from "../../../support/mcp-imports.js";
import { modernServer } from "../../../support/mcp-servers/modern-server.js";
import { eventually, gone } from "../../../support/running.js";

async function hostOf(server, tool) {
  const host = await hostHere(onlyServers({ s: server }), { limits: { mcpSilence: 200 } });
  await arrival(host, tool);
  return host;
}

describe("a stdio server that is silent", () => {
  test("after a call's time limit is started again, and the next call goes to the new process", async () => {
    const host = await hostOf(script("rough-server.js", [], { timeout: 1.5 }), "s_pid");
    const pid = await host.call("s_pid");
    await expect(host.call("s_block", { text: "Infinity" })).rejects.toMatchObject({ kind: "timeout" });
    await gone(Number(pid));
    expect(await host.call("s_pid")).not.toBe(pid);
    expect(host.output()).toContain('MCP server "s" failed: it has frozen');
  });

  test("after a cancelled call is started again for the next", async () => {
    const host = await hostOf(script("rough-server.js"), "s_pid");
    const pid = await host.call("s_pid");
    const run = host.tool("s_block").start({ text: "Infinity" });
    await eventually(() => expect(host.output()).toContain("[s] blocking"));
    run.cancel();
    await eventually(() => expect(host.output()).toMatch(/s_block.*cancelled/));
    expect(await host.call("s_pid")).not.toBe(pid);
  });

  test("because it is busy with a long call is left to finish it", async () => {
    const host = await hostOf(script("rough-server.js"), "s_pid");
    const long = host.call("s_block", { text: "1200" });
    await eventually(() => expect(host.output()).toContain("[s] blocking"));
    const impatient = host.tool("s_pid").start();
    // Answered after the other has been sent.
    await expect(host.call("s_pid", { id: "x" })).rejects.toMatchObject({ kind: "invalid_input" });
    impatient.cancel();
    await eventually(() => expect(host.output()).toMatch(/s_pid.*cancelled/));
    expect(await host.call("s_pid")).toBe(await long);
  });
});

/** The official SDK's version 1, with sessions. `intercept` may answer a request in its place. */
async function shop(type) {
  const state = { sessions: new Map(), runs: 0, status: 404, intercept: undefined, onRun: undefined };
  const serve = (transport) => {
    const server = new McpServer({ name: "shop", version: "1.0.0" });
    server.registerTool("buy", {}, async () => {
      const run = ++state.runs;
      await state.onRun?.();
      return text(run);
    });
    return server.connect(transport);
  };
  const url = await listen(async (request, response) => {
    if (state.intercept?.(request, response)) return;
    const id = request.headers["mcp-session-id"] ?? request.url.split("sessionId=")[1];
    let transport = state.sessions.get(id);
    if (id && !transport) return response.writeHead(state.status).end("No valid session ID provided");
    if (type === "sse" && transport) return transport.handlePostMessage(request, response);
    if (type === "sse") {
      transport = new SSEServerTransport("/messages", response);
      state.sessions.set(transport.sessionId, transport);
      return serve(transport);
    }
    if (!transport) {
      const onsessioninitialized = (fresh) => state.sessions.set(fresh, transport);
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
      await serve(transport);
    }
    await transport.handleRequest(request, response);
  });
  return { state, host: await hostOf({ type, url }, "s_buy") };
}

describe.each(["http", "sse"])("a session on %s", (type) => {
  test.each([404, 400])("that has expired with a %i is replaced, and each call runs once", async (status) => {
    const { state, host } = await shop(type);
    state.status = status;
    state.sessions.clear();
    const results = await Promise.all([1, 2, 3].map(() => host.call("s_buy")));
    expect([results.sort(), state.runs, state.sessions.size]).toEqual([["1", "2", "3"], 3, 1]);
    expect(host.output()).not.toContain("warning");
  });

  test("that ends under a call fails it, does not run it again, and serves the next", async () => {
    const { state, host } = await shop(type);
    state.onRun = async () => {
      const transports = [...state.sessions.values()];
      state.sessions.clear();
      state.onRun = undefined;
      for (const transport of transports) await transport.close();
    };
    await expect(host.call("s_buy")).rejects.toMatchObject({ kind: "unavailable" });
    expect(await host.call("s_buy")).toBe("2");
  });

  test("outlives a rate limit, and so does a call that is running", async () => {
    const { state, host } = await shop(type);
    const [session] = state.sessions.keys();
    const finish = await new Promise((started) => {
      state.onRun = () => new Promise(started);
      state.running = host.call("s_buy");
    });
    state.onRun = undefined;
    state.intercept = (_request, response) => response.writeHead(429).end();
    for (const _ of [1, 2]) await expect(host.call("s_buy")).rejects.toThrow("status 429");
    state.intercept = undefined;
    finish();
    expect([await state.running, await host.call("s_buy")]).toEqual(["1", "2"]);
    expect([...state.sessions.keys()]).toEqual([session]);
  });
});

test("a call that finds no session and cannot get one says why", async () => {
  const { state, host } = await shop("http");
  state.sessions.clear();
  state.intercept = ({ headers }, response) => !headers["mcp-session-id"] && response.writeHead(503).end();
  await expect(host.call("s_buy")).rejects.toThrow('MCP server "s" failed: status 503');
  state.intercept = undefined;
  expect(await host.call("s_buy")).toBe("1");
});

test("in revision 2026-07-28, a stream that ends fails its call, and a 502 gives the status", async () => {
  const handle = toNodeHandler(createMcpHandler(modernServer, { legacy: "reject" }));
  const mishaps = [
    (response) => response.writeHead(200, { "content-type": "text/event-stream" }).end(),
    (response) => response.writeHead(502).end(),
  ];
  const url = await listen((request, response) =>
    request.headers["mcp-method"] === "tools/call" ? mishaps.shift()(response) : handle(request, response),
  );
  const host = await hostOf({ url }, "s_wait");
  await expect(host.call("s_wait")).rejects.toThrow("its stream ended before the result");
  await expect(host.call("s_wait")).rejects.toThrow("status 502");
});
