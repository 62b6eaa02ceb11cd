import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import {
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
  toWebRequest,
} from "@modelcontextprotocol/node";
import { createMcpHandler, isLegacyRequest, PARSE_ERROR } from "@modelcontextprotocol/server";
import type { Extension } from "../../../../core/extension/extension.js";
import { errorCode, SetupError } from "../../../../core/protocol/errors.js";
import { isObject, nestsTooDeeply, parseJson } from "../../../../core/protocol/json.js";
import { describeThrown } from "../../../../core/util/thrown.js";
import { bearerCheck } from "../../../../host/http/access.js";
import { TOO_DEEP } from "../../../../host/http/body.js";
import { keepingDigits } from "../messages.js";
import { type McpOffer, serverFactory } from "../server.js";
import { refuse, Sessions } from "./sessions.js";

const ADDRESS = "127.0.0.1";
const PATH = "/mcp";
/** As much as one message on stdio. */
const BODY_MIB = 10;
const BODY_LIMIT = { maxRequestBodySize: BODY_MIB * 1024 * 1024 };

interface Listening {
  url: string;
  /** Takes no more requests. Those that it has are still answered. */
  close(): void;
}

/** Serves a tool set to any number of MCP clients on loopback. With no `token`, it asks for none. */
export async function serveOnHttp(offer: McpOffer, port: number, token: string | undefined): Promise<Listening> {
  const createMcpServer = serverFactory(offer);
  const sessions = new Sessions(createMcpServer);
  const stateless = createMcpHandler(({ era }) => createMcpServer({ era }), { legacy: "reject", ...BODY_LIMIT });
  const answerStateless = toNodeHandler(stateless, BODY_LIMIT);
  const admits = gate(token);
  offer.catalog.publishTo(async () => {
    sessions.announceTools();
    stateless.notify.toolsChanged();
  });

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!admits(request, response)) return;
    const whole = await toWebRequest(request, undefined, BODY_LIMIT);
    const text = await whole.text();
    if (nestsTooDeeply(text)) return refuse(response, 400, TOO_DEEP);
    const body = parseJson(keepingDigits(text));
    if (request.method === "POST" && body === undefined)
      return refuse(response, 400, "the body is not JSON", PARSE_ERROR);
    const isLegacy = await isLegacyRequest(whole, body);
    // A connection that is already open outlives `close`, and a call must not begin while the stop hooks run.
    if (!server.listening) return refuse(response, 503, "the extension is shutting down");
    await (isLegacy ? sessions.handle(request, response, body) : answerStateless(request, response, body));
  }

  const server = createServer((request, response) =>
    answer(request, response).catch((error) => fail(offer.catalog.extension, response, error)),
  );
  await once(server.listen(port, ADDRESS), "listening").catch((error) => {
    const problem = errorCode(error) === "EADDRINUSE" ? "is in use" : `cannot be used (${describeThrown(error)})`;
    throw new SetupError(`port ${port} ${problem}. Give --http another port, or 0 for any free one.`);
  });
  return {
    url: `http://${ADDRESS}:${(server.address() as AddressInfo).port}${PATH}`,
    close: () => void server.close(),
  };
}

/** Gives the check that answers a request which may not go further. */
function gate(token: string | undefined): (request: IncomingMessage, response: ServerResponse) => boolean {
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const hasToken = token === undefined ? () => true : bearerCheck(token);
  return (request, response) => {
    if (!guards.every((passes) => passes(request, response))) return false;
    if (request.url?.split("?")[0] !== PATH) {
      refuse(response, 404, `MCP is served at ${PATH}`);
      return false;
    }
    if (hasToken(request.headers.authorization)) return true;
    response.setHeader("www-authenticate", "Bearer");
    refuse(
      response,
      401,
      'send "Authorization: Bearer <token>", with GOLEM_MCP_TOKEN or the token that golem mcp printed',
    );
    return false;
  };
}

function fail({ log }: Extension, response: ServerResponse, error: unknown): void {
  log.debug(`an MCP request failed: ${describeThrown(error)}`);
  if (response.headersSent) response.destroy();
  else if (isObject(error) && error.status === 413) refuse(response, 413, `the body is larger than ${BODY_MIB} MiB`);
  else refuse(response, 400, "the request could not be read");
}
