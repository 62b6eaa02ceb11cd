import type { Provider, ProviderContext } from "../../api/provider.js";
import type { Cancellation } from "../../core/call/cancellation.js";
import { statusOf } from "../../core/call/failures.js";
import { originActivity, runAs } from "../../core/extension/activity.js";
import type { Extension } from "../../core/extension/extension.js";
import { inspectAuthorsError, inspectThrown } from "../../core/extension/log.js";
import type { Activity } from "../../core/extension/shared.js";
import { toJsonValue } from "../../core/protocol/encode.js";
import { ToolError, UnsupportedFormat } from "../../core/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { PROVIDER_BODY_BYTES, PROVIDER_MARGIN_MS } from "../../core/protocol/limits.js";
import { DIRECT_HEADER, NOTES_HEADER, type ProviderNotes } from "../../core/protocol/model.js";
import type { Message } from "../../core/protocol/wire.js";
import { now } from "../../core/util/clock.js";
import { shorten } from "../../core/util/text.js";
import { describeThrown } from "../../core/util/thrown.js";
import { setTimeLimit } from "../../core/util/time-limit.js";
import { seconds } from "../../core/util/waiting.js";
import { withTracing } from "../../features/tracing/load.js";
import { readJsonBody, refuseUnread } from "../http/body.js";
import { type Exchange, refuse, respond, respondError } from "../http/exchange.js";
import { checkedReply, checkedVectors, MalformedReply } from "./replies.js";

const NOTE_LENGTH = 300;

class BadRequest extends Error {}

const METHODS = new Map<string, keyof Provider>([
  ["/v1/chat", "chat"],
  ["/v1/chat/structured", "chatStructured"],
  ["/v1/embed", "embed"],
  ["/v1/transcribe", "transcribe"],
]);

export function routeToProvider(exchange: Exchange, path: string, provider: Provider | undefined): void {
  const method = exchange.request.method === "POST" ? METHODS.get(path) : undefined;
  // The host asks any provider that can chat for structured output, and falls back only on this code.
  const fallsBack = method === "chatStructured" && provider;
  if (method && provider && (provider[method] || fallsBack))
    readJsonBody(exchange, (body) => answer(exchange, provider, method, body), {
      limit: PROVIDER_BODY_BYTES,
      parse: parseJson,
    });
  // A channel asks every provider, so this is no fault. It must not lose the answer while it is still sending.
  else if (method === "transcribe") exchange.request.resume().on("end", () => respondError(exchange, 404, "not found"));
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
  const isDirect = exchange.request.headers[DIRECT_HEADER] !== undefined;
  const timer = isDirect ? undefined : endBeforeHost(exchange);
  const report = (error?: unknown): void =>
    void extension.events.emit("provider-request", {
      ...{ method, body, error },
      milliseconds: now() - startedAt,
    });
  let activity: Activity | undefined;
  const notesOf = (error?: unknown): ProviderNotes | undefined => {
    if (exchange.request.headers[NOTES_HEADER] === undefined) return undefined;
    const hide = (text: string): string => shorten(extension.secrets.redact(text), NOTE_LENGTH);
    const stack = inspectAuthorsError(error);
    return {
      leftOut: Object.values(activity?.leftOut ?? {})
        .flat()
        .map(hide),
      stack: stack && extension.secrets.redact(stack),
    };
  };
  try {
    if (!isObject(body)) throw new BadRequest("invalid json");
    const ask = (): Promise<object> =>
      cancellation.race(
        runAs(extension, `the provider's ${method}`, async () => {
          activity = originActivity();
          const result = await call(extension, provider, method, body, contextOf(cancellation));
          return isDirect ? { ...result, files: activity?.shownFiles } : result;
        }),
      );
    const carrier = exchange.request.headers;
    const reply = await withTracing(
      extension,
      ({ traceProvider }) => traceProvider(extension, { method, body, carrier }, ask),
      ask,
    );
    respond(exchange, 200, JSON.stringify({ ...reply, notes: notesOf() }));
    report();
  } catch (error) {
    report(error);
    if (error instanceof UnsupportedFormat)
      return respondError(exchange, 400, error.message || "no json schema", { code: "unsupported_format" });
    if (error instanceof BadRequest) return refuse(exchange, 400, error.message);
    if (cancellation.reason) return respondError(exchange, statusOf(cancellation.reason), cancellation.reason.message);
    if (error instanceof MalformedReply) extension.log.error(error.message);
    else extension.log.error(`${method} failed: ${inspectThrown(error)}`);
    respondError(exchange, 500, describeThrown(error), { notes: notesOf(error) });
  } finally {
    clearTimeout(timer);
  }
}

/** The host's own error would reach the person, and names neither the cause nor a fix. */
function endBeforeHost({ extension, cancellation }: Exchange): NodeJS.Timeout {
  const { hostCall } = extension.limits;
  return setTimeLimit(
    () => {
      const fix =
        "Ask for less at once, choose a faster model, or give it less to read with the provider's setting CONTEXT_BUDGET.";
      const message = `the model did not answer within the ${seconds(hostCall)} that Golem waits. ${fix}`;
      extension.log.warn(message);
      cancellation.cancel(new ToolError(message, { kind: "timeout" }));
    },
    hostCall - Math.min(PROVIDER_MARGIN_MS, hostCall / 4),
  );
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
  { secrets, env }: Extension,
  provider: Provider,
  method: keyof Provider,
  body: JsonObject,
  context: ProviderContext,
): Promise<object> {
  const model = String(body.model ?? "");
  if (method === "transcribe") {
    const text = await provider.transcribe?.(model || env.TRANSCRIPTION_MODEL?.trim() || "", audioIn(body), context);
    if (typeof text !== "string") throw new MalformedReply("transcribe", "it must return a string");
    return { text: secrets.redactData(text) };
  }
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

function audioIn({ audio }: JsonObject): File {
  if (!isObject(audio) || typeof audio.base64 !== "string") throw new BadRequest("audio must be an object with base64");
  return new File([Buffer.from(audio.base64, "base64")], String(audio.name), { type: String(audio.type) });
}

function listIn<Item>(body: JsonObject, key: string, items: string, isItem: (item: unknown) => item is Item): Item[] {
  const list = body[key] ?? [];
  if (!Array.isArray(list)) throw new BadRequest(`${key} must be a list`);
  if (!list.every(isItem)) throw new BadRequest(`${key} must be a list of ${items}`);
  return list;
}
