import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { onTestFinished } from "vitest";
import { lazy, settleTools } from "../../dist/internal.js";
import { startHere } from "./in-process.js";

// Serves an extension's tools to MCP clients as `golem mcp` does, in this process.

async function startServing(folder, env) {
  const lines = [];
  const { started, stop } = await startHere(folder, {
    env: { ...process.env, ...env },
    person: (await lazy.mcpPerson()).personInClients,
    limits: { shutdownGrace: 0 },
    onLine: (line) => lines.push(line),
  });
  const { catalog, manifest } = started;
  const serving = { catalog, name: manifest.name, version: "1.0.0", ready: settleTools(started) };
  return { serving, stop, printed: () => lines.join("\n") };
}

/** As `serveHttp`. The caller must `stop` it. */
export async function serveHttpHere(folder, { env } = {}) {
  const { serving, stop, printed } = await startServing(folder, env);
  const token = randomUUID();
  const { url, close } = await (await lazy.mcpOnHttp()).serveOnHttp(serving, 0, token);
  return { url, token, printed, stop: () => Promise.all([close(), stop()]) };
}

/** Gives the client's `transport`. Both ends of stdio speak alike, so a server's class serves. The caller must `stop` it. */
export async function serveStdioHere(folder, { env, Transport = StdioServerTransport } = {}) {
  const { serving, stop, printed } = await startServing(folder, env);
  const [input, output] = [new PassThrough(), new PassThrough()];
  (await lazy.mcpOnStdio()).serveOnStdio(serving, input, output);
  return { transport: new Transport(output, input), printed, stop };
}

/** As `serveStdioHere`, until the test ends. */
export async function stdioHere(folder) {
  const server = await serveStdioHere(folder);
  onTestFinished(server.stop);
  return server;
}
