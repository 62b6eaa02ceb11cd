import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ROOT, temporaryFolder, write } from "./project.js";
import { eventually } from "./running.js";

export const variable = (name) => `\${${name}}`;
export const text = (value) => ({ content: [{ type: "text", text: String(value) }] });

/** The settings of a stdio server that is a script in `mcp-servers`. */
export function script(file, args = [], more = {}) {
  return { command: process.execPath, args: [join(ROOT, "test/support/mcp-servers", file), ...args], ...more };
}

export function onlyServers(mcpServers, more = {}) {
  const packageJson = { name: "bridge", version: "1.0.0", golem: { mcpServers, ...more } };
  return write(temporaryFolder(), { "package.json": packageJson });
}

export const namesIn = (host) => host.registrations().flatMap(({ tools = [] }) => tools.map(({ name }) => name));
export const arrival = (host, name) => eventually(() => expect(namesIn(host)).toContain(name));

/** Serves on loopback until the test ends, and gives the origin. */
export async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
