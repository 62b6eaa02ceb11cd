import type { Provider, ProviderContext } from "../../api/provider.js";
import type { Cancellation } from "../../core/call/cancellation.js";
import { runAs } from "../../core/extension/activity.js";
import type { Extension } from "../../core/extension/extension.js";
import { inspectThrown } from "../../core/extension/log.js";
import { toJsonValue } from "../../core/protocol/encode.js";
import { UnsupportedFormat } from "../../core/protocol/errors.js";
import { isObject, type JsonObject } from "../../core/protocol/json.js";
import type { Message } from "../../core/protocol/wire.js";
import { now } from "../../core/util/clock.js";
import { describeThrown } from "../../core/util/thrown.js";
import { withTracing } from "../../features/tracing/load.js";
import { readJsonBody, refuseUnread } from "../http/body.js";
import { type Exchange, refuse, respond, respondError } from "../http/exchange.js";
import { checkedReply, checkedVectors, MalformedReply } from "./replies.js";

class BadRequest extends Error {}

const METHODS = new Map<string, keyof Provider>([
  ["/v1/chat", "chat"],
  ["/v1/chat/structured", "chatStructured"],
  ["/v1/embed", "embed"],
]);

export function routeToProvider(exchange: Exchange, path: string, provider: Provider | undefined): void {
  const method = exchange.request.method === "POST" ? METHODS.get(path) : undefined;
  // The host asks any provider that can chat for structured output, and falls back only on this code.
  const fallsBack = method === "chatStructured" && provider;
  if (method && provider && (provider[method] || fallsBack))
    readJsonBody(exchange, (body) => answer(exchange, provider, method, body));
  else refuseUnread(exchange, 404, "not found");
}

async function answer(
  exchange: Exchange,
  provider: Provider,
  method: keyof Provider,
  body: unknown = {},
): Promise<void> {
  const { extension, cancellation } = exchange;
  const startedAt = now();
  const report = (error?: unknown): void =>
    void extension.events.emit("provider-request", {
      ...{ method, body, error },
      milliseconds: now() - startedAt,
    });
  try {
    if (!isObject(body)) throw new BadRequest("invalid json");
    const ask = (): Promise<object> =>
      cancellation.race(
        runAs(extension, `the provider's ${method}`, () =>
          call(extension, provider, method, body, contextOf(cancellation)),
        ),
      );
    const carrier = exchange.request.headers;
    const reply = await withTracing(
      extension,
      ({ traceProvider }) => traceProvider(extension, { method, body, carrier }, ask),
      ask,
    );
    respond(exchange, 200, JSON.stringify(reply));
    report();
  } catch (error) {
    report(error);
    if (error instanceof UnsupportedFormat)
      return respondError(exchange, 400, error.message || "no json schema", "unsupported_format");
    if (error instanceof BadRequest) return refuse(exchange, 400, error.message);
    if (cancellation.reason) return respondError(exchange, 503, cancellation.reason.message);
    if (error instanceof MalformedReply) extension.log.error(error.message);
    else extension.log.error(`${method} failed: ${inspectThrown(error)}`);
    respondError(exchange, 500, describeThrown(error));
  }
}

/** V8 keeps a literal's getter, and all that is in its scope, until a full collection. So the body stays out of scope. */
function contextOf(cancellation: Cancellation): ProviderContext {
  return {
    get signal() {
      return cancellation.signal;
    },
  };
}

async function call(
  { secrets }: Extension,
  provider: Provider,
  method: keyof Provider,
  body: JsonObject,
  context: ProviderContext,
): Promise<object> {
  const model = String(body.model ?? "");
  if (method === "embed") {
    const texts = listIn(body, "texts", "strings", (text): text is string => typeof text === "string");
    return { vectors: checkedVectors(await provider.embed?.(model, texts, context), texts.length) };
  }
  const messages = listIn(body, "messages", "objects", isObject);
  for (const message of messages) message.content ??= "";
  if (method === "chat") {
    const tools = listIn(body, "tools", "objects", isObject).map(({ name, description, parameters }) => ({
      name: String(name ?? ""),
      description: String(description ?? ""),
      parameters: isObject(parameters) ? parameters : {},
    }));
    return checkedReply(secrets, await provider.chat?.(model, messages as unknown as Message[], tools, context));
  }
  if (!provider.chatStructured) throw new UnsupportedFormat();
  const { name, strict, schema } = isObject(body.schema) ? body.schema : ({} as JsonObject);
  const format = { name: String(name ?? ""), strict: Boolean(strict), schema: isObject(schema) ? schema : {} };
  const data = toJsonValue(
    await provider.chatStructured(model, messages as unknown as Message[], format, context),
    "the data",
  );
  if (data === undefined)
    throw new MalformedReply("chatStructured", "it returned nothing, and must return a JSON value");
  return { data: secrets.redactJson(data) };
}

function listIn<Item>(body: JsonObject, key: string, items: string, isItem: (item: unknown) => item is Item): Item[] {
  const list = body[key] ?? [];
  if (!Array.isArray(list)) throw new BadRequest(`${key} must be a list`);
  if (!list.every(isItem)) throw new BadRequest(`${key} must be a list of ${items}`);
  return list;
}
