import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { isInitializeRequest, type Server } from "@modelcontextprotocol/server";
import type { Connection } from "../server.js";

const SERVER_ERROR = -32000;

/** Most clients leave without ending their session. */
const IDLE_MS = 30 * 60_000;
const MOST_SESSIONS = 256;

interface Session {
  id: string;
  server: Server;
  transport: NodeStreamableHTTPServerTransport;
  openRequests: number;
  expiry?: NodeJS.Timeout;
}

/** The clients of the revisions up to 2025, each with a server of its own. */
export class Sessions {
  /** The one that was used longest ago comes first. */
  readonly #sessions = new Map<string, Session>();
  readonly #createServer: (connection: Connection) => Server;

  constructor(createServer: (connection: Connection) => Server) {
    this.#createServer = createServer;
  }

  async handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const id = request.headers["mcp-session-id"];
    if (id === undefined && !isInitializeRequest(body))
      return refuse(response, 400, "the Mcp-Session-Id header is missing. Send initialize first.");
    if (id === undefined && !this.#makeRoom())
      return refuse(response, 503, `${MOST_SESSIONS} clients are connected already. Close one, and try again.`);
    const session = id === undefined ? await this.#open() : this.#sessions.get(String(id));
    if (!session) return refuse(response, 404, "this session has ended. Send initialize to start another.");
    this.#keepDuring(session, response);
    await session.transport.handleRequest(request, response, body);
  }

  announceTools(): void {
    for (const { server } of this.#sessions.values()) server.sendToolListChanged().catch(() => {});
  }

  async #open(): Promise<Session> {
    const id = randomUUID();
    const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    const server = this.#createServer({
      era: "legacy",
      alwaysAllowed: new Set(),
      // The library would hold its stream open for good. The notice that withdraws a question goes out first.
      onUnanswered: (request) => setImmediate(() => transport.closeSSEStream(request)),
    });
    const session: Session = { id, server, transport, openRequests: 0 };
    server.onclose = () => this.#forget(session);
    this.#sessions.set(id, session);
    await server.connect(transport);
    return session;
  }

  #keepDuring(session: Session, response: ServerResponse): void {
    clearTimeout(session.expiry);
    session.openRequests++;
    this.#sessions.delete(session.id);
    this.#sessions.set(session.id, session);
    const end = (): void => {
      if (--session.openRequests > 0 || !this.#sessions.has(session.id)) return;
      // The transport has no id if it refused the request that was to start the session.
      if (session.transport.sessionId === undefined) this.#end(session);
      else session.expiry = setTimeout(() => this.#end(session), IDLE_MS).unref();
    };
    if (response.closed) end();
    else response.once("close", end);
  }

  #makeRoom(): boolean {
    if (this.#sessions.size < MOST_SESSIONS) return true;
    const idle = [...this.#sessions.values()].find(({ openRequests }) => openRequests === 0);
    if (idle) this.#end(idle);
    return idle !== undefined;
  }

  /** Cancels its calls too. */
  #end(session: Session): void {
    this.#forget(session);
    session.server.close().catch(() => {});
  }

  #forget({ id, expiry }: Session): void {
    clearTimeout(expiry);
    this.#sessions.delete(id);
  }
}

/** Answers with a JSON-RPC error that belongs to no request. */
export function refuse(response: ServerResponse, status: number, message: string, code = SERVER_ERROR): void {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code, message } }));
}
