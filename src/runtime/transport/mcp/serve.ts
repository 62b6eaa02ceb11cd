import type { Readable, Writable } from "node:stream";
import {
  type CallToolResult,
  type Tool as McpTool,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { directCaller } from "../../call/caller.js";
import { Cancellation } from "../../call/cancellation.js";
import { asToolError } from "../../call/failures.js";
import type { Catalog } from "../../catalog/catalog.js";
import { descriptionOf, type ListedTool, outputOf } from "../../catalog/resolve.js";
import { redact } from "../../extension/extension.js";
import { encodeWithin, tooLarge } from "../../protocol/encode.js";
import { isObject } from "../../protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../../protocol/limits.js";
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

/** Serves a tool set over MCP. */
export function serveMcp(catalog: Catalog, { name, version, ready, input, output }: Serving): void {
  let server: Server | undefined;
  catalog.publishTo(async () => void server?.sendToolListChanged().catch(() => {}));

  function createServer(): Server {
    server = new Server({ name, version }, { capabilities: { tools: { listChanged: true } } });
    server.setRequestHandler("tools/list", async () => {
      await ready;
      return { tools: catalog.advertised().map(describe) };
    });
    server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
      await ready;
      return call(catalog, params.name, params.arguments, mcpReq.signal);
    });
    return server;
  }

  serveStdio(createServer, { transport: new StdioServerTransport(input, output) });
}

function describe(tool: ListedTool): McpTool {
  return {
    name: tool.name,
    description: descriptionOf(tool),
    inputSchema: tool.parameters as McpTool["inputSchema"],
    outputSchema: outputSchemaOf(tool) as McpTool["outputSchema"],
    annotations: { readOnlyHint: tool.hints.readOnly },
  };
}

/** Most clients take only an object as a structured result. */
function outputSchemaOf(tool: ListedTool): JsonSchema | undefined {
  const output = outputOf(tool);
  const whole = output && withRootInline(output);
  return whole?.type === "object" ? schemaForModels(whole) : undefined;
}

async function call(catalog: Catalog, name: string, args: unknown, signal: AbortSignal): Promise<CallToolResult> {
  const isKnown = catalog.has(name);
  const cancellation = new Cancellation();
  const stopFollowing = cancellation.follow(signal);
  try {
    const { value, text } = await catalog.answer(name, args, { caller: directCaller("mcp"), cancellation });
    const { json, isCut, unread } = encodeWithin(value, CALLBACK_BODY_BYTES);
    if (isCut) throw tooLarge(`the result of ${name}`);
    // A part is still unread when the tool's own `format` has had it.
    return {
      content: [{ type: "text", text }],
      ...(isObject(json) && unread.length === 0 ? { structuredContent: json } : {}),
    };
  } catch (error) {
    if (!isKnown) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `unknown tool: ${name}`);
    return { content: [{ type: "text", text: redact(asToolError(name, error).message) }], isError: true };
  } finally {
    stopFollowing();
  }
}
