import { request as httpRequest } from "node:http";
import { pipeline } from "node:stream";
import { USER_PATH } from "../../core/protocol/user.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { ChatHandle } from "../../features/chat/types.js";
import { readJsonBody, refuseUnread } from "../http/body.js";
import { type Exchange, respond, respondError } from "../http/exchange.js";

/** Messages for the person. No route answers a question: only the chat service can. */
export function routeToUser(exchange: Exchange, chat: ChatHandle | undefined): void {
  const { method } = exchange.request;
  const owner = chat && !chat.status().isRunning ? exchange.extension.ownership.noteOfOwner("channel") : undefined;
  if (owner) forward(exchange, owner);
  else if (method === "GET") respond(exchange, 200, JSON.stringify(chat?.status() ?? {}));
  else if (method === "POST" && chat) readJsonBody(exchange, (message) => void deliver(exchange, chat, message));
  else refuseUnread(exchange, 404, "not found");
}

/** Tells another extension which turn made a call that waits for it. */
export async function routeToCallers(exchange: Exchange, name: string): Promise<void> {
  const { extension, request } = exchange;
  const { possibleCallers } = await import("../../core/person/conversation.js");
  const call = extension.sharedCalls.get(name);
  const callers = call && (await possibleCallers(extension, call, request.url?.endsWith("?findsOut")));
  respond(exchange, 200, JSON.stringify({ callers }));
}

/** The host lists the copy that registered last, which may be one that waits while another runs the channel. */
function forward(exchange: Exchange, owner: string): void {
  const { request, response, cancellation } = exchange;
  const options = { method: request.method, headers: request.headers, signal: cancellation.signal, agent: false };
  const onward = httpRequest(owner + USER_PATH, options, (answer) => {
    response.writeHead(answer.statusCode ?? 503, { "content-type": "application/json" }).flushHeaders();
    pipeline(answer, response, () => {});
  });
  request.pipe(onward).on("error", (error) => respondError(exchange, 503, describeThrown(error)));
}

async function deliver(exchange: Exchange, chat: ChatHandle, message: unknown): Promise<void> {
  const { response, cancellation } = exchange;
  try {
    const { answer } = await chat.deliver(message, cancellation.signal);
    response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
    response.end(JSON.stringify({ answer: await answer }));
  } catch (error) {
    respondError(exchange, 503, describeThrown(error));
  }
}
