import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/sdk/types.js";

// The official SDK's version 1. `ask` puts the question that it is given, and returns the answer.

const text = (value) => ({ content: [{ type: "text", text: value }] });
const inputSchema = { type: "object", properties: { question: { type: "object" } } };
const page = { mode: "url", elicitationId: "1", message: "Pay first.", url: "https://shop.example/pay" };

export function askingServer() {
  const server = new Server({ name: "asking", version: "1.0.0" }, { capabilities: { tools: {} } });
  let purchases = 0;
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: ["ask", "buy", "hello"].map((name) => ({ name, description: name, inputSchema })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { requestId }) => {
    if (params.name === "buy" && purchases++ % 2 === 0) throw new UrlElicitationRequiredError([page]);
    if (params.name !== "ask") return text(params.name);
    return text(JSON.stringify(await server.elicitInput(params.arguments.question, { relatedRequestId: requestId })));
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await askingServer().connect(new StdioServerTransport());
