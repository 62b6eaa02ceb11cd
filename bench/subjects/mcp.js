// One long-lived session with plain JSON answers. The package's README builds a server for each request, which is slower.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import * as functions from "./functions.ts";

const [string, number] = [z.string(), z.number()];
const SHAPES = {
  add: { a: number, b: number },
  greet: { name: string },
  shout: { text: string },
  repeat: { text: string, times: number.default(2) },
  words: { text: string },
  clamp: { value: number, low: number, high: number },
  swap: { text: string, old: string, fresh: string },
  toggle: { label: string, on: z.boolean() },
  rectangle: { width: number, height: number },
  ping: {},
};

const mcp = new McpServer({ name: "bench", version: "1.0.0" });
for (const [name, run] of Object.entries(functions)) {
  const parameters = Object.keys(SHAPES[name]);
  mcp.registerTool(name, { inputSchema: z.object(SHAPES[name]) }, (args) => {
    const value = run(...parameters.map((parameter) => args[parameter]));
    return { content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }] };
  });
}
const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
await mcp.connect(transport);

const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) =>
  transport.handleRequest(request, response),
);
server.listen(0, "127.0.0.1", () => console.log(`listening at http://127.0.0.1:${server.address().port}/`));
