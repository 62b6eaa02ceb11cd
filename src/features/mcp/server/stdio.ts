import type { Readable, Writable } from "node:stream";
import type { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { type McpOffer, serverFactory } from "./server.js";

/** Serves a tool set to the one MCP client at the other end of two streams. */
export function serveOnStdio(offer: McpOffer, input: Readable, output: Writable): void {
  const createServer = serverFactory(offer);
  let server: Server | undefined;
  offer.catalog.publishTo(async () => void server?.sendToolListChanged().catch(() => {}));
  serveStdio(
    ({ era }) => {
      server = createServer({ era, alwaysAllowed: new Set() });
      return server;
    },
    { transport: new StdioServerTransport(input, output) },
  );
}
