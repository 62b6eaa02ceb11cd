import { parseArguments } from "../../core/protocol/digits.js";
import { nestsTooDeeply } from "../../core/protocol/json.js";
import { CALLBACK_BODY_BYTES, JSON_DEPTH, MIB } from "../../core/protocol/limits.js";
import { type Exchange, refuse } from "./exchange.js";

/** How long a refused sender may go on sending. Closing at once would reset the connection before it read the answer. */
const LINGER_MS = 2000;

export const TOO_DEEP = `the body is nested deeper than ${JSON_DEPTH} levels`;

/** Gives the parsed body, `undefined` for an empty one, or answers with the reason why there is none. */
export function readJsonBody(
  exchange: Exchange,
  use: (body: unknown) => void,
  { limit = CALLBACK_BODY_BYTES, parse = parseArguments } = {},
): void {
  const { request } = exchange;
  const refuseSize = (): void => refuseUnread(exchange, 413, `the body is larger than ${limit / MIB} MiB`);
  const declared = Number(request.headers["content-length"]);
  if (declared > limit) {
    refuseSize();
    return;
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  const finish = (): void => {
    exchange.idleSweeps = undefined;
    if (bytes > limit || exchange.response.headersSent) return;
    const text = (chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, bytes)).toString();
    chunks.length = 0;
    if (nestsTooDeeply(text)) {
      refuse(exchange, 400, TOO_DEEP);
      return;
    }
    const body = parse(text);
    if (body === undefined && text.trim()) refuse(exchange, 400, "invalid json");
    else use(body);
  };
  exchange.idleSweeps = 0;
  request.on("data", (chunk: Buffer) => {
    exchange.idleSweeps = 0;
    bytes += chunk.length;
    if (bytes <= limit) chunks.push(chunk);
    else if (chunks.splice(0).length > 0) refuseSize();
    // Node tells of the end some ticks after the last byte, and the caller need not wait for those.
    if (bytes === declared) finish();
  });
  if (!declared) request.on("end", finish);
}

/** Answers without waiting for the body, and does not let its sender hold the connection. */
export function refuseUnread(exchange: Exchange, status: number, message: string): void {
  const { request } = exchange;
  refuse(exchange, status, message);
  setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
}
