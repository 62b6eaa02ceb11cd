import { type FetchLike, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { createParser } from "eventsource-parser";
import { jsonOf } from "../../../core/protocol/digits.js";
import { CALLBACK_BODY_BYTES, KIB } from "../../../core/protocol/limits.js";
import { BadAnswer, currentRequest, type Requests, type SentRequest, TOO_LARGE } from "./requests.js";

const FAILURE_BYTES = 64 * KIB;
/** A resumed stream that ends sooner, with nothing in it, was not cut for being idle. */
const EMPTY_STREAM_MS = 1000;
const MOST_EMPTY_STREAMS = 3;

/** The server has refused a request because it does not know the session, so the request has not run. */
export class SessionExpired extends Error {}

/** A `fetch` for the library's HTTP transports, which would read without limit and pass over what they cannot parse. */
export function checkedFetch(fetch: FetchLike, requests: Requests, isSse: boolean): FetchLike {
  /** Some servers accept a request with 202, and answer on the stream that is meant for their own messages. */
  let hasSharedStream = isSse;
  return async (url, init = {}) => {
    const request = currentRequest.getStore();
    const isPost = init.method === "POST";
    const headers = new Headers(init.headers);
    // The library forgets the id when a resumed stream ends before its first event.
    if (!isPost && request?.lastEventId) headers.set("last-event-id", request.lastEventId);
    if (!isPost && !request) hasSharedStream = true;
    const response = await fetch(url, {
      ...init,
      headers: Object.fromEntries(headers),
      // The library writes a long number as a string.
      body: isPost && request ? jsonOf(request.message) : init.body,
      signal: isSse && request && init.signal ? AbortSignal.any([init.signal, request.dropped.signal]) : init.signal,
    });
    const { ok, status, statusText, body } = response;
    const type = response.headers.get("content-type")?.toLowerCase() ?? "";
    const withBody = (checked: string | ReadableStream<Uint8Array> | null): Response =>
      new Response(body && checked, { status, statusText, headers: [...response.headers] });

    if (!ok) {
      if (!isPost && !request && status >= 400) hasSharedStream = false;
      const { text } = await readUpTo(body, FAILURE_BYTES).catch(() => ({ text: "" }));
      if (!isPost || !request || status < 400) return withBody(text);
      const hasSession = isSse ? request.message.method !== "initialize" : headers.has("mcp-session-id");
      // The specification says 404. Servers that follow the official examples say 400.
      if (hasSession && (status === 404 || (status === 400 && /session|no (active )?transport/i.test(text))))
        throw new SessionExpired(`it does not know the session (status ${status})`);
      // In the newer revision, a 400 may hold the request's own error.
      if (status === 400 && !isSse) return withBody(text);
      const retryAfter = response.headers.get("retry-after") ?? undefined;
      throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, text, { status, statusText, text, retryAfter });
    }
    const isOnlyAccepted = isPost && (isSse || status === 202);
    if (isOnlyAccepted && request && !hasSharedStream) requests.fail(request.id, new Error("it sent only status 202"));
    if (body && !isOnlyAccepted && type.startsWith("text/event-stream"))
      return withBody(body.pipeThrough(new TextDecoderStream()).pipeThrough(checkedEvents(requests, request, isSse)));
    if (isOnlyAccepted || !type.startsWith("application/json")) {
      await body?.cancel().catch(() => {});
      return withBody("");
    }
    const { text, isWhole } = await readUpTo(body, CALLBACK_BODY_BYTES);
    if (!isWhole) throw new BadAnswer(TOO_LARGE);
    const messages = requests.read(text, request);
    if (request && !messages.some((message) => !("method" in message) && Number(message.id) === request.id))
      throw new BadAnswer(`it holds no result for the request: ${text}`);
    return withBody(JSON.stringify(messages));
  };
}

async function readUpTo(body: Response["body"], limit: number): Promise<{ text: string; isWhole: boolean }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) break;
  }
  return { text: new TextDecoder().decode(Buffer.concat(chunks)), isWhole: size <= limit };
}

/** Writes an event stream again, with only messages that the library can read. */
function checkedEvents(
  requests: Requests,
  request: SentRequest | undefined,
  isSse: boolean,
): TransformStream<string, Uint8Array> {
  const openedAt = Date.now();
  let output = "";
  let isEmpty = true;
  const parser = createParser({
    maxBufferSize: CALLBACK_BODY_BYTES,
    onRetry(milliseconds) {
      output += `retry: ${milliseconds}\n\n`;
    },
    onEvent({ id, event = "message", data }) {
      if (request && id) request.lastEventId = id;
      if (event !== "message") output += `event: ${event}\ndata: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
      else for (const message of requests.read(data, request)) output += `data: ${JSON.stringify(message)}\n\n`;
      if (id && !isSse) output += `id: ${id}\ndata: \n\n`;
    },
    onError({ type }) {
      if (type !== "max-buffer-size-exceeded") return;
      const error = new BadAnswer(TOO_LARGE);
      // On the older transport, all the answers come on this one stream.
      if (isSse) requests.failAll(error);
      else requests.fail(request?.id, error);
      throw error;
    },
  });
  return new TransformStream({
    transform(text, controller) {
      parser.feed(text);
      if (output) controller.enqueue(Buffer.from(output));
      isEmpty &&= !output;
      output = "";
    },
    flush() {
      if (!request) return;
      request.emptyStreams = isEmpty && Date.now() - openedAt < EMPTY_STREAM_MS ? request.emptyStreams + 1 : 0;
      if (request.emptyStreams === MOST_EMPTY_STREAMS)
        requests.fail(request.id, new Error("its stream ended before the result, and could not be resumed"));
    },
  });
}
