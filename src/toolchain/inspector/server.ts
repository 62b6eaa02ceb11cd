import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { MIB, SHOWN_FILES_BYTES } from "../../core/protocol/limits.js";
import { describeThrown } from "../../core/util/thrown.js";
import { bearerCheck } from "../../host/http/access.js";
import { Refusal } from "../embedded-host/refusal.js";

export interface Request {
  /** The decoded path segments that the route's pattern captured. */
  ids: string[];
  body: JsonObject;
  response: ServerResponse;
  token: string;
}

/** A route's handler gives the JSON to respond with, or nothing if it has responded itself. */
export type Route = [
  method: "GET" | "POST",
  path: RegExp,
  handle: (request: Request) => object | undefined | Promise<object | undefined>,
];

const POLICY = [
  ...["default-src 'none'", "script-src 'self'", "style-src 'self'", "connect-src 'self'", "img-src 'self' data:"],
  ...["base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"],
  // With no policy to make them, no text can be turned into markup, even by a mistake in the page's own code.
  ...["require-trusted-types-for 'script'", "trusted-types 'none'"],
];

const HEADERS = new Map([
  ["content-security-policy", POLICY.join("; ")],
  ["cache-control", "no-store"],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  // With `no-referrer`, a browser may call the page's own origin `null`.
  ["referrer-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
]);

/** Room for a message's files in Base64, and its text. */
const BODY_BYTES = 2 * SHOWN_FILES_BYTES;

/** Any port, since a tunnel to another machine may change it. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

/** Serves the routes on loopback, to the holder of a token that is made for this run. If `port` is taken, any will do. */
export async function listen(routes: Route[], port: number): Promise<{ url: string; close(): Promise<void> }> {
  const token = randomBytes(18).toString("hex");
  const isAuthorized = bearerCheck(token);
  const server = createServer(async (request, response) => {
    response.setHeaders(HEADERS);
    try {
      const [path = "", query] = (request.url ?? "").split(/\?(.*)/s);
      refuseOtherSites(request);
      // The token is in the address, and not in a cookie, which every other server on this machine would be sent too.
      if (!isAuthorized(`Bearer ${encodeURIComponent(new URLSearchParams(query).get("token") ?? "")}`))
        throw new Refusal(401, "This address lacks the token of this run. Open the one that `golem dev --ui` printed.");
      const [, pattern, handle] = routes.find(([method, one]) => method === request.method && one.test(path)) ?? [];
      if (!pattern || !handle) throw new Refusal(404, "There is nothing at this address.");
      const ids = (pattern.exec(path) ?? []).slice(1).map(decodeURIComponent);
      const json = await handle({
        ids,
        body: request.method === "POST" ? await readBody(request) : {},
        response,
        token,
      });
      if (json) response.setHeader("content-type", "application/json").end(JSON.stringify(json));
    } catch (error) {
      if (response.headersSent) return void response.destroy();
      const isMistake = error instanceof SetupError || error instanceof URIError;
      const status = error instanceof Refusal ? error.status : isMistake ? 400 : 500;
      response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(describeThrown(error));
    }
  });
  const listenAt = (wanted: number): Promise<unknown> => once(server.listen(wanted, "127.0.0.1"), "listening");
  await listenAt(port).catch(() => listenAt(0));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** A page that has rebound its own name to loopback shows in `Host`, and any other in `Origin`. */
function refuseOtherSites({ headers: { host = "", origin } }: IncomingMessage): void {
  if (!OWN_HOST.test(host) || (origin !== undefined && origin !== `http://${host}`))
    throw new Refusal(403, "The inspector answers only its own page, at 127.0.0.1 or localhost.");
}

async function readBody(request: IncomingMessage): Promise<JsonObject> {
  const length = request.headers["content-length"];
  if (length === undefined) throw new Refusal(411, "The request needs a Content-Length.");
  if (Number(length) > BODY_BYTES)
    throw new Refusal(
      413,
      `This is too large. Golem takes 1 MiB of text, and a model ${SHOWN_FILES_BYTES / MIB} MiB of files.`,
    );
  const body = parseJson(await text(request));
  if (!isObject(body)) throw new Refusal(400, "The request must be a JSON object.");
  return body;
}
