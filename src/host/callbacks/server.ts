import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Channel } from "../../api/channel.js";
import type { Provider } from "../../api/provider.js";
import { Cancellation, cancelled } from "../../core/call/cancellation.js";
import { shuttingDown } from "../../core/call/failures.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import { log } from "../../core/extension/log.js";
import type { ToolError } from "../../core/protocol/errors.js";
import { IDLE_CONNECTION_MS, STALLED_BODY_MS } from "../../core/protocol/limits.js";
import { USER_PATH } from "../../core/protocol/user.js";
import { Roster } from "../../core/util/roster.js";
import { describeThrown } from "../../core/util/thrown.js";
import { chatOf } from "../../features/chat/types.js";
import { refuseUnread } from "../http/body.js";
import { endBurst } from "../http/burst.js";
import { type Exchange, respond, respondError } from "../http/exchange.js";
import { CALL_HEADER, encodeFailure } from "../remote/envelope.js";
import { bearerCheck, comesFromWebPage } from "./access.js";
import { routeToProvider } from "./provider-routes.js";
import { routeToTools, TOOLS_PATH } from "./tool-routes.js";
import { routeToUser } from "./user-routes.js";

const SWEEP_MS = 1000;

interface Served {
  catalog: Catalog;
  provider?: Provider;
  channel?: Channel;
}

/** The routes that the host, and other extensions, call. */
export class CallbackServer {
  readonly #server: Server;
  readonly #extension: Served;
  readonly #hasToken: ((header: string | undefined) => boolean) | undefined;
  readonly #running = new Roster<Exchange>();
  #onIdle: (() => void) | undefined;

  constructor(extension: Served, token: string) {
    this.#extension = extension;
    this.#hasToken = token ? bearerCheck(token) : undefined;
    // A call with streams may send for hours, so a sweep looks for stalled bodies in place of Node's request timeout.
    const options = { requestTimeout: 0, headersTimeout: STALLED_BODY_MS, keepAliveTimeout: IDLE_CONNECTION_MS };
    // Node looks for stalled headers only every 30 s by default, which would double their limit.
    this.#server = createServer({ ...options, connectionsCheckingInterval: SWEEP_MS }, (request, response) =>
      this.#accept(request, response),
    );
    setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  /** Gives the callback URL. */
  listen(): Promise<string> {
    return new Promise((resolve, reject) => {
      this.#server.once("error", reject).listen(0, "127.0.0.1", () => {
        resolve(`http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`);
      });
    });
  }

  get isBusy(): boolean {
    return !this.#running.isEmpty;
  }

  /** Takes no new calls, and resolves when none is running. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      const earlier = this.#onIdle;
      this.#onIdle = () => {
        earlier?.();
        resolve();
      };
      this.#server.close();
      if (this.#running.isEmpty) resolve();
    });
  }

  abort(reason: ToolError): void {
    for (const { cancellation } of this.#running.list()) cancellation.cancel(reason);
  }

  abandon(reason: ToolError): void {
    endBurst();
    for (const exchange of this.#running.list()) {
      if (exchange.request.headers[CALL_HEADER]) respond(exchange, 503, encodeFailure(reason));
      else respondError(exchange, 503, reason.message);
    }
  }

  #accept(request: IncomingMessage, response: ServerResponse): void {
    const exchange: Exchange = { request, response, cancellation: new Cancellation(), idleSweeps: undefined };
    const { headers } = request;
    if (this.#hasToken?.(headers.authorization) === false) refuseUnread(exchange, 401, "unauthorized");
    else if (!this.#hasToken && comesFromWebPage(headers))
      refuseUnread(exchange, 403, "requests from web pages are refused");
    else if (this.#onIdle && !headers[CALL_HEADER]) refuseUnread(exchange, 503, shuttingDown().message);
    else if (this.#onIdle) respond(exchange, 503, encodeFailure(shuttingDown(), false));
    else this.#route(exchange);
  }

  #route(exchange: Exchange): void {
    const { request, response, cancellation } = exchange;
    const remove = this.#running.add(exchange);
    const finish = (): void => {
      remove();
      if (!response.writableEnded) cancellation.cancel(cancelled("the caller closed the connection"));
      if (this.#running.isEmpty) this.#onIdle?.();
    };
    response.on("close", finish);
    // A response that waits behind another on its connection has no socket yet, and hears nothing of its closing.
    if (!response.socket) {
      request.socket.once("close", finish);
      response.once("socket", (socket) => socket.off("close", finish));
    }
    const url = request.url ?? "";
    const path = url.includes("?") ? url.slice(0, url.indexOf("?")) : url;
    const { catalog, provider, channel } = this.#extension;
    try {
      if (path.startsWith(TOOLS_PATH)) routeToTools(exchange, path, catalog);
      else if (path === USER_PATH) routeToUser(exchange, chatOf(channel));
      else routeToProvider(exchange, path, provider);
    } catch (error) {
      log.error(`${path} failed`, error);
      respondError(exchange, 500, describeThrown(error));
    }
  }

  #sweep(): void {
    for (const exchange of this.#running.list()) {
      if (exchange.idleSweeps === undefined || exchange.idleSweeps++ < STALLED_BODY_MS / SWEEP_MS) continue;
      refuseUnread(exchange, 408, "the body stopped arriving");
    }
  }
}
