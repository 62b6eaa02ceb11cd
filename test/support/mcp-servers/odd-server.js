import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

// An MCP server with awkward habits: one tool a page, odd names and schemas, a list that changes, and a way to die.

const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
// Its pattern is Python's, which JavaScript refuses.
const inputSchema = { type: "object", properties: { code: { type: "string", pattern: "^(?P<area>\\d+)\\-$" } } };
const LONG = "l".repeat(70);

const tools = {
  pid: () => text(process.pid),
  env: () => text(`${process.env.GREETING} ${process.env.GOLEM_TOKEN}`),
  "bins.list": () => text("dotted"),
  bins_list: () => text("plain"),
  [`${LONG}a`]: () => text("long a"),
  [`${LONG}b`]: () => text("long b"),
  sour: () => ({ ...text("too sour"), isError: true }),
  picture: () => ({ content: [{ type: "image", mimeType: "image/png", data: Buffer.alloc(3000).toString("base64") }] }),
  die: () => process.exit(1),
  async grow(server) {
    tools.grown = () => text("grown");
    await server.sendToolListChanged();
    return text("growing");
  },
  async wait(_server, signal) {
    console.error("waiting");
    await once(signal, "abort");
    console.error("gave up");
    return text("late");
  },
};

function makeServer() {
  const server = new Server({ name: "odd", version: "1.0.0" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", ({ params }) => {
    const names = Object.keys(tools);
    const page = Number(params?.cursor ?? 0);
    const nextCursor = page + 1 < names.length ? String(page + 1) : undefined;
    return { tools: [{ name: names[page], inputSchema }], nextCursor };
  });
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => tools[params.name](server, mcpReq.signal));
  return server;
}

if (process.argv[2] === "http") {
  const handle = toNodeHandler(createMcpHandler(makeServer));
  const http = createServer((request, response) =>
    request.headers.authorization === "Bearer sesame" ? handle(request, response) : response.writeHead(403).end(),
  );
  http.listen(0, "127.0.0.1", () => console.log(http.address().port));
} else {
  serveStdio(makeServer);
  // Like many real servers, it does not exit when its input ends.
  setInterval(() => {}, 1000);
}
