import type { Tool } from "@modelcontextprotocol/server";
import {
  type CallToolRequestParams,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  PROTOCOL_VERSION_META_KEY,
  type RequestId,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Catalog } from "../../../core/catalog/catalog.js";
import { descriptionOf, type ListedTool } from "../../../core/catalog/resolve.js";
import { isPlainObject } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { withTracing } from "../../tracing/load.js";
import { ClientCall, type Peer, type Request } from "./client-call.js";
import { askDirectly } from "./forms.js";
import { argumentsOf } from "./messages.js";
import { outputSchemaOf } from "./output-schema.js";
import { callTool } from "./results.js";
import { Rounds } from "./rounds.js";

export interface McpOffer {
  catalog: Catalog;
  name: string;
  version: string;
  /** Lists and calls wait for this, so that the first list is whole. */
  ready: Promise<unknown>;
}

export interface Connection {
  /** The revisions up to 2025 are `legacy`. From 2026-07-28, each request says all that there is to know of its client. */
  era: "legacy" | "modern";
  /** Left out when the server is made for a single request. */
  alwaysAllowed?: Set<string>;
  /** Told of a request that was cancelled, and so gets no answer. */
  onUnanswered?(id: RequestId): void;
}

interface Envelope {
  [CLIENT_CAPABILITIES_META_KEY]?: ClientCapabilities;
  [LOG_LEVEL_META_KEY]?: LoggingLevel;
  [PROTOCOL_VERSION_META_KEY]?: string;
}

/** Gives the way to make a server for each client. */
export function serverFactory({ catalog, name, version, ready }: McpOffer): (connection: Connection) => Server {
  const rounds = new Rounds();

  return ({ era, alwaysAllowed, onUnanswered }) => {
    const server = new Server({ name, version }, { capabilities: { tools: { listChanged: true }, logging: {} } });
    const unsent: Peer["unsent"] = [];
    let chosenLevel: LoggingLevel = "info";
    // The library's own handler keeps the level to itself, and sends debug lines until one is chosen.
    server.setRequestHandler("logging/setLevel", ({ params }) => {
      chosenLevel = params.level;
      return {};
    });
    server.setRequestHandler("tools/list", async () => {
      await ready;
      return { tools: catalog.withInstructions(catalog.advertised().map(describeTool)) };
    });
    server.setRequestHandler("tools/call", async ({ params }, context) => {
      await ready;
      const request = context.mcpReq;
      const run = (call: ClientCall) => call.run(() => answer(catalog, params, call, { server, context }));
      if (era === "modern") {
        const capabilities = envelopeOf(request)[CLIENT_CAPABILITIES_META_KEY];
        const levelOf = (current: Request) => envelopeOf(current)[LOG_LEVEL_META_KEY];
        return rounds.answer(params, request, { capabilities, alwaysAllowed, unsent, levelOf }, run);
      }
      const capabilities = server.getClientCapabilities();
      const peer: Peer = { capabilities, alwaysAllowed, unsent, levelOf: () => chosenLevel };
      const call = new ClientCall(peer, askDirectly(request));
      try {
        return await call.during(request, () => run(call));
      } finally {
        if (request.signal.aborted) onUnanswered?.(request.id);
      }
    });
    return server;
  };
}

/** Calls the tool, in the trace that the request names. */
function answer(
  catalog: Catalog,
  params: CallToolRequestParams,
  { caller, cancellation }: ClientCall,
  { server, context }: { server: Server; context: ServerContext },
): Promise<CallToolResult> {
  const { name } = params;
  const { mcpReq: request, http, sessionId } = context;
  const headers = request._meta?.traceparent === undefined ? http?.req?.headers : undefined;
  const carrier = { ...Object.fromEntries(headers ?? []), ...request._meta };
  const run = (): Promise<CallToolResult> =>
    callTool(catalog, name, argumentsOf(params), { caller, cancellation, carrier });
  return withTracing(
    catalog.extension,
    ({ traceMcpServer }) => {
      const tool = catalog.has(name) ? name : undefined;
      const protocolVersion = envelopeOf(request)[PROTOCOL_VERSION_META_KEY] ?? server.getNegotiatedProtocolVersion();
      return traceMcpServer(
        catalog.extension,
        { tool, id: request.id, sessionId, carrier, protocolVersion, isHttp: Boolean(http) },
        run,
      );
    },
    run,
  );
}

function envelopeOf(request: Request): Envelope {
  return request.envelope ?? {};
}

/** A tool as `tools/list` gives it. */
function describeTool(tool: ListedTool): Tool {
  const { title, readOnly, destructive, idempotent, openWorld } = tool.hints;
  return {
    name: tool.name,
    title,
    description: descriptionOf(tool),
    inputSchema: inputSchemaOf(tool) as Tool["inputSchema"],
    outputSchema: outputSchemaOf(tool) as Tool["outputSchema"],
    annotations: {
      // Clients of 2025-03-26 look for the title here.
      title,
      readOnlyHint: readOnly,
      destructiveHint: destructive,
      idempotentHint: idempotent,
      openWorldHint: openWorld,
    },
  };
}

/** A model's copy has no `$schema`, but MCP reads a schema in the dialect that its author named. */
function inputSchemaOf({ parameters, options: { input } }: ListedTool): JsonSchema {
  const dialect = isPlainObject(input) ? (input as JsonSchema).$schema : undefined;
  return typeof dialect === "string" ? { $schema: dialect, ...parameters } : parameters;
}
