import { AsyncLocalStorage } from "node:async_hooks";
import {
  type CallToolResult,
  type Client,
  type ElicitRequestParams,
  type ElicitResult,
  type Tool as McpTool,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { type CallScope, currentScope } from "../../../core/call/call.js";
import { Cancellation } from "../../../core/call/cancellation.js";
import type { Arguments, ToolContext } from "../../../core/call/types.js";
import { runActivity } from "../../../core/extension/activity.js";
import type { Extension } from "../../../core/extension/extension.js";
import { ToolError } from "../../../core/protocol/errors.js";
import { LONGEST_TIMER_MS } from "../../../core/protocol/limits.js";
import { Queue } from "../../../core/util/queue.js";
import { outgoingFields, withTracing } from "../../tracing/load.js";
import { errorOfRequest } from "./failures.js";

interface RunningCall {
  context: ToolContext;
  scope: CallScope | undefined;
  /** A server may ask several things at once, and a person answers one at a time. */
  questions: Queue;
  result?: Promise<unknown>;
}

/** The calls to one server, and what it sends back while they run: progress and questions. */
export class Calls {
  readonly #extension: Extension;
  readonly #server: string;
  readonly #url: string | undefined;
  /** By progress token. */
  readonly #running = new Map<unknown, RunningCall>();
  readonly #current = new AsyncLocalStorage<RunningCall>();
  readonly #otherQuestions = new Queue();
  #lastToken = 0;
  #client: Client | undefined;
  #whyNot: string | undefined;

  constructor(extension: Extension, server: string, url: string | undefined) {
    this.#extension = extension;
    this.#server = server;
    this.#url = url;
  }

  /** Call it before the client connects. */
  serve(client: Client): void {
    client.registerCapabilities({ elicitation: { form: {}, url: {} } });
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => this.#ask(params, mcpReq.signal));
    // The library's own handler loses a report that arrives together with the result.
    client.setNotificationHandler("notifications/progress", ({ params }) =>
      this.#running.get(params.progressToken)?.context.progress(params.progress, params.total, params.message),
    );
  }

  connect(client: Client): void {
    this.#client = client;
  }

  disconnect(whyNot: string | undefined): void {
    this.#client = undefined;
    this.#whyNot = whyNot;
  }

  async idle(): Promise<void> {
    await Promise.allSettled([...this.#running.values()].map(({ result }) => result));
  }

  async run(tool: McpTool, args: Arguments, context: ToolContext): Promise<CallToolResult> {
    const client = this.#client;
    if (!client) {
      const message = this.#whyNot ?? `MCP server "${this.#server}" is restarting. Try again shortly.`;
      throw new ToolError(message, { kind: "unavailable" });
    }
    const progressToken = ++this.#lastToken;
    const { signal } = context;
    const scope = currentScope();
    const request = async (): Promise<CallToolResult> => {
      const _meta = { ...(await outgoingFields(this.#extension, scope?.call)), progressToken };
      // The pipeline keeps the time limit.
      const options = { signal, timeout: LONGEST_TIMER_MS, toolDefinition: tool };
      return client.callTool({ name: tool.name, arguments: args, _meta }, options);
    };
    const session = { url: this.#url, protocolVersion: client.getNegotiatedProtocolVersion() };
    const send = (): Promise<CallToolResult> =>
      withTracing(this.#extension, ({ traceMcpClient }) => traceMcpClient(scope?.call, session, request), request);
    const call: RunningCall = { context, scope, questions: new Queue() };
    this.#running.set(progressToken, call);
    const result = this.#current.run(call, () => send().catch((error) => this.#visitPages(error, signal).then(send)));
    call.result = result;
    try {
      return await result;
    } catch (error) {
      throw errorOfRequest(this.#extension, this.#server, error);
    } finally {
      this.#running.delete(progressToken);
    }
  }

  /** A server may refuse a call until the person has been to a web page. Any other error is thrown again. */
  async #visitPages(error: unknown, signal: AbortSignal): Promise<void> {
    if (!(error instanceof UrlElicitationRequiredError) || error.elicitations.length === 0) throw error;
    for (const page of error.elicitations) if ((await this.#ask(page, signal)).action !== "accept") throw error;
  }

  async #ask(params: ElicitRequestParams, signal: AbortSignal): Promise<ElicitResult> {
    // A question on stdio in the older revisions does not say which call it belongs to.
    const known = this.#current.getStore();
    const candidates = known ? [known] : [...this.#running.values()];
    const { askUser } = await import("./questions.js");
    const ask = (): Promise<ElicitResult> => askUser(this.#extension, this.#server, params, signal);
    const [first] = candidates;
    const scope = first?.scope;
    if (first && scope && candidates.length === 1) return first.questions.run(() => runActivity(scope, ask));
    const label = `MCP server "${this.#server}"`;
    // Any of them may be the one that asks, so the question outlasts the call that stands for them all.
    const shared =
      scope && (await shareConversation(candidates)) ? { call: scope.call } : { isAnonymous: candidates.length > 0 };
    const activity = {
      extension: this.#extension,
      label,
      finished: false,
      cancellation: new Cancellation(),
      ...shared,
    };
    return this.#otherQuestions.run(() => runActivity(activity, ask));
  }
}

async function shareConversation(calls: RunningCall[]): Promise<boolean> {
  const [first, ...others] = await Promise.all(calls.map(({ context }) => context.conversation()));
  return first !== undefined && others.every((other) => other?.id === first.id);
}
