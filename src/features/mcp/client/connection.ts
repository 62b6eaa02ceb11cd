import { type Client, type FetchLike, SseError } from "@modelcontextprotocol/client";
import type { Definition } from "../../../core/catalog/definition.js";
import type { SourceFailure } from "../../../core/extension/events.js";
import type { Extension } from "../../../core/extension/extension.js";
import { ToolError } from "../../../core/protocol/errors.js";
import { MCP_CONNECT_MS } from "../../../core/protocol/limits.js";
import { Backoff } from "../../../core/util/backoff.js";
import { Queue } from "../../../core/util/queue.js";
import { listed } from "../../../core/util/text.js";
import { deferred, pause, seconds } from "../../../core/util/waiting.js";
import { withLogin } from "../../oauth/chat.js";
import { type Login, LoginNeeded } from "../../oauth/login.js";
import type { McpServer } from "../config.js";
import { Calls } from "./calls.js";
import { briefly, isTimeout } from "./failures.js";
import { connect, isRefusal } from "./handshake.js";
import { loginFor } from "./login.js";
import { SessionExpired } from "./responses.js";
import { Session } from "./session.js";
import { definitionsOf, loginTool } from "./tools.js";

const MOST_PAGES = 1000;
const RELISTEN_MS = 1000;
/** A server that wants a login may have refused by mistake, so it is tried again after this. */
const LOGIN_REST_MS = 60_000;

/** One MCP server, kept connected until it is closed. */
export class Connection {
  tools: Definition[] = [];
  /** Of all the tools that the server has listed, wanted or not. */
  names: string[] | undefined;
  /** Called when `tools` has changed. It resolves once they are offered. */
  onTools: () => unknown = () => {};
  readonly #extension: Extension;
  readonly #name: string;
  readonly #label: string;
  readonly #server: McpServer;
  readonly #calls: Calls;
  readonly #login: Login | undefined;
  readonly #closing = new AbortController();
  readonly #firstAttempt = deferred();
  readonly #listings = new Queue();
  /** The clients of this session, since a handshake may take several. */
  readonly #clients = new Set<Client>();
  #hasOutcome = false;
  #offering: unknown;
  /** Set while the latest request has failed for want of a login, since the SSE transport keeps only an error's message. */
  #lastRefusal: LoginNeeded | undefined;

  constructor(extension: Extension, name: string, server: McpServer) {
    this.#extension = extension;
    this.#name = name;
    this.#label = `MCP server "${name}"`;
    this.#server = server;
    this.#login = "url" in server ? loginFor(extension, name, server) : undefined;
    this.#calls = new Calls(extension, name, "url" in server ? server.url : undefined, this.#login);
  }

  /** Settles as the first attempt does. Attempts go on after a failure. */
  open(): Promise<void> {
    const ignored = this.#server.ignoredKeys?.map((key) => JSON.stringify(key));
    if (ignored)
      this.#extension.log.warn(`${this.#label}: ${listed(ignored)} ${ignored.length > 1 ? "are" : "is"} ignored here.`);
    void this.#keepConnected();
    return this.#firstAttempt.promise;
  }

  async close({ afterRunningCalls = false } = {}): Promise<void> {
    this.#closing.abort();
    this.#calls.close();
    if (afterRunningCalls) await this.#calls.idle();
    await this.#closeClients();
  }

  reportIfSilent(waited: number): void {
    if (this.#hasOutcome || this.#closing.signal.aborted) return;
    this.#report(
      `${this.#label} has not answered within ${seconds(waited)}.`,
      "url" in this.#server ? undefined : "silence",
    );
  }

  async #keepConnected(): Promise<void> {
    const backoff = new Backoff();
    const { signal } = this.#closing;
    let hasAskedForLogin = false;
    while (!signal.aborted) {
      const startedAt = Date.now();
      let wasReady = false;
      const ending = await this.#session(() => (wasReady = true)).catch((error) => error);
      if (wasReady) hasAskedForLogin = false;
      const reason = (ending instanceof SseError && this.#lastRefusal) || ending;
      const needsLogin = reason instanceof LoginNeeded;
      const failure = needsLogin
        ? reason.message
        : `${this.#label} ${reason ? `failed: ${briefly(this.#extension, reason)}` : "stopped"}`;
      const error = needsLogin ? reason : new ToolError(failure, { kind: "unavailable" });
      if (!wasReady) this.#calls.refuse(error);
      if (needsLogin && !this.names && this.tools.length === 0)
        this.#offer([loginTool(this.#name, () => this.#signIn())]);
      const delay = backoff.delayAfter(Date.now() - startedAt);
      // Reported first, because a command that waits only for this attempt ends as soon as it has failed.
      if (needsLogin && !hasAskedForLogin) this.#report(failure, "login");
      const cause = isRefusal(reason) && !("url" in this.#server) ? "handshake" : undefined;
      if (wasReady && reason instanceof SessionExpired) this.#extension.log.debug(`${this.#label}: ${reason.message}.`);
      else if (!needsLogin) this.#report(`${failure}.`, cause, ` Trying again in ${seconds(delay)}.`);
      hasAskedForLogin ||= needsLogin;
      this.#hasOutcome = true;
      this.#firstAttempt.reject(error);
      await this.#closeClients();
      await (needsLogin ? this.#rest(LOGIN_REST_MS, this.#login) : this.#rest(delay));
    }
  }

  /** A call cuts the pause short, and so does a new login where one is `awaited`. */
  async #rest(delay: number, awaited?: Login): Promise<void> {
    const woken = new AbortController();
    const signal = AbortSignal.any([this.#closing.signal, woken.signal]);
    const wake = (): void => woken.abort();
    void this.#calls.wanted.then(wake);
    awaited?.changed(signal).then(wake, () => {});
    await pause(delay, signal);
    wake();
  }

  /** Resolves once the server's own tools are offered. */
  async #signIn(): Promise<void> {
    await withLogin(this.#login as Login, () => this.#calls.usableSession());
    await this.#offering;
  }

  #offer(tools: Definition[]): void {
    this.tools = tools;
    this.#offering = this.onTools();
  }

  #fetchWith(login: Login): FetchLike {
    return (url, init) => {
      this.#lastRefusal = undefined;
      return login.fetch(url, init).catch((error) => {
        if (error instanceof LoginNeeded) this.#lastRefusal = error;
        throw error;
      });
    };
  }

  #report(message: string, cause: SourceFailure | undefined, more = ""): void {
    if (this.#closing.signal.aborted) return;
    this.#extension.events.emit("source-failed", this.#name, message, cause);
    this.#extension.log.warn(message + more);
  }

  async #closeClients(): Promise<void> {
    const clients = [...this.#clients];
    await Promise.allSettled(clients.map((client) => client.close()));
    for (const client of clients) this.#clients.delete(client);
  }

  /** Lasts as long as the connection does. */
  async #session(onReady: () => void): Promise<void> {
    let session: Session | undefined;
    // A server may be too busy with a long call to list its tools, which is no reason to end it.
    const onChanged = (): void =>
      void (
        session && this.#list(session.client).catch((error) => (isTimeout(error) ? onChanged() : session?.end(error)))
      );
    const client = await connect({
      extension: this.#extension,
      name: this.#name,
      server: this.#server,
      fetch: this.#login && this.#fetchWith(this.#login),
      options: { listMaxPages: MOST_PAGES, listChanged: { tools: { autoRefresh: false, debounceMs: 50, onChanged } } },
      prepare: (fresh) => {
        this.#closing.signal.throwIfAborted();
        this.#clients.add(fresh);
        this.#calls.serve(fresh);
      },
    });
    this.#closing.signal.throwIfAborted();
    session = new Session(client, "url" in this.#server, this.#extension.limits.mcpSilence);
    await this.#list(client);
    this.#calls.connect(session);
    onReady();
    this.#extension.events.emit("health", "server", this.#name);
    this.#hasOutcome = true;
    this.#firstAttempt.resolve();
    this.#keepListening(client).catch(session.end);
    try {
      await session.ended;
    } finally {
      // The next session need not wait for this one's last calls, but the next process must wait for this one's exit.
      if ("url" in this.#server) {
        this.#clients.delete(client);
        session.close().catch(() => {});
      }
    }
  }

  /** In the newer revision, changes come on a stream that a proxy may cut, and the library does not open it again. */
  async #keepListening(client: Client): Promise<void> {
    let subscription = client.autoOpenedSubscription;
    while (subscription && (await subscription.closed) !== "local") {
      await pause(RELISTEN_MS, this.#closing.signal);
      if (this.#closing.signal.aborted) return;
      subscription = await client.listen({ toolsListChanged: true }, { timeout: MCP_CONNECT_MS });
      await this.#list(client);
    }
  }

  /** One listing at a time, so that an older list never overwrites a newer. */
  #list(client: Client): Promise<unknown> {
    return this.#listings.run(async () => {
      const { tools } = await client.listTools(undefined, { timeout: MCP_CONNECT_MS, cacheMode: "refresh" });
      const { title, description } = client.getServerVersion() ?? {};
      const service = { summary: description ?? title, instructions: client.getInstructions() };
      this.names = tools.map(({ name }) => name);
      this.#offer(definitionsOf(this.#extension, this.#name, this.#server, tools, this.#calls, service));
    });
  }
}
