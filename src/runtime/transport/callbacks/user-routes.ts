import type { ChatHandle } from "../../chat/types.js";
import { describeThrown } from "../../util/thrown.js";
import { readJsonBody, refuseUnread } from "../http/body.js";
import { type Exchange, respond, respondError } from "../http/exchange.js";

/** Messages for the person. No route answers a question: only the chat service can. */
export function routeToUser(exchange: Exchange, chat: ChatHandle | undefined): void {
  const { method } = exchange.request;
  if (method === "GET") respond(exchange, 200, JSON.stringify(chat?.status() ?? {}));
  else if (method === "POST" && chat) readJsonBody(exchange, (message) => void deliver(exchange, chat, message));
  else refuseUnread(exchange, 404, "not found");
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
