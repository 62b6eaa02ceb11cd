import type { IncomingMessage, ServerResponse } from "node:http";
import type { Cancellation } from "../../core/call/cancellation.js";
import { cutToFit } from "../../core/call/results/text.js";
import type { CallInfo } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { HOST_BODY_BYTES } from "../../core/protocol/limits.js";
import { shorten } from "../../core/util/text.js";

/** One request in progress. */
export interface Exchange {
  extension: Extension;
  request: IncomingMessage;
  response: ServerResponse;
  cancellation: Cancellation;
  /** Sweeps of the server since a byte of the body came; `undefined` when none is awaited. */
  idleSweeps: number | undefined;
  /** The host's call that it carries. The server's sweep makes a task of it, since a timer for each call is too slow. */
  call: CallInfo | undefined;
}

/** What the host reads, less the JSON around a result or a message. */
export const TEXT_BUDGET = HOST_BODY_BYTES - 64;

export function respond({ response }: Exchange, status: number, json: string): void {
  if (response.headersSent || response.destroyed) return;
  // Node copies a string to join it to the headers, which for megabytes costs more than a second write does.
  const body = json.length > 65_536 ? Buffer.from(json) : json;
  response.writeHead(status, ["Content-Type", "application/json", "Content-Length", String(Buffer.byteLength(body))]);
  response.end(body);
}

export function respondError(
  exchange: Exchange,
  status: number,
  message: string,
  { code, notes }: { code?: string; notes?: object } = {},
): void {
  const error = { code, message: cutToFit(exchange.extension.secrets.redact(message), TEXT_BUDGET) };
  respond(exchange, status, JSON.stringify({ error, notes }));
}

/** Answers a request that never became a call, so that no event tells of it. */
export function refuse(exchange: Exchange, status: number, message: string): void {
  const { extension, request, response } = exchange;
  if (response.headersSent || request.socket.destroyed) return;
  extension.log.warn(
    `refused ${request.method} ${shorten(extension.secrets.redact(request.url ?? ""), 100)}: ${message}`,
  );
  respondError(exchange, status, message);
}
