import type { Readable, Writable } from "node:stream";
import {
  type CallToolResult,
  type Tool as McpTool,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { directCaller } from "../../call/call.js";
import { Cancellation } from "../../call/cancellation.js";
import { asToolError } from "../../call/failures.js";
import type { Registry } from "../../catalog/catalog.js";
import type { ResolvedTool } from "../../catalog/resolve.js";
import { redact } from "../../extension/secrets.js";
import { isObject } from "../../protocol/json.js";
import { toJsonValue } from "../../protocol/natives.js";
import type { JsonSchema } from "../../protocol/wire.js";
import { schemaForModels, withRootInline } from "../../schema/walk.js";

interface Serving {
  name: string;
  version: string;
  /** Lists and calls wait for this, so that the first list is whole. */
  ready: Promise<unknown>;
  input: Readable;
  output: Writable;
}

/** Serves a tool set over MCP. Returns the way to stop, which aborts the running calls. */
export function serveMcp(registry: Registry, { name, version, ready, input, output }: Serving): () => Promise<void> {
  let server: Server | undefined;
  registry.publishTo(async () => void server?.sendToolListChanged().catch(() => {}));

  function createServer(): Server {
    server = new Server({ name, version }, { capabilities: { tools: { listChanged: true } } });
    server.setRequestHandler("tools/list", async () => {
      await ready;
      return { tools: registry.advertised().map(describe) };
    });
    server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
      await ready;
      return call(registry, params.name, params.arguments, mcpReq.signal);
    });
    return server;
  }

  const handle = serveStdio(createServer, { transport: new StdioServerTransport(input, output) });
  return () => handle.close();
}

function describe(tool: ResolvedTool): McpTool {
  return {
    name: tool.name,
    description: tool.description,
    inputSchema: tool.parameters as McpTool["inputSchema"],
    outputSchema: outputSchemaOf(tool) as McpTool["outputSchema"],
    annotations: { readOnlyHint: tool.options.readOnly === true },
  };
}

/** Most clients take only an object as a structured result. */
function outputSchemaOf({ output }: ResolvedTool): JsonSchema | undefined {
  const whole = output && withRootInline(output);
  return whole?.type === "object" ? schemaForModels(whole) : undefined;
}

async function call(registry: Registry, name: string, args: unknown, signal: AbortSignal): Promise<CallToolResult> {
  if (!registry.has(name)) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `unknown tool: ${name}`);
  const cancellation = new Cancellation();
  const stopFollowing = cancellation.follow(signal);
  try {
    const { value, text } = await registry.answer(name, args, { caller: directCaller("mcp"), cancellation });
    const json = toJsonValue(value);
    return { content: [{ type: "text", text }], ...(isObject(json) ? { structuredContent: json } : {}) };
  } catch (error) {
    return { content: [{ type: "text", text: redact(asToolError(name, error).message) }], isError: true };
  } finally {
    stopFollowing();
  }
}
