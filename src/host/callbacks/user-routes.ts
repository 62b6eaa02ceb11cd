import { randomUUID } from "node:crypto";
import { request as httpRequest } from "node:http";
import { pipeline } from "node:stream";
import { isObject } from "../../core/protocol/json.js";
import { type Offer, type Screen, USER_PATH } from "../../core/protocol/user.js";
import { describeThrown } from "../../core/util/thrown.js";
import { deferred, settlesWithin } from "../../core/util/waiting.js";
import type { ChatHandle } from "../../features/chat/types.js";
import { readJsonBody, refuseUnread } from "../http/body.js";
import { type Exchange, respond, respondError } from "../http/exchange.js";

/** The chat's later messages wait for a ruling. */
const RULING_MS = 10_000;

/** The ways to settle the offers that await a ruling. Only the asker knows an offer's id. */
const offers = new Map<unknown, (isAccepted: boolean) => void>();

/** Messages for the person. No route answers a question: only the chat service can. */
export function routeToUser(exchange: Exchange, chat: ChatHandle | undefined): void {
  const { method } = exchange.request;
  const owner = chat && !chat.status().isRunning ? exchange.extension.ownership.noteOfOwner("channel") : undefined;
  if (owner) forward(exchange, owner);
  else if (method === "GET") respond(exchange, 200, JSON.stringify(chat?.status() ?? {}));
  else if (method === "POST" && chat)
    readJsonBody(exchange, (message) =>
      isObject(message) && message.kind === "ruling" ? rule(exchange, message) : void deliver(exchange, chat, message),
    );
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

function rule(exchange: Exchange, { offer, isAccepted }: Record<string, unknown>): void {
  offers.get(offer)?.(isAccepted === true);
  respond(exchange, 200, "{}");
}

async function deliver(exchange: Exchange, chat: ChatHandle, message: unknown): Promise<void> {
  const { response, cancellation } = exchange;
  const delivered = deferred();
  const screen: Screen = async (text) => {
    const offer: Offer = { offer: randomUUID(), text };
    const ruling = deferred<boolean>();
    offers.set(offer.offer, ruling.resolve);
    void delivered.promise.then(() => response.writableEnded || response.write(`${JSON.stringify(offer)}\n`));
    const stopFollowing = cancellation.onCancel(() => ruling.resolve(false));
    const isRuled = await settlesWithin(ruling.promise, RULING_MS);
    stopFollowing();
    offers.delete(offer.offer);
    return isRuled && ruling.promise;
  };
  try {
    const { ending } = await chat.deliver(message, cancellation.signal, screen);
    response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
    delivered.resolve();
    response.end(JSON.stringify((await ending) ?? {}));
  } catch (error) {
    respondError(exchange, 503, describeThrown(error));
  }
}
