import { AsyncLocalStorage } from "node:async_hooks";
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  parseJSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { isObject } from "../../../core/protocol/json.js";
import { CALLBACK_BODY_BYTES, MIB } from "../../../core/protocol/limits.js";
import { type Deferred, deferred } from "../../../core/util/waiting.js";
import { parseMessage } from "./numbers.js";

export const TOO_LARGE = `it is larger than ${CALLBACK_BODY_BYTES / MIB} MiB. Ask for less at a time`;
/** How much of each end of a broken message is searched for its id. */
const EDGE_LENGTH = 200;

const LEADING_ID = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*"?(\d+)/;
const TRAILING_ID = /"jsonrpc"\s*:\s*"2\.0"\s*,\s*"id"\s*:\s*"?(\d+)"?\s*\}\s*$/;
const ANSWER = /^\s*\{[^{[]*"(result|error)"\s*:/;
const PARSE_ERROR = -32700;

/** The server has answered, but the answer cannot be used. */
export class BadAnswer extends Error {}

export interface SentRequest {
  id: number;
  message: JSONRPCRequest;
  answered: Deferred<void>;
  /** Stops the sending, reading and resuming of a request that nobody waits for any more. */
  dropped: AbortController;
  lastEventId?: string;
  emptyStreams: number;
}

/** The request that a transport is sending, or whose stream it is resuming. */
export const currentRequest = new AsyncLocalStorage<SentRequest | undefined>();

/** The requests on one transport that have no answer yet. The library would wait on for one that can no longer come. */
export class Requests {
  /** What the transport adds to the id of each request that it sends. */
  idOffset = 0;
  readonly #waiting = new Map<unknown, SentRequest>();
  /** Broken answers with no id. They belong to whichever of `among` are left when the others have been answered. */
  #strays: { among: SentRequest[]; count: number; error: Error } | undefined;

  /** Call it before a client connects. The library fails a request whose `send` rejects, so that lasts until the answer. */
  watch<Watched extends Transport>(transport: Watched): Watched {
    const send = transport.send.bind(transport);
    transport.onmessage = (message) => {
      if (!("method" in message)) this.#settle(Number(message.id));
    };
    transport.send = async (message, options) => {
      if ("method" in message && message.method === "notifications/cancelled")
        this.fail(message.params?.requestId, new Error("it was cancelled"));
      // The library watches its subscriptions and probes itself, and gives them strings as ids.
      if (!("method" in message && "id" in message) || typeof message.id !== "number")
        return currentRequest.run(undefined, send, message, options);
      const { id } = message;
      const request: SentRequest = {
        id,
        message,
        answered: deferred(),
        dropped: new AbortController(),
        emptyStreams: 0,
      };
      this.#waiting.set(id, request);
      options?.requestSignal?.addEventListener("abort", () => this.fail(id, new Error("it was cancelled")));
      const onRequestStreamEnd = (): void => this.fail(id, new Error("its stream ended before the result"));
      currentRequest
        .run(request, send, message, { ...options, requestSignal: request.dropped.signal, onRequestStreamEnd })
        .catch((error) => this.fail(id, error));
      return request.answered.promise;
    };
    return transport;
  }

  fail(id: unknown, error: unknown): void {
    const request = this.#waiting.get(id);
    request?.answered.reject(error);
    request?.dropped.abort();
    this.#settle(id);
  }

  failAll(error: Error): void {
    for (const id of [...this.#waiting.keys()]) this.fail(id, error);
  }

  /** The messages in a text. A broken answer fails its request, which is `own` on a stream that serves only that. */
  read(text: string, own?: SentRequest): JSONRPCMessage[] {
    const parsed = parseMessage(text);
    return (Array.isArray(parsed) ? parsed : [parsed]).flatMap((value) => {
      const isAnswer = isObject(value) && !("method" in value);
      const lacksId = isAnswer && isObject(value.error) && (value.id ?? null) === null;
      const message = messageIn(lacksId && own ? { ...value, id: own.id } : value);
      if (message && (own || !lacksId)) return [message];
      const error = new BadAnswer(`it is not valid JSON-RPC: ${text}`);
      if (value === undefined) this.refuse(text, error, own);
      // Any other error with no id may be about a notification.
      else if (lacksId && (value.error as { code?: unknown }).code === PARSE_ERROR) this.#placeStray(error);
      else if (isAnswer && ("jsonrpc" in value || "result" in value || "error" in value))
        this.fail(own?.id ?? Number(value.id ?? Number.NaN) - this.idOffset, error);
      return [];
    });
  }

  /** Fails the request that a text answers, if it starts like an answer. The text need not be whole. */
  refuse(text: string, error: Error, own?: SentRequest): void {
    const start = text.slice(0, EDGE_LENGTH);
    if (!ANSWER.test(start)) return;
    const id = (LEADING_ID.exec(start) ?? TRAILING_ID.exec(text.slice(-EDGE_LENGTH)))?.[1];
    if (!own && id === undefined) this.#placeStray(error);
    else this.fail(own?.id ?? Number(id) - this.idOffset, error);
  }

  #placeStray(error: Error): void {
    this.#strays = { among: [...this.#waiting.values()], count: (this.#strays?.count ?? 0) + 1, error };
    this.#settle(undefined);
  }

  #settle(id: unknown): void {
    this.#waiting.get(id)?.answered.resolve();
    this.#waiting.delete(id);
    if (!this.#strays) return;
    const { among, count, error } = this.#strays;
    const left = among.filter((request) => this.#waiting.has(request.id));
    if (left.length > count) return;
    this.#strays = undefined;
    for (const request of left) this.fail(request.id, error);
  }
}

export function messageIn(value: unknown): JSONRPCMessage | undefined {
  try {
    return parseJSONRPCMessage(value);
  } catch {
    return undefined;
  }
}
