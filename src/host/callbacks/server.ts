import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Channel } from "../../api/channel.js";
import type { Provider } from "../../api/provider.js";
import { Cancellation, cancelled } from "../../core/call/cancellation.js";
import { shuttingDown } from "../../core/call/failures.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import type { Extension } from "../../core/extension/extension.js";
import type { ToolError } from "../../core/protocol/errors.js";
import { IDLE_CONNECTION_MS } from "../../core/protocol/limits.js";
import { USER_PATH } from "../../core/protocol/user.js";
import { now } from "../../core/util/clock.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds } from "../../core/util/waiting.js";
import { Work } from "../../core/util/work.js";
import { chatOf } from "../../features/chat/types.js";
import type { HostTasks } from "../../features/tasks/lazy.js";
import { bearerCheck, comesFromWebPage } from "../http/access.js";
import { refuseUnread } from "../http/body.js";
import { endBurst } from "../http/burst.js";
import { type Exchange, respond, respondError } from "../http/exchange.js";
import { CALL_HEADER, CALLERS_PATH, encodeFailure } from "../remote/envelope.js";
import { routeToProvider } from "./provider-routes.js";
import { routeToTools, TOOLS_PATH } from "./tool-routes.js";
import { routeToCallers, routeToUser } from "./user-routes.js";

const SWEEP_MS = 1000;
/** A test may have calls become tasks at once. */
const LEAST_SWEEP_MS = 10;

interface Served {
  extension: Extension;
  catalog: Catalog;
  tasks: HostTasks;
  provider?: Provider;
  channel?: Channel;
}

/** The routes that the host, and other extensions, call. */
export class CallbackServer {
  readonly #server: Server;
  readonly #served: Served;
  readonly #hasToken: ((header: string | undefined) => boolean) | undefined;
  readonly #running = new Work<Exchange>();
  readonly #sweepMs: number;
  #isDraining = false;

  constructor(served: Served, token: string) {
    this.#served = served;
    this.#hasToken = token ? bearerCheck(token) : undefined;
    // A call with streams may send for hours, so a sweep looks for stalled bodies in place of Node's request timeout.
    const options = {
      requestTimeout: 0,
      headersTimeout: served.extension.limits.stalledBody,
      keepAliveTimeout: IDLE_CONNECTION_MS,
    };
    // Node looks for stalled headers only every 30 s by default, which would double their limit.
    this.#server = createServer({ ...options, connectionsCheckingInterval: SWEEP_MS }, (request, response) =>
      this.#accept(request, response),
    );
    this.#sweepMs = Math.min(SWEEP_MS, Math.max(served.extension.limits.taskAfter / 10, LEAST_SWEEP_MS));
    const sweeping = setInterval(() => this.#sweep(), this.#sweepMs).unref();
    this.#server.on("close", () => clearInterval(sweeping));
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
    return !this.#running.isIdle;
  }

  /** Takes no new calls, and resolves when none is running. */
  drain(): Promise<void> {
    this.#isDraining = true;
    this.#server.close();
    return this.#running.idle();
  }

  abort(reason: ToolError): void {
    for (const { cancellation } of this.#running.list()) cancellation.cancel(reason);
  }

  abandon(reason: ToolError): void {
    endBurst();
    for (const exchange of this.#running.list()) {
      if (exchange.request.headers[CALL_HEADER]) respond(exchange, 503, encodeFailure(exchange.extension, reason));
      else respondError(exchange, 503, reason.message);
    }
  }

  #accept(request: IncomingMessage, response: ServerResponse): void {
    const { extension } = this.#served;
    const exchange: Exchange = {
      extension,
      request,
      response,
      cancellation: new Cancellation(),
      idleSweeps: undefined,
      call: undefined,
    };
    const { headers } = request;
    if (this.#hasToken?.(headers.authorization) === false) refuseUnread(exchange, 401, "unauthorized");
    else if (!this.#hasToken && comesFromWebPage(headers))
      refuseUnread(exchange, 403, "requests from web pages are refused");
    else if (this.#isDraining && !headers[CALL_HEADER]) refuseUnread(exchange, 503, shuttingDown().message);
    else if (this.#isDraining) respond(exchange, 503, encodeFailure(extension, shuttingDown(), false));
    else this.#route(exchange);
  }

  #route(exchange: Exchange): void {
    const { request, response } = exchange;
    const remove = this.#running.add(exchange);
    const finish = (): void => {
      remove();
      if (!response.writableEnded) exchange.cancellation.cancel(cancelled("the caller closed the connection"));
    };
    response.on("close", finish);
    // A response that waits behind another on its connection has no socket yet, and hears nothing of its closing.
    if (!response.socket) {
      request.socket.once("close", finish);
      response.once("socket", (socket) => socket.off("close", finish));
    }
    const url = request.url ?? "";
    const path = url.includes("?") ? url.slice(0, url.indexOf("?")) : url;
    const { extension, catalog, tasks, provider, channel } = this.#served;
    try {
      if (path.startsWith(TOOLS_PATH)) routeToTools(exchange, path, catalog, tasks);
      else if (path === USER_PATH) routeToUser(exchange, chatOf(channel));
      else if (path.startsWith(CALLERS_PATH)) void routeToCallers(exchange, path.slice(CALLERS_PATH.length));
      else routeToProvider(exchange, path, provider);
    } catch (error) {
      extension.log.error(`${path} failed`, error);
      respondError(exchange, 500, describeThrown(error));
    }
  }

  #sweep(): void {
    const { stalledBody, taskAfter } = this.#served.extension.limits;
    for (const exchange of this.#running.list()) {
      if (exchange.call && now() - exchange.call.startedAt >= taskAfter) void exchange.call.becomeTask?.();
      if (exchange.idleSweeps === undefined || exchange.idleSweeps++ < stalledBody / this.#sweepMs) continue;
      refuseUnread(exchange, 408, `the body stopped arriving for ${seconds(stalledBody)}`);
    }
  }
}
