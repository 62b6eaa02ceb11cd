import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { BIN, golem } from "./project.js";
import { eventually } from "./running.js";

export const MODERN = "2026-07-28";
export const REVISIONS = ["2025", MODERN];

/** `golem mcp --http` on a free port, with no input. The caller must `stop` it. */
export async function serveHttp(folder, { args = [], env = {} } = {}) {
  const child = golem(["mcp", folder, "--http", "0", ...args], { env });
  let printed = "";
  child.stderr.on("data", (chunk) => {
    printed += chunk;
  });
  const [, url, notice] = await eventually(() => {
    const found = /Serving MCP at (\S+)\n(.*)\n/.exec(printed);
    if (!found) throw new Error(`it is not serving, and printed: ${printed}`);
    return found;
  });
  const token = /^Token: (\S+)/.exec(notice)?.[1] ?? env.GOLEM_MCP_TOKEN;
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return child;
  };
  return { url, token, stop, printed: () => printed };
}

/**
 * A client of a folder on stdio, or of a running server. It closes when the test ends. It has elicitation only if
 * it is given `reply`.
 */
export async function connect(server, revision = "2025", { reply, ...options } = {}) {
  const client = new Client(
    { name: "test", version: "1.0.0" },
    {
      capabilities: reply ? { elicitation: {} } : {},
      ...(revision === MODERN && { versionNegotiation: { mode: { pin: MODERN } } }),
      ...options,
    },
  );
  const [forms, logs] = [[], []];
  if (reply) {
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => {
      forms.push(params);
      return reply(params, mcpReq.signal);
    });
  }
  client.setNotificationHandler("notifications/message", ({ params }) => void logs.push(params));
  const transport =
    typeof server === "string"
      ? new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp", server], stderr: "ignore" })
      : (server.transport ??
        new StreamableHTTPClientTransport(new URL(server.url), {
          requestInit: { headers: server.token ? { authorization: `Bearer ${server.token}` } : {} },
        }));
  onTestFinished(() => client.close());
  await client.connect(transport);
  const call = (name, args = {}, extra = {}) => client.callTool({ name, arguments: args }, extra);
  const say = async (...parameters) => (await call(...parameters)).content[0].text;
  return { client, transport, forms, logs, call, say };
}

export const answering = (answer) => ({ action: "accept", content: { answer } });
