import { setTimeout as sleep } from "node:timers/promises";
import { GolemError } from "../../core/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { HOST_REQUEST_MS } from "../../core/protocol/limits.js";
import {
  type Conversation,
  type ConversationSummary,
  type Registration,
  type TurnEvent,
  withoutEmptyLists,
} from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import { setTimeLimit } from "../../core/util/time-limit.js";
import { seconds } from "../../core/util/waiting.js";
import { encodeForHost, hostAddress, hostAddressFromEnv, refusal, requestHeaders } from "./address.js";
import { httpRequest } from "./http.js";
import { followTurn } from "./turn-stream.js";

interface Abortable {
  /** Stops waiting for the host. A turn that was already posted goes on, because the host cannot cancel one. */
  signal?: AbortSignal;
}

const READY_POLL_MS = 200;

/** A client knows nothing of tool calls, so the layer that does sets this. It throws where `send` would wait for itself. */
export const sendGuard: { check?(url: string, conversationId: string): Promise<void> | undefined } = {};

/**
 * A client for the host's API. Every failure is a `GolemError`, except that an aborted call rejects with its signal's
 * reason.
 * @example
 * const client = Client.fromEnv();
 * console.log(await client.send("disk-watch", "script", "Is any disk nearly full?"));
 */
export class Client {
  /** The host's address. */
  readonly url: string;
  readonly #token: string;

  /**
   * Makes a client for the host at `url`. It sends nothing until a method is called.
   * @example
   * const client = new Client("http://127.0.0.1:8743", process.env.GOLEM_TOKEN);
   */
  constructor(url: string, token = "") {
    this.url = hostAddress(url, token).url;
    this.#token = token;
  }

  /**
   * Makes a client from `GOLEM_URL` and `GOLEM_TOKEN`, which the host sets for each extension.
   * @example
   * const client = Client.fromEnv();
   */
  static fromEnv(): Client {
    const { url, token } = hostAddressFromEnv();
    return new Client(url, token);
  }

  /**
   * Waits until the host answers, for at most `timeout` milliseconds (default: 30 s). A wrong token fails at once.
   * @example
   * await client.waitReady({ timeout: 5000 });
   */
  async waitReady({ timeout = HOST_REQUEST_MS, signal }: Abortable & { timeout?: number } = {}): Promise<void> {
    const deadline = Date.now() + timeout;
    for (;;) {
      try {
        await this.#request("/v1/health", { signal, timeout: Math.max(deadline - Date.now(), READY_POLL_MS) });
        return;
      } catch (error) {
        if (!(error instanceof GolemError) || error.status === 401) throw error;
        if (Date.now() >= deadline) {
          throw new GolemError(`the host was not ready within ${seconds(timeout)}: ${error.message}`, { cause: error });
        }
      }
      await sleep(READY_POLL_MS);
    }
  }

  /**
   * Sends a message to the agent and gives its reply, however long that takes. `channel` says where the message came
   * from. A tool cannot send to the conversation that is calling it; use `agent.wake` for that.
   * @example
   * const reply = await client.send("disk-watch", "script", "Is any disk nearly full?");
   */
  async send(conversationId: string, channel: string, text: string, options: Abortable = {}): Promise<string> {
    await sendGuard.check?.(this.url, conversationId);
    const turnId = await this.postTurn(conversationId, channel, text, options);
    let reply = "";
    for await (const event of this.streamTurn(turnId, options)) {
      if (event.type === "done") reply = event.text;
    }
    return reply;
  }

  /**
   * Sends a message to the agent and gives the turn's id, without waiting for the reply. A request that fails is not
   * repeated, since the host might run the turn twice.
   * @example
   * const turnId = await client.postTurn("disk-watch", "script", "Is any disk nearly full?");
   */
  async postTurn(conversationId: string, channel: string, text: string, { signal }: Abortable = {}): Promise<string> {
    const path = `/v1/conversations/${pathSegment("conversation id", conversationId)}/turns`;
    const { id } = await this.#request(path, { body: encodeForHost("the message", { channel, text }), signal });
    if (typeof id !== "string" || !id) throw new GolemError("the host accepted the turn but gave it no id.");
    return id;
  }

  /**
   * Follows a turn. It yields each event once, and the last is `done`. If the turn fails, it throws a `GolemError`.
   * @example
   * const turnId = await client.postTurn("disk-watch", "script", "Is any disk nearly full?");
   * for await (const event of client.streamTurn(turnId)) {
   *   console.log(event.type === "log" ? `called ${event.name}` : event.text);
   * }
   */
  async *streamTurn(turnId: string, { signal }: Abortable = {}): AsyncGenerator<TurnEvent, void> {
    yield* followTurn(`${this.url}/v1/turns/${pathSegment("turn id", turnId)}`, this.#token, signal);
  }

  /**
   * Registers a callback server that you run yourself. An extension does not need this, since `golem` registers it.
   * @example
   * await client.register({ name: "bell", callback_url: "http://127.0.0.1:9000", channels: [{ id: "bell" }] });
   */
  async register({ name, callback_url, ...capabilities }: Registration): Promise<void> {
    const body = encodeForHost("the registration", { name, callback_url, ...withoutEmptyLists(capabilities) });
    await this.#request("/v1/extensions/register", { body });
  }

  /**
   * Renews a registration that you made with `register`. An error with status 404 means that it has expired.
   * @example
   * await client.heartbeat("bell");
   */
  async heartbeat(name: string): Promise<void> {
    await this.#request("/v1/extensions/heartbeat", { body: encodeForHost("the heartbeat", { name }) });
  }

  /**
   * Lists the extensions that are registered with the host.
   * @example
   * for (const { name, tools = [] } of await client.extensions()) console.log(name, tools.length);
   */
  async extensions({ signal }: Abortable = {}): Promise<Registration[]> {
    return ((await this.#request("/v1/extensions", { signal })).extensions ?? []) as Registration[];
  }

  /**
   * Lists the conversations of one channel, or of all channels, without their messages.
   * @example
   * const titles = (await client.conversations("telegram")).map(({ title }) => title);
   */
  async conversations(channel?: string): Promise<ConversationSummary[]> {
    const query = channel ? `?${new URLSearchParams({ channel })}` : "";
    return ((await this.#request(`/v1/conversations${query}`)).conversations ?? []) as ConversationSummary[];
  }

  /**
   * Gives one conversation with its messages.
   * @example
   * const { messages } = await client.conversation("telegram:1001");
   */
  async conversation(id: string): Promise<Conversation> {
    const found = (await this.#request(`/v1/conversations/${pathSegment("conversation id", id)}`)) as unknown;
    const { messages, ...summary } = found as Conversation;
    return {
      ...summary,
      messages: (messages ?? []).map((message) => ({ ...message, content: message.content ?? "" })),
    };
  }

  async #request(path: string, options: Abortable & { body?: string; timeout?: number } = {}): Promise<JsonObject> {
    const { body, signal, timeout = HOST_REQUEST_MS } = options;
    signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = (): void => stop.abort(new Error(`no answer within ${seconds(timeout)}`));
    const timer = setTimeLimit(abort, timeout);
    signal?.addEventListener("abort", abort);
    try {
      const method = body === undefined ? "GET" : "POST";
      const headers = requestHeaders(this.#token);
      const response = await httpRequest(this.url + path, { method, headers, body, signal: stop.signal });
      const text = await response.body.text();
      if (response.statusCode >= 300) throw refusal(response.statusCode, text);
      const answer = parseJson(text);
      if (isObject(answer)) return answer;
      throw new GolemError(`${this.url} did not answer with JSON. Is it a Golem host?`);
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof GolemError) throw error;
      throw new GolemError(`cannot reach the host at ${this.url}: ${describeThrown(error)}`, { cause: error });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

function pathSegment(what: string, id: string): string {
  // URL parsers and Go's router fold these away, encoded or not; half a surrogate pair has no encoding.
  if (typeof id === "string" && !["", ".", "..", "/"].includes(id) && !/\p{Surrogate}/u.test(id)) {
    return encodeURIComponent(id);
  }
  throw new GolemError(`the ${what} ${JSON.stringify(id)} cannot travel in a URL. Use another string.`);
}
