import { setTimeout as sleep } from "node:timers/promises";
import { GolemError } from "../protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../protocol/json.js";
import { HOST_REQUEST_MS } from "../protocol/limits.js";
import {
  type Conversation,
  type ConversationSummary,
  type Registration,
  type TurnEvent,
  withoutEmptyLists,
} from "../protocol/wire.js";
import { describeThrown } from "../util/thrown.js";
import { setTimeLimit } from "../util/time-limit.js";
import { seconds } from "../util/waiting.js";
import { encodeForHost, hostAddress, hostAddressFromEnv, refusal, requestHeaders } from "./address.js";
import { httpRequest } from "./http.js";
import { followTurn } from "./turn-stream.js";

interface Abortable {
  /** Stops the waiting. A turn that was posted runs on: the host cannot cancel one. */
  signal?: AbortSignal;
}

const READY_POLL_MS = 200;

/** The host's API. Every failure is a `GolemError`; an aborted call rejects with its signal's reason. */
export class Client {
  readonly url: string;
  readonly #token: string;

  constructor(url: string, token = "") {
    this.url = hostAddress(url, token).url;
    this.#token = token;
  }

  /** A client for `GOLEM_URL` and `GOLEM_TOKEN`. */
  static fromEnv(): Client {
    const { url, token } = hostAddressFromEnv();
    return new Client(url, token);
  }

  /** Waits until the host answers, for `timeout` milliseconds (default 30 s). A wrong token fails at once. */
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

  /** Posts a turn and gives the agent's reply, however long it takes. */
  async send(conversationId: string, channel: string, text: string, options: Abortable = {}): Promise<string> {
    const turnId = await this.postTurn(conversationId, channel, text, options);
    let reply = "";
    for await (const event of this.streamTurn(turnId, options)) {
      if (event.type === "done") reply = event.text;
    }
    return reply;
  }

  /** Starts a turn and gives its id. The request is never repeated, since the host would run the turn twice. */
  async postTurn(conversationId: string, channel: string, text: string, { signal }: Abortable = {}): Promise<string> {
    const path = `/v1/conversations/${pathSegment("conversation id", conversationId)}/turns`;
    const { id } = await this.#request(path, { body: encodeForHost("the message", { channel, text }), signal });
    if (typeof id !== "string" || !id) throw new GolemError("the host accepted the turn but gave it no id.");
    return id;
  }

  /** A turn's events, each once, ending with `done`. A failed turn throws `GolemError`. */
  async *streamTurn(turnId: string, { signal }: Abortable = {}): AsyncGenerator<TurnEvent, void> {
    yield* followTurn(`${this.url}/v1/turns/${pathSegment("turn id", turnId)}`, this.#token, signal);
  }

  /** Registers a callback server of your own. `golem` does this for an extension. */
  async register({ name, callback_url, ...capabilities }: Registration): Promise<void> {
    const body = encodeForHost("the registration", { name, callback_url, ...withoutEmptyLists(capabilities) });
    await this.#request("/v1/extensions/register", { body });
  }

  /** Renews a registration. Status 404 means that it has expired. */
  async heartbeat(name: string): Promise<void> {
    await this.#request("/v1/extensions/heartbeat", { body: encodeForHost("the heartbeat", { name }) });
  }

  /** Every live extension. */
  async extensions({ signal }: Abortable = {}): Promise<Registration[]> {
    return ((await this.#request("/v1/extensions", { signal })).extensions ?? []) as Registration[];
  }

  /** The conversations of one channel, or of all. */
  async conversations(channel?: string): Promise<ConversationSummary[]> {
    const query = channel ? `?${new URLSearchParams({ channel })}` : "";
    return ((await this.#request(`/v1/conversations${query}`)).conversations ?? []) as ConversationSummary[];
  }

  /** One conversation with its messages. */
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
