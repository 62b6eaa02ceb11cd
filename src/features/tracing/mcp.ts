import type { Attributes } from "@opentelemetry/api";
import type { CallInfo, Carrier } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { callSpans } from "./calls.js";
import { shownText } from "./content.js";
import { activeContext, spanContextOf } from "./context.js";
import { extract } from "./propagation.js";
import { KIND, OpenSpan } from "./span.js";

const METHOD = "tools/call";
const ID_LENGTH = 128;

interface Result {
  isError?: boolean;
}

interface Session {
  isHttp: boolean;
  protocolVersion: string | undefined;
}

interface Received extends Session {
  /** Left out for a tool that is unknown. */
  tool: string | undefined;
  id: string | number;
  sessionId: string | undefined;
  carrier: Carrier;
}

interface Sent extends Omit<Session, "isHttp"> {
  /** A server on stdio has none. */
  url: string | undefined;
}

/** Answers an MCP client within a server span. The call's span, inside it, is the one that counts as the operation. */
export async function traceMcpServer<Value extends Result>(
  extension: Extension,
  request: Received,
  answer: () => Promise<Value>,
): Promise<Value> {
  const { tool, id, sessionId, carrier } = request;
  const span = OpenSpan.start(extension, () => {
    const parent = extract(extension, activeContext(), carrier);
    const transport = spanContextOf(activeContext());
    return {
      name: tool ? `${METHOD} ${tool}` : METHOD,
      kind: KIND.server,
      parent,
      links: transport && transport.spanId !== spanContextOf(parent)?.spanId ? [{ context: transport }] : [],
      attributes: {
        ...sessionAttributes(extension, request),
        "jsonrpc.request.id": shownText(extension, String(id), ID_LENGTH),
        ...(tool && { "gen_ai.tool.name": tool }),
        ...(sessionId && { "mcp.session.id": sessionId }),
      },
    };
  });
  if (!span) return answer();
  try {
    const result = await span.around(answer);
    if (result.isError) span.fail(undefined, "tool_error");
    return result;
  } catch (error) {
    span.fail(error, noteCode(span, error));
    throw error;
  } finally {
    span.end();
  }
}

/** The conventions ask for no second span where a tool's call has one already, so this adds to the call's. */
export async function traceMcpClient<Value extends Result>(
  call: CallInfo | undefined,
  request: Sent,
  send: () => Promise<Value>,
): Promise<Value> {
  const traced = call && callSpans.get(call);
  if (!traced) return send();
  const { extension } = traced.span;
  const session = { ...request, isHttp: request.url !== undefined };
  traced.span.record((span) =>
    span.setAttributes({ ...sessionAttributes(extension, session), ...addressOf(extension, request.url) }),
  );
  // Middleware may be trying again.
  traced.errorType = undefined;
  try {
    const result = await send();
    if (result.isError) traced.errorType = "tool_error";
    return result;
  } catch (error) {
    traced.errorType = noteCode(traced.span, error);
    throw error;
  }
}

function sessionAttributes(extension: Extension, { isHttp, protocolVersion }: Session): Attributes {
  return {
    "mcp.method.name": METHOD,
    "network.transport": isHttp ? "tcp" : "pipe",
    ...(isHttp && { "network.protocol.name": "http" }),
    ...(protocolVersion && { "mcp.protocol.version": shownText(extension, protocolVersion, ID_LENGTH) }),
  };
}

/** The rest of an address may hold a key. */
function addressOf(extension: Extension, url: string | undefined): Attributes {
  if (!url) return {};
  const { hostname, port, protocol } = new URL(url);
  return {
    "server.address": shownText(extension, hostname.replace(/^\[|\]$/g, "")),
    "server.port": Number(port) || (protocol === "https:" ? 443 : 80),
  };
}

/** Records the code of a JSON-RPC error, and gives it. */
function noteCode(span: OpenSpan, error: unknown): string | undefined {
  const { code } = Object(error);
  if (!Number.isInteger(code) || error instanceof DOMException) return undefined;
  span.record((open) => open.setAttribute("rpc.response.status_code", String(code)));
  return String(code);
}
