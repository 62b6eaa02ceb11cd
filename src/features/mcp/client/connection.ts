import { setTimeout as sleep } from "node:timers/promises";
import { type Client, SseError } from "@modelcontextprotocol/client";
import type { Definition } from "../../../core/catalog/definition.js";
import type { SourceFailure } from "../../../core/extension/events.js";
import type { Extension } from "../../../core/extension/extension.js";
import { ToolError } from "../../../core/protocol/errors.js";
import { MCP_CONNECT_MS } from "../../../core/protocol/limits.js";
import { Backoff } from "../../../core/util/backoff.js";
import { Queue } from "../../../core/util/queue.js";
import { listed } from "../../../core/util/text.js";
import { deferred, pause, seconds } from "../../../core/util/waiting.js";
import type { McpServer } from "../config.js";
import { Calls } from "./calls.js";
import { briefly, isTimeout } from "./failures.js";
import { connect, isRefusal } from "./handshake.js";
import { Login, LoginNeeded } from "./login/login.js";
import { SessionExpired } from "./responses.js";
import { Session } from "./session.js";
import { definitionsOf } from "./tools.js";

const MOST_PAGES = 1000;
const RELISTEN_MS = 1000;

/** One MCP server, kept connected until it is closed. */
export class Connection {
  tools: Definition[] = [];
  /** Of all the tools that the server has listed, wanted or not. */
  names: string[] | undefined;
  /** Called when `tools` has changed. */
  onTools: () => void = () => {};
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

  constructor(extension: Extension, name: string, server: McpServer) {
    this.#extension = extension;
    this.#name = name;
    this.#label = `MCP server "${name}"`;
    this.#server = server;
    this.#calls = new Calls(extension, name, "url" in server ? server.url : undefined);
    this.#login = "url" in server ? new Login(extension, name, server) : undefined;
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
    this.#calls.refuse(`${this.#label} has been closed.`, { isLasting: true });
    if (afterRunningCalls) await this.#calls.idle();
    await Promise.all([this.#closeClients(), this.#login?.idle()]);
  }

  reportIfSilent(waited: number): void {
    if (this.#hasOutcome || this.#closing.signal.aborted) return;
    this.#report(`${this.#label} has not answered within ${seconds(waited)}.`, this.#login ? undefined : "handshake");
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
      // The SSE transport keeps only the message of an error.
      const reason = (ending instanceof SseError && this.#login?.lastRefusal) || ending;
      const needsLogin = reason instanceof LoginNeeded;
      const failure = needsLogin
        ? reason.message
        : `${this.#label} ${reason ? `failed: ${briefly(this.#extension, reason)}` : "stopped"}`;
      const isLasting = needsLogin || signal.aborted;
      if (isLasting || !wasReady) this.#calls.refuse(failure, { isLasting });
      const delay = backoff.delayAfter(Date.now() - startedAt);
      // Reported first, because a command that waits only for this attempt ends as soon as it has failed.
      if (needsLogin && !hasAskedForLogin) this.#report(failure, "login");
      const cause = isRefusal(reason) && !this.#login ? "handshake" : undefined;
      if (wasReady && reason instanceof SessionExpired) this.#extension.log.debug(`${this.#label}: ${reason.message}.`);
      else if (!needsLogin) this.#report(`${failure}.`, cause, ` Trying again in ${seconds(delay)}.`);
      hasAskedForLogin ||= needsLogin;
      this.#hasOutcome = true;
      this.#firstAttempt.reject(new ToolError(failure, { kind: "unavailable" }));
      await this.#closeClients();
      await (needsLogin ? this.#login?.changed(signal).catch(() => {}) : this.#rest(delay));
    }
  }

  /** A call cuts the pause short. */
  async #rest(delay: number): Promise<void> {
    const woken = new AbortController();
    void this.#calls.wanted.then(() => woken.abort());
    await pause(delay, AbortSignal.any([this.#closing.signal, woken.signal]));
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
      fetch: this.#login?.fetch,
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
      await sleep(RELISTEN_MS, undefined, { signal: this.#closing.signal }).catch(() => {});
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
      this.tools = definitionsOf(this.#extension, this.#name, this.#server, tools, this.#calls, service);
      this.names = tools.map(({ name }) => name);
      this.onTools();
    });
  }
}
