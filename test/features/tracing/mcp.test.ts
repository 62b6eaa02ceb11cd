import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { connect, MODERN, REVISIONS } from "../../support/mcp-clients.js";
import { serveHttpHere, stdioHere } from "../../support/mcp-here.js";
import { onlyServers } from "../../support/mcp-imports.js";
import { ROOT, withPackages } from "../../support/project.js";
import { eventually } from "../../support/running.js";
import { collector, newTrace, PARENT_ID, stopTracing } from "../../support/tracing.js";

/** A server of the official SDK's, which gives back the `_meta` that it got. */
const SERVER = `import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
const server = new McpServer({ name: "official", version: "1.0.0" });
server.registerTool("meta", { description: "Shows it." }, ({ _meta }) => ({ content: [{ type: "text", text: JSON.stringify(_meta) }] }));
await server.connect(new StdioServerTransport());`;

const collected = collector();
const mcpServers = {
  official: { command: process.execPath, args: ["server.js"] },
  plain: { command: process.execPath, args: [join(ROOT, "test/support/mcp-servers/plain-server.js")] },
};
const project = (code, servers = {}) =>
  withPackages(
    collected.extension(`import { setUp } from "./otel.js";\n${code}\nexport const tools = { ping: () => "pong" };`, {
      golem: { mcpServers: servers },
      files: { "server.js": SERVER },
    }),
    ["@modelcontextprotocol"],
  );

async function traced({ client }, name, length = 2) {
  const trace = newTrace();
  const _meta = { traceparent: trace.traceparent, tracestate: "acme=1" };
  const result = await client.callTool({ name, arguments: {}, _meta }).catch((error) => error);
  return { ...trace, result, spans: await collected.trace(trace, length) };
}

describe("over HTTP", () => {
  let server: Awaited<ReturnType<typeof serveHttpHere>>;
  beforeAll(async () => {
    server = await serveHttpHere(project("setUp();", mcpServers));
  });
  afterAll(async () => {
    await server?.stop();
    stopTracing();
  });

  test.each(REVISIONS)("a client of %s is the parent of a server span, and that of the call", async (revision) => {
    const connection = await connect(server, revision);
    const { spans } = await traced(connection, "ping");
    expect(spans["tools/call ping"]).toMatchObject({ kind: 1, parentId: PARENT_ID, status: { code: 0 } });
    expect(spans["tools/call ping"].attributes).toEqual({
      "mcp.method.name": "tools/call",
      "mcp.protocol.version": connection.client.getNegotiatedProtocolVersion(),
      "mcp.session.id": revision === MODERN ? undefined : connection.transport.sessionId,
      "jsonrpc.request.id": expect.any(String),
      "gen_ai.tool.name": "ping",
      "network.transport": "tcp",
      "network.protocol.name": "http",
    });
    expect(spans["execute_tool ping"].parentId).toBe(spans["tools/call ping"].spanId);
  });

  test("a header names the trace where _meta does not", async () => {
    const [inHeader, { client, transport }] = [newTrace(), await connect(server)];
    const send = transport.send.bind(transport);
    transport.send = (message, options) =>
      send(message, { ...options, headers: { traceparent: inHeader.traceparent } });
    await traced({ client }, "ping");
    await client.callTool({ name: "ping" });
    expect(await collected.trace(inHeader, 2)).toHaveProperty(["tools/call ping", "parentId"], PARENT_ID);
  });

  test("an imported server is sent the call's span", async () => {
    const { traceId, result, spans } = await traced(await connect(server), "official_meta");
    const { spanId, attributes } = spans["execute_tool official_meta"];
    const traceparent = `00-${traceId}-${spanId}-01`;
    expect(JSON.parse(result.content[0].text)).toMatchObject({ traceparent, tracestate: "acme=1" });
    expect(attributes).toMatchObject({
      "mcp.method.name": "tools/call",
      "mcp.protocol.version": expect.stringMatching(/^2025-/),
      "network.transport": "pipe",
    });
  });

  test("failures have the conventions' types", async () => {
    const connection = await connect(server);
    async function types(name) {
      const { spans } = await traced(connection, name);
      return Object.fromEntries(Object.values(spans).map((span) => [span.name, span.attributes["error.type"]]));
    }
    expect(await types("nobody")).toEqual({ "tools/call": "-32602", execute_tool: "not_found" });
    expect(await types("plain_structured")).toEqual({
      "tools/call plain_structured": "tool_error",
      "execute_tool plain_structured": "tool_error",
    });
    expect(await types("plain_protocol")).toHaveProperty(["execute_tool plain_protocol"], "-32000");
  });

  test("one extension that imports another shares its trace", async () => {
    const other = { url: server.url, headers: { authorization: `Bearer ${server.token}` } };
    expect(await (await hostHere(onlyServers({ other }))).callAsModel("other_ping")).toBe("pong");
    const isCaller = ({ name }) => name === "execute_tool other_ping";
    const caller = await eventually(() => collected.spans().find(isCaller) ?? expect.fail("it has not been exported"));
    expect(caller.attributes).toMatchObject({
      "server.address": "127.0.0.1",
      "server.port": Number(new URL(server.url).port),
    });
    expect(await collected.trace(caller, 3)).toHaveProperty(["tools/call ping", "parentId"], caller.spanId);
  });
});

describe("on stdio", () => {
  afterEach(stopTracing);

  test("a tracer provider alone is enough", async () => {
    const { spans } = await traced(await connect(await stdioHere(project("setUp({ isBare: true });")), MODERN), "ping");
    expect(spans["tools/call ping"]).toMatchObject({
      parentId: PARENT_ID,
      attributes: { "network.transport": "pipe" },
    });
    expect(spans["execute_tool ping"].parentId).toBe(spans["tools/call ping"].spanId);
  });

  const { official } = mcpServers;
  const sentOn = async ({ client }, _meta) =>
    JSON.parse((await client.callTool({ name: "official_meta", _meta })).content[0].text);

  test("an extension with no tracing passes on a trace, and nothing that a header could not hold", async () => {
    const [connection, { traceparent }] = [await connect(await stdioHere(project("", { official }))), newTrace()];
    expect(await sentOn(connection, { traceparent, tracestate: "a\nb", more: 1 })).toEqual({
      traceparent,
      progressToken: 1,
    });
    expect(await sentOn(connection, { traceparent: "é" })).toEqual({ progressToken: 2 });
    const twice = `${newTrace().traceparent}, ${traceparent}`;
    expect(await sentOn(connection, { traceparent: twice })).toEqual({ traceparent, progressToken: 3 });
  });

  test("a propagator that throws fails no call", async () => {
    const code = `import { propagation } from "@opentelemetry/api";
setUp({ isBare: true });
const fail = () => { throw new Error("out of order"); };
propagation.setGlobalPropagator({ inject: fail, extract: fail, fields: fail });`;
    const connection = await connect(await stdioHere(project(code, { official })));
    expect(await sentOn(connection, { traceparent: newTrace().traceparent })).toEqual({ progressToken: 1 });
  });
});
