import {
  Client,
  type ClientOptions,
  type FetchLike,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { SDK_NAME, sdkVersion } from "../../../core/environment/own-package.js";
import type { Extension } from "../../../core/extension/extension.js";
import { MCP_CONNECT_MS } from "../../../core/protocol/limits.js";
import { seconds, settlesWithin } from "../../../core/util/waiting.js";
import { webUrl } from "../../../core/util/web-url.js";
import { patientFetch } from "../../../host/client/patient-fetch.js";
import type { McpServer } from "../config.js";
import { ProcessTransport } from "./process-transport.js";
import { BadAnswer, Requests } from "./requests.js";
import { checkedFetch } from "./responses.js";

/** The first revision that has no `initialize`. */
const MODERN = "2026-07-28";
const LAST_LEGACY = "2025-11-25";
/** How long a server that has given no sign of that revision may take to show it. */
const PROBE_MS = 3000;
/** The same for a server that already works without it. */
const UPGRADE_MS = 500;
const NOT_THIS_PROTOCOL = [400, 404, 405, 406, 415, 422];

export interface Handshake {
  extension: Extension;
  name: string;
  server: McpServer;
  fetch?: FetchLike;
  options?: ClientOptions;
  /** Gets each client before it connects. If it throws, that one does not. */
  prepare?(client: Client): void;
}

/**
 * Connects in the revision that the server speaks. The library would open with `server/discover`, on which some older
 * servers hang or exit. So this opens with `initialize`, which a newer server refuses at once.
 */
export async function connect(handshake: Handshake): Promise<Client> {
  const { server } = handshake;
  if (server.type === "sse") return attempt(handshake, "sse");
  const startedAt = Date.now();
  const probe = (limit: number): Promise<Client> => attempt(handshake, "modern", limit + 2 * (Date.now() - startedAt));
  let client: Client;
  try {
    client = await attempt(handshake, "legacy");
  } catch (refusal) {
    if (isVersionRefusal(refusal)) return attempt(handshake, "modern").catch(() => Promise.reject(refusal));
    const isWrongProtocol = refusal instanceof SdkHttpError && NOT_THIS_PROTOCOL.includes(refusal.status);
    if (!isWrongProtocol && !isRefusal(refusal)) throw refusal;
    // Other clients' configurations give a server on the older SSE transport as a bare URL.
    return probe(PROBE_MS)
      .catch((error) => (isWrongProtocol && !server.type ? attempt(handshake, "sse", PROBE_MS) : Promise.reject(error)))
      .catch(() => Promise.reject(refusal));
  }
  const isRecent = client.getNegotiatedProtocolVersion() === LAST_LEGACY;
  if (!("url" in server) || !isRecent || client.transport?.sessionId !== undefined) return client;
  // With no session, a server can neither ask a question nor announce a change, except in the newer revision.
  const modern = await probe(UPGRADE_MS).catch(() => undefined);
  if (modern) await client.close();
  return modern ?? client;
}

/** Whether the server did answer, with an error or with something that cannot be used. */
export function isRefusal(error: unknown): boolean {
  if (error instanceof SdkError) return error.code === SdkErrorCode.InvalidResult;
  if (error instanceof BadAnswer) return true;
  return error instanceof ProtocolError || /protocol version is not supported/.test(String(error));
}

function isVersionRefusal(error: unknown): boolean {
  const code = ProtocolErrorCode.UnsupportedProtocolVersion;
  if (error instanceof ProtocolError) return error.code === code;
  return error instanceof SdkHttpError && error.status === 400 && error.message.includes(String(code));
}

async function attempt(
  handshake: Handshake,
  way: "legacy" | "modern" | "sse",
  timeout = MCP_CONNECT_MS,
): Promise<Client> {
  const versionNegotiation = way === "modern" ? { mode: { pin: MODERN } } : undefined;
  const client = new Client({ name: SDK_NAME, version: sdkVersion() }, { ...handshake.options, versionNegotiation });
  const transport = transportFor(handshake, way === "sse");
  handshake.prepare?.(client);
  try {
    // The library's own limit does not cover the opening of an SSE stream.
    const connecting = client.connect(transport, { timeout: MCP_CONNECT_MS });
    if (!(await settlesWithin(connecting, timeout))) throw new Error(`it did not answer within ${seconds(timeout)}`);
    await connecting;
    return client;
  } catch (error) {
    // The next attempt may need what this process holds, such as a port.
    await transport.close().catch(() => {});
    throw error;
  }
}

function transportFor({ extension, name, server, fetch }: Handshake, isSse: boolean): Transport {
  const requests = new Requests();
  if (!("url" in server)) return requests.watch(new ProcessTransport(extension, name, server, requests));
  if (!webUrl(server.url)) throw new Error("its url must be an address that starts with https:// or http://");
  const options = {
    requestInit: { headers: server.headers },
    fetch: checkedFetch(fetch ?? patientFetch, requests, isSse),
  };
  return requests.watch(new (isSse ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(server.url), options));
}
