import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

// A stdio server whose argument is its instructions.

const server = new McpServer(
  { name: "notes", title: "A notebook", version: "1.0.0" },
  { instructions: process.argv[2] },
);
for (const name of ["write", "erase", "read"])
  server.registerTool(name, { description: `${name}s` }, () => ({ content: [] }));
await server.connect(new StdioServerTransport());
