// One long-lived session with plain JSON answers. The package's README builds a server for each request, which is slower.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { McpServer } from "@modelcontextprotocol/server";
import { zodTools } from "./shapes.js";

const mcp = new McpServer({ name: "bench", version: "1.0.0" });
for (const { name, input, run } of zodTools) {
  mcp.registerTool(name, { inputSchema: input }, (args) => ({ content: [{ type: "text", text: run(args) }] }));
}
const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
await mcp.connect(transport);

const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) =>
  transport.handleRequest(request, response),
);
server.listen(0, "127.0.0.1", () => console.log(`listening at http://127.0.0.1:${server.address().port}/`));
