import type { Readable, Writable } from "node:stream";
import type { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { type Serving, serverFactory } from "./server.js";

/** Serves a tool set to the one MCP client at the other end of two streams. */
export function serveOnStdio(serving: Serving, input: Readable, output: Writable): void {
  const createServer = serverFactory(serving);
  let server: Server | undefined;
  serving.catalog.publishTo(async () => void server?.sendToolListChanged().catch(() => {}));
  serveStdio(
    ({ era }) => {
      server = createServer({ era, alwaysAllowed: new Set() });
      return server;
    },
    { transport: new StdioServerTransport(input, output) },
  );
}
