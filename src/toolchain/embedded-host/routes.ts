import type { IncomingMessage, ServerResponse } from "node:http";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { HOST_BODY_BYTES } from "../../core/protocol/limits.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Conversations } from "./conversations.js";
import { onTheWire } from "./extension-calls.js";
import { Refusal, requiredText, textField } from "./refusal.js";
import type { Registrations } from "./registrations.js";
import type { Turn, TurnRecord } from "./turn.js";

/** What the routes need of the host. */
interface RoutedHost {
  registrations: Registrations;
  conversations: Conversations;
  isAuthorized(header: string | undefined): boolean;
  postTurn(posted: Omit<TurnRecord, "calls">): Turn;
}

interface Request {
  host: RoutedHost;
  /** The decoded path segment that the route's pattern captured. */
  id: string;
  query: URLSearchParams;
  body(): Promise<JsonObject>;
  response: ServerResponse;
}

/** A route's handler gives the JSON to respond with, or nothing if it has responded itself. */
type Handler = (request: Request) => object | undefined | Promise<object>;

const OK = { ok: true };

const ROUTES: [method: string, path: RegExp, handle: Handler][] = [
  ["GET", /^\/v1\/health$/, () => OK],
  ["POST", /^\/v1\/extensions\/register$/, tellRegistrations("register")],
  ["POST", /^\/v1\/extensions\/heartbeat$/, tellRegistrations("heartbeat")],
  ["GET", /^\/v1\/extensions$/, ({ host }) => ({ extensions: host.registrations.list() })],
  ["POST", /^\/v1\/conversations\/([^/]+)\/turns$/, postTurn],
  ["GET", /^\/v1\/turns\/([^/]+)$/, ({ host, id, response }) => streamTurn(host.conversations.turn(id), response)],
  [
    "GET",
    /^\/v1\/conversations$/,
    ({ host, query }) => ({ conversations: host.conversations.list(query.get("channel")) }),
  ],
  ["GET", /^\/v1\/conversations\/([^/]+)$/, showConversation],
];

export async function handleRequest(
  host: RoutedHost,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const respond = (json: object): void =>
    void response.setHeader("content-type", "application/json").end(JSON.stringify(json));
  try {
    if (!host.isAuthorized(request.headers.authorization)) throw new Refusal(401, "unauthorized");
    const [path = "", query] = (request.url ?? "").split(/\?(.*)/s);
    const matching = ROUTES.filter(([, pattern]) => pattern.test(path));
    const [, pattern, handle] = matching.find(([method]) => method === request.method) ?? [];
    if (!handle) throw matching.length > 0 ? new Refusal(405, "method not allowed") : new Refusal(404, "not found");
    const id = decodeURIComponent(pattern?.exec(path)?.[1] ?? "");
    const json = await handle({ host, id, query: new URLSearchParams(query), body: () => readBody(request), response });
    if (json) respond(json);
  } catch (error) {
    response.statusCode = error instanceof Refusal ? error.status : error instanceof URIError ? 400 : 500;
    respond({ error: describeThrown(error) });
  }
}

function tellRegistrations(action: "register" | "heartbeat"): Handler {
  return async ({ host, body }) => {
    host.registrations[action](await body());
    return OK;
  };
}

async function postTurn({ host, id, body, response }: Request): Promise<object> {
  const { channel, text } = await body();
  requiredText(text, "text");
  const turn = host.postTurn({ conversation: id, channel: requiredText(channel, "channel"), text: textField(text) });
  response.statusCode = 202;
  return { id: turn.id };
}

function showConversation({ host, id }: Request): object {
  const conversation = host.conversations.get(id);
  return { ...conversation, messages: conversation.messages.map(onTheWire) };
}

/** Like the real host, this sends no headers before the first event, and no ids or keep-alive comments. */
function streamTurn(turn: Turn, response: ServerResponse): undefined {
  response.setHeader("content-type", "text/event-stream");
  const stopReading = turn.read(({ name, data }) => {
    response.write(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
    if (name !== "log") response.end();
  });
  response.on("close", stopReading);
}

/** Only the first 1 MiB counts, so a longer body is cut-off JSON. */
async function readBody(request: IncomingMessage): Promise<JsonObject> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) {
    if (bytes < HOST_BODY_BYTES) chunks.push(chunk);
    bytes += chunk.length;
  }
  const body = parseJson(Buffer.concat(chunks, Math.min(bytes, HOST_BODY_BYTES)).toString());
  if (!isObject(body)) throw new Refusal(400, "invalid json");
  return body;
}
