import { PassThrough, type Readable, type Writable } from "node:stream";
import { INVALID_REQUEST, type Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { MIB } from "../../../core/protocol/limits.js";
import { onEachLine } from "../../../core/util/lines.js";
import { keepingDigits } from "./messages.js";
import { type McpOffer, serverFactory } from "./server.js";

const MESSAGE_BYTES = 10 * MIB;
const TOO_LARGE = { code: INVALID_REQUEST, message: `the message is larger than ${MESSAGE_BYTES / MIB} MiB` };

/** Serves a tool set to the one MCP client at the other end of two streams. */
export function serveOnStdio(offer: McpOffer, input: Readable, output: Writable): void {
  const createServer = serverFactory(offer);
  let server: Server | undefined;
  offer.catalog.publishTo(async () => void server?.sendToolListChanged().catch(() => {}));
  const messages = new PassThrough();
  const take = (line: string): void => {
    if (Buffer.byteLength(line) > MESSAGE_BYTES)
      output.write(`${JSON.stringify({ jsonrpc: "2.0", id: null, error: TOO_LARGE })}\n`);
    else messages.write(`${keepingDigits(line)}\n`);
  };
  onEachLine(input, take, MESSAGE_BYTES);
  input.on("end", () => messages.end()).on("error", (error) => messages.destroy(error));
  serveStdio(
    ({ era }) => {
      server = createServer({ era, alwaysAllowed: new Set() });
      return server;
    },
    { transport: new StdioServerTransport(messages, output, { maxBufferSize: Infinity }) },
  );
}
