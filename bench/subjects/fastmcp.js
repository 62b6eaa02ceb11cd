// As for the official server: one long-lived session with plain JSON answers.

import { once } from "node:events";
import { createServer } from "node:net";
import { FastMCP } from "fastmcp";
import { zodTools } from "./shapes.js";

const silent = Object.fromEntries(["debug", "error", "info", "log", "warn"].map((level) => [level, () => {}]));
const server = new FastMCP({ name: "bench", version: "1.0.0", logger: silent });
for (const { name, input, run } of zodTools) {
  server.addTool({ name, parameters: input, execute: async (args) => run(args) });
}

// It cannot tell which port it was given, so a free one is found first.
const probe = createServer().listen(0, "127.0.0.1");
await once(probe, "listening");
const { port } = probe.address();
await once(probe.close(), "close");

const httpStream = { host: "127.0.0.1", port, endpoint: "/", enableJsonResponse: true };
await server.start({ transportType: "httpStream", httpStream });
console.log(`listening at http://127.0.0.1:${port}/`);
