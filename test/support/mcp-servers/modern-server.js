import { fileURLToPath } from "node:url";
import { inputRequired, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

// The official SDK's version 2. Run as a program, it speaks only revision 2026-07-28.

export const toolNames = ["ask", "wait"];

export function modernServer() {
  const server = new Server({ name: "modern", version: "1.0.0" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", () => ({
    tools: toolNames.map((name) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint: true } })),
  }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq: { inputResponses } }) => {
    if (params.name === "wait") {
      console.error("waiting");
      return new Promise(() => {});
    }
    if (inputResponses) return { content: [{ type: "text", text: JSON.stringify(inputResponses.city) }] };
    const requestedSchema = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
    return inputRequired({ inputRequests: { city: inputRequired.elicit({ message: "Where to?", requestedSchema }) } });
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(modernServer, { legacy: "reject" });
