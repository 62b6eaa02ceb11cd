import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

/** `"hang"` never answers. A body that is a string goes out as HTML. */
export type Answer = { status?: number; headers?: Record<string, string>; body: unknown } | "hang";

export interface ApiRequest {
  path?: string;
  authorization?: string;
  body: Record<string, unknown>;
  isClosed: boolean;
}

/** An OpenAI-style API on loopback. It gives the queued `answers` in turn, and after those what `serve` gives. */
export async function startApi(serve?: (body: ApiRequest["body"]) => Answer) {
  const answers: Answer[] = [];
  const requests: ApiRequest[] = [];
  const server = createServer(async (request, response) => {
    const sent = new Response(await buffer(request), {
      headers: { "content-type": request.headers["content-type"] ?? "" },
    });
    const isUpload = request.url?.endsWith("/transcriptions");
    const body = (isUpload ? Object.fromEntries(await sent.formData()) : await sent.json()) as ApiRequest["body"];
    const seen = { path: request.url, authorization: request.headers.authorization, body, isClosed: false };
    requests.push(seen);
    response.on("close", () => {
      seen.isClosed = true;
    });
    const answer = answers.shift() ?? serve?.(body) ?? failure(400, "the test queued no answer");
    if (answer === "hang") return;
    const isPage = typeof answer.body === "string";
    const type = isPage ? "text/html" : "application/json";
    response.writeHead(answer.status ?? 200, { "content-type": type, ...answer.headers });
    response.end(isPage ? answer.body : JSON.stringify(answer.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { url, answers, requests, close: () => server.close().closeAllConnections() };
}

export function completion(message: object, finish_reason = "stop"): Answer {
  return {
    body: { choices: [{ index: 0, finish_reason, message: { role: "assistant", content: null, ...message } }] },
  };
}

export function failure(status: number, message: string, details: object = {}): Answer {
  return { status, headers: { "retry-after-ms": "1" }, body: { error: { message, ...details } } };
}
