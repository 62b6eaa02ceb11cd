import { type Client, ProtocolError, ProtocolErrorCode, SdkHttpError, SseError } from "@modelcontextprotocol/client";
import { ToolError } from "../../../core/protocol/errors.js";
import { LONGEST_TIMER_MS, MCP_CONNECT_MS } from "../../../core/protocol/limits.js";
import { type Deferred, deferred, seconds, settlesWithin } from "../../../core/util/waiting.js";
import { isTimeout } from "./failures.js";
import { BadAnswer } from "./requests.js";
import { SessionExpired } from "./responses.js";

/** These come from a limit or a gateway in front of the server, and say nothing about the session. */
const PASSING_STATUSES = [429, 502, 503, 504];

/** A connected client, until its server has stopped, frozen or forgotten it. */
export class Session {
  readonly client: Client;
  isOver = false;
  readonly #ended = deferred();
  /** Rejects with the reason, if there is one. */
  readonly ended = this.#ended.promise;
  readonly #patience: number;
  readonly #running = new Set<Promise<unknown>>();
  #probe: Promise<unknown> | undefined;
  /** Set while the server may have frozen. */
  #doubt: { isUrgent: Deferred<void>; cleared: Promise<void> } | undefined;

  constructor(client: Client, isHttp: boolean, patience: number) {
    this.client = client;
    this.#patience = patience;
    client.onclose = () => this.end();
    if (isHttp) client.onerror = (error) => this.#afterTrouble(error);
  }

  readonly end = (reason?: unknown): void => {
    this.isOver = true;
    if (reason) this.#ended.reject(reason);
    else this.#ended.resolve();
  };

  /** Whether a call may be sent. One that was sent to a frozen server could not be sent again to its successor. */
  async isUsable(): Promise<boolean> {
    this.#doubt?.isUrgent.resolve();
    await this.#doubt?.cleared;
    return !this.isOver;
  }

  async track<Value>(call: Promise<Value>, signal: AbortSignal): Promise<Value> {
    this.#running.add(call);
    try {
      return await call;
    } catch (error) {
      // Where each request has a stream of its own, a new session would cure nothing.
      if (signal.aborted && !this.isOver && !this.client.transport?.hasPerRequestStream) this.#suspect(signal.reason);
      throw error;
    } finally {
      this.#running.delete(call);
    }
  }

  /** Calls that are under way get a moment, since each must hear for itself that it was refused and has not run. */
  async close(): Promise<void> {
    await settlesWithin(Promise.allSettled(this.#running), this.#patience);
    await this.client.close();
  }

  /** After a cancellation, the server may finish its work in peace until another call needs it. */
  #suspect(reason: unknown): void {
    if (!this.#doubt) {
      const isUrgent = deferred();
      this.#doubt = { isUrgent, cleared: this.#endIfFrozen(isUrgent.promise).then(() => (this.#doubt = undefined)) };
    }
    if (reason instanceof ToolError && reason.kind === "timeout") this.#doubt.isUrgent.resolve();
  }

  async #endIfFrozen(isUrgent: Promise<void>): Promise<void> {
    // Not a ping, on which some servers hang or exit. An error is a sign of life too.
    const answer = this.client.request({ method: "tools/list" }, { timeout: LONGEST_TIMER_MS }).catch(() => {});
    await Promise.race([answer, isUrgent]);
    do {
      // A server that does one thing at a time is silent for as long as any call runs.
      await Promise.race([answer, Promise.allSettled(this.#running)]);
      if (await settlesWithin(answer, this.#patience)) return;
    } while (this.#running.size > 0);
    this.end(new Error(`it has frozen, and did not answer within ${seconds(this.#patience)}`));
  }

  /** Over HTTP nothing closes when the server dies or forgets the session, so any trouble is followed by a probe. */
  #afterTrouble(error: Error): void {
    const { client } = this;
    if (error instanceof SessionExpired || error instanceof SseError) this.end(error);
    // A stream that the library opens again belongs to a new session, which has had no handshake.
    if (error instanceof SseError) void client.close();
    if (this.isOver || leavesSessionGood(error)) return;
    const options = { timeout: MCP_CONNECT_MS };
    this.#probe ??= (client.getProtocolEra() === "modern" ? client.discover(options) : client.ping(options))
      .catch((failure) => leavesSessionGood(failure) || this.end(failure))
      .then(() => (this.#probe = undefined));
  }
}

function leavesSessionGood(error: unknown): boolean {
  if (error instanceof SdkHttpError) return PASSING_STATUSES.includes(error.status);
  // The server may be busy with a call.
  if (isTimeout(error)) return true;
  if (error instanceof ProtocolError) return error.code === ProtocolErrorCode.MethodNotFound;
  // A `ToolError` is about the login.
  return error instanceof ToolError || error instanceof BadAnswer;
}
