import { setTimeout as sleep } from "node:timers/promises";
import { type CallToolResult, Client, type Tool as McpTool, ProtocolError } from "@modelcontextprotocol/client";
import { resultText } from "../../call/results/text.js";
import type { Arguments, ToolContext } from "../../call/types.js";
import { type Definition, defineFunction } from "../../catalog/definition.js";
import { redact, runningExtension } from "../../extension/extension.js";
import { log } from "../../extension/log.js";
import type { McpServer } from "../../manifest/mcp-servers.js";
import { SDK_NAME, sdkVersion } from "../../manifest/own-package.js";
import { ToolError } from "../../protocol/errors.js";
import { LONGEST_TIMER_MS, MCP_CONNECT_MS } from "../../protocol/limits.js";
import { withoutForeignPatterns } from "../../schema/patterns.js";
import { Backoff } from "../../util/backoff.js";
import { Queue } from "../../util/queue.js";
import { shorten } from "../../util/text.js";
import { describeThrown } from "../../util/thrown.js";
import { deferred, seconds } from "../../util/waiting.js";
import { fromSource, isIncluded } from "../options.js";
import { textOfContent } from "./content.js";
import { importedName } from "./names.js";
import { transportFor } from "./transports.js";

const MOST_PAGES = 1000;

const REASON_LENGTH = 500;

/** A wrong URL answers with a whole web page, which the client puts in its error. */
function briefly(reason: unknown): string {
  return shorten(redact(describeThrown(reason)).replace(/\s+/g, " "), REASON_LENGTH);
}

/** One MCP server, kept connected until it is closed. */
export class Connection {
  tools: Definition[] = [];
  /** Called when `tools` has changed. */
  onTools: () => void = () => {};
  readonly #name: string;
  readonly #server: McpServer;
  readonly #closing = new AbortController();
  readonly #firstAttempt = deferred();
  readonly #running = new Set<Promise<unknown>>();
  #client: Client | undefined;
  #isConnected = false;
  readonly #listings = new Queue();

  constructor(name: string, server: McpServer) {
    this.#name = name;
    this.#server = server;
  }

  /** Settles as the first attempt does. Attempts go on after a failure. */
  open(): Promise<void> {
    void this.#keepConnected();
    return this.#firstAttempt.promise;
  }

  async close({ afterRunningCalls = false } = {}): Promise<void> {
    this.#closing.abort();
    if (afterRunningCalls) await Promise.allSettled(this.#running);
    await this.#client?.close();
  }

  async #keepConnected(): Promise<void> {
    const backoff = new Backoff();
    const { signal } = this.#closing;
    while (!signal.aborted) {
      const startedAt = Date.now();
      const reason = await this.#session().catch((error) => error);
      this.#isConnected = false;
      const failure = `MCP server "${this.#name}" ${reason ? `failed: ${briefly(reason)}` : "stopped"}`;
      this.#firstAttempt.reject(new ToolError(failure, { kind: "unavailable" }));
      await this.#client?.close().catch(() => {});
      if (signal.aborted) return;
      const delay = backoff.delayAfter(Date.now() - startedAt);
      runningExtension.events.emit("source-failed", this.#name, `${failure}.`);
      log.warn(`${failure}. Trying again in ${seconds(delay)}.`);
      await sleep(delay, undefined, { signal }).catch(() => {});
    }
  }

  /** Lasts as long as the connection does. */
  async #session(): Promise<void> {
    const ended = deferred();
    const onChanged = (): void => void this.#list(client).catch(ended.reject);
    const client = new Client(
      { name: SDK_NAME, version: sdkVersion() },
      { listMaxPages: MOST_PAGES, listChanged: { tools: { autoRefresh: false, debounceMs: 50, onChanged } } },
    );
    const transport = await transportFor(this.#name, this.#server);
    this.#closing.signal.throwIfAborted();
    this.#client = client;
    client.onclose = ended.resolve;
    await client.connect(transport, { timeout: MCP_CONNECT_MS });
    // Over HTTP nothing closes when the server dies or forgets the session, so any trouble is followed by a probe.
    let probe: Promise<unknown> | undefined;
    client.onerror = () => {
      if (!("url" in this.#server)) return;
      probe ??= client.ping({ timeout: MCP_CONNECT_MS }).then(() => (probe = undefined), ended.reject);
    };
    this.#isConnected = true;
    await this.#list(client);
    this.#firstAttempt.resolve();
    await ended.promise;
  }

  /** One at a time, so that an older list never overwrites a newer. */
  #list(client: Client): Promise<unknown> {
    return this.#listings.run(async () => {
      const { tools } = await client.listTools(undefined, { timeout: MCP_CONNECT_MS, cacheMode: "refresh" });
      const wanted = tools.filter(({ name }) => isIncluded(this.#server, name));
      this.tools = wanted.map((tool) => this.#define(tool));
      this.onTools();
    });
  }

  #define(tool: McpTool): Definition {
    // The server's own text goes to the model, and its structured result to typed callers.
    const texts = new WeakMap<object, string>();
    const run = async (args: Arguments, { signal }: ToolContext): Promise<unknown> => {
      const result = await this.#call(tool, args, signal);
      const text = textOfContent(result);
      if (result.isError) throw new ToolError(text || `${tool.name} failed`);
      const { structuredContent = text } = result;
      if (text && typeof structuredContent === "object" && structuredContent) texts.set(structuredContent, text);
      return structuredContent;
    };
    const options = {
      name: importedName(this.#name, tool.name),
      description: tool.description ?? tool.title ?? "",
      readOnly: tool.annotations?.readOnlyHint === true,
      format: (value: unknown) => texts.get(value as object) ?? resultText(value, Number.POSITIVE_INFINITY).text,
    };
    const input = withoutForeignPatterns(tool.inputSchema);
    const shared = fromSource(this.#name, `MCP server "${this.#name}"`, this.#server);
    return { ...defineFunction(run, options), ...shared, input, output: tool.outputSchema };
  }

  async #call(tool: McpTool, args: Arguments, signal: AbortSignal): Promise<CallToolResult> {
    const server = `MCP server "${this.#name}"`;
    if (!this.#isConnected) throw new ToolError(`${server} is restarting. Try again shortly.`, { kind: "unavailable" });
    // The pipeline keeps the time limit.
    const options = { signal, timeout: LONGEST_TIMER_MS, toolDefinition: tool };
    const call = (this.#client as Client).callTool({ name: tool.name, arguments: args }, options);
    this.#running.add(call);
    try {
      return await call;
    } catch (error) {
      if (error instanceof ProtocolError) throw new ToolError(error.message, { cause: error });
      throw new ToolError(`${server} did not answer: ${describeThrown(error)}`, { kind: "unavailable", cause: error });
    } finally {
      this.#running.delete(call);
    }
  }
}
