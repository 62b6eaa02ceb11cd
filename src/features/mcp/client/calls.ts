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
import { deferred } from "../../../core/util/waiting.js";
import { withLogin } from "../../oauth/chat.js";
import type { Login } from "../../oauth/login.js";
import { outgoingFields, withTracing } from "../../tracing/load.js";
import { errorOfRequest } from "./failures.js";
import { SessionExpired } from "./responses.js";
import type { Session } from "./session.js";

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
  readonly #login: Login | undefined;
  /** By progress token. */
  readonly #running = new Map<unknown, RunningCall>();
  readonly #current = new AsyncLocalStorage<RunningCall>();
  readonly #otherQuestions = new Queue();
  #lastToken = 0;
  #session: Session | undefined;
  #next = deferred<Session>();
  #wanted = deferred();
  #closed: ToolError | undefined;

  constructor(extension: Extension, server: string, url: string | undefined, login: Login | undefined) {
    this.#extension = extension;
    this.#server = server;
    this.#url = url;
    this.#login = login;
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

  /** Resolves when a call is waiting for the next attempt to connect. */
  get wanted(): Promise<void> {
    return this.#wanted.promise;
  }

  connect(session: Session): void {
    this.#session = session;
    this.#next.resolve(session);
    this.#startOver();
  }

  /** Fails the calls that are waiting for a session. */
  refuse(error: ToolError): void {
    this.#next.reject(error);
    this.#startOver();
  }

  close(): void {
    this.#closed = new ToolError(`MCP server "${this.#server}" has been closed.`, { kind: "unavailable" });
    this.refuse(this.#closed);
  }

  #startOver(): void {
    this.#next = deferred();
    this.#wanted = deferred();
  }

  async idle(): Promise<void> {
    await Promise.allSettled([...this.#running.values()].map(({ result }) => result));
  }

  async run(tool: McpTool, args: Arguments, context: ToolContext): Promise<CallToolResult> {
    const progressToken = ++this.#lastToken;
    const { signal } = context;
    const scope = currentScope();
    const request = async (client: Client): Promise<CallToolResult> => {
      const _meta = { ...(await outgoingFields(this.#extension, scope?.call)), progressToken };
      // The pipeline keeps the time limit.
      const options = { signal, timeout: LONGEST_TIMER_MS, toolDefinition: tool };
      return client.callTool({ name: tool.name, arguments: args, _meta }, options);
    };
    const cancelled = deferred<never>();
    signal.addEventListener("abort", () => cancelled.reject(signal.reason));
    const sendOnce = async (): Promise<CallToolResult> => {
      const session = await Promise.race([this.usableSession(), cancelled.promise]);
      const sent = { url: this.#url, protocolVersion: session.client.getNegotiatedProtocolVersion() };
      const tracked = (): Promise<CallToolResult> => session.track(request(session.client), signal);
      return withTracing(this.#extension, ({ traceMcpClient }) => traceMcpClient(scope?.call, sent, tracked), tracked);
    };
    const sendInSession = (): Promise<CallToolResult> =>
      sendOnce().catch((error) => (error instanceof SessionExpired ? sendOnce() : Promise.reject(error)));
    const send = (): Promise<CallToolResult> => (this.#login ? withLogin(this.#login, sendInSession) : sendInSession());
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

  async usableSession(): Promise<Session> {
    const session = this.#session;
    if (session && (await session.isUsable())) return session;
    if (this.#session !== session) return this.usableSession();
    if (this.#closed) throw this.#closed;
    this.#wanted.resolve();
    return this.#next.promise;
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
