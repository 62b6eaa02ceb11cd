import { randomUUID } from "node:crypto";
import { type MessageToolCall, type Reply, UnsupportedFormat } from "golem-agent-sdk";
import { type WithReasoning, withoutThinking } from "golem-agent-sdk/models";
import OpenAI, { type APIPromise } from "openai";
import { type Reasoning, reasoningOf } from "./reasoning.js";

const NAMES_THE_FORMAT = /response[_ ]format|json[_ ]schema|structured[_ ]output/i;
/** Plain chat would meet these too, whatever their message says. */
const ACCOUNT_STATUSES = [401, 402, 403, 429];

/** The values of `finish_reason` for a reply that did not come to its end. The last three are other servers' own. */
const CUT_SHORT = new Map([
  ["length", "the model ran out of tokens"],
  ["content_filter", "the server's content filter stopped it"],
  ["model_length", "the model ran out of tokens"],
  ["insufficient_system_resource", "the server was overloaded"],
  ["error", "the server failed"],
]);

/** The start of an object of arguments, any string, or a brace. */
const TOKEN = /"arguments"\s*:\s*\{|"[^"\\]*(?:\\.[^"\\]*)*"|[{}]/g;

/** Some servers send a call's arguments as an object. They are given as their text, since parsing rounds a long number. */
export async function completionOf(request: APIPromise<OpenAI.ChatCompletion>): Promise<OpenAI.ChatCompletion> {
  const copy = (await request.asResponse()).clone();
  const [completion, json] = await Promise.all([request, copy.text()]);
  if (typeof completion !== "object") return completion;
  let [quoted, from, depth] = ["", 0, 0];
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    const end = index + token.length;
    if (depth === 0 && token.length > 1 && token.endsWith("{")) {
      quoted += json.slice(from, end - 1);
      [from, depth] = [end - 1, 1];
    } else if (depth > 0 && token.endsWith("{")) depth++;
    else if (depth > 0 && token === "}" && --depth === 0) {
      quoted += JSON.stringify(json.slice(from, end));
      from = end;
    }
  }
  return quoted ? JSON.parse(quoted + json.slice(from)) : completion;
}

export function firstChoice(completion: OpenAI.ChatCompletion): OpenAI.ChatCompletion.Choice {
  throwIfError(completion);
  const choice = completion?.choices?.[0];
  throwIfError(choice);
  if (!choice?.message) throw unexpected("choices", completion);
  return choice;
}

export function replyOf(
  model: string,
  { message, finish_reason }: OpenAI.ChatCompletion.Choice,
): WithReasoning<Reply, Reasoning> {
  const content = textOf(message) || message.refusal;
  const calls = (message.tool_calls ?? []).filter((call) => "function" in call);
  const cause = CUT_SHORT.get(finish_reason);
  if (cause) {
    // A call that was cut off may look whole, and its tool would run on its defaults.
    const unmade = calls.length > 0 ? " Its tool calls were not run." : "";
    if (content) return { content: `${content}\n\n[This reply is incomplete: ${cause}.${unmade}]` };
    throw new Error(`${model} stopped before it wrote anything (finish_reason: ${finish_reason}).${unmade}`);
  }
  return { content, tool_calls: calls.map(completeCall), reasoning: reasoningOf(message, calls) };
}

/** Mistral's reasoning models answer with a list of parts. */
export function textOf({ content }: { content: string | { type: string; text?: string }[] | null }): string {
  const parts = Array.isArray(content) ? content.map(({ type, text }) => (type === "text" ? text : "")) : [content];
  return withoutThinking(parts.join(""));
}

/** Some servers leave out a call's id, or its arguments. */
function completeCall({ id, function: { name, arguments: args } }: MessageToolCall): MessageToolCall {
  const text = typeof args === "string" ? args : JSON.stringify(args ?? {});
  return { id: id || `call_${randomUUID().slice(0, 8)}`, type: "function", function: { name, arguments: text } };
}

export function vectorsInOrder(response: OpenAI.CreateEmbeddingResponse): number[][] {
  throwIfError(response);
  if (!Array.isArray(response?.data)) throw unexpected("embeddings", response);
  // A server that leaves out zero values sends no index for the first.
  return response.data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
}

/** Servers agree on no status or code for this, but they do name the parameter. */
export function refusesFormat(error: unknown): error is Error {
  if (!(error instanceof OpenAI.APIError) || ACCOUNT_STATUSES.includes(error.status ?? Number(error.code)))
    return false;
  return NAMES_THE_FORMAT.test(`${error.param} ${error.message}`) || needsResponses(error);
}

/** As in "Function tools with reasoning_effort are not supported … use /v1/responses or set reasoning_effort to 'none'". */
export function needsResponses(error: unknown): boolean {
  return error instanceof OpenAI.APIError && /v1\/responses|tools with reasoning_effort/i.test(error.message);
}

export function lacksRoute(error: unknown): error is Error {
  return error instanceof OpenAI.APIError && [404, 405, 501].includes(error.status);
}

/** Only a server that transcribes nothing in this form leaves the recording to another provider. */
export function transcriptionFailure(error: unknown): unknown {
  if (!(error instanceof OpenAI.APIError)) return error;
  const { status, message } = error;
  if ([400, 404].includes(status) && /\bmodel\b/i.test(message))
    return new Error(`${message} (The setting TRANSCRIPTION_MODEL names the model.)`);
  const takesNoUpload = [400, 415].includes(status) && /multipart|content.type|json/i.test(message);
  if (!takesNoUpload && !lacksRoute(error)) return error;
  return new UnsupportedFormat(`the server at its OPENAI_BASE_URL does not transcribe: ${message}`);
}

/** Gemini puts its error in a list. OpenRouter's says "Provider returned error", and has the cause beside it. */
export function errorIn(body: unknown): object | undefined {
  const { error } = Object([body].flat()[0]) as { error?: { message?: string; metadata?: { raw?: unknown } } };
  const raw = error?.metadata?.raw;
  if (!raw) return error;
  return { ...error, message: `${error.message}: ${typeof raw === "string" ? raw : JSON.stringify(raw)}` };
}

/** A gateway such as OpenRouter has already sent status 200 by the time that the model fails. */
export function throwIfError(body: object | undefined): void {
  const error = errorIn(body);
  if (error) throw new OpenAI.APIError(undefined, error, undefined, undefined);
}

export function unexpected(missing: string, body: unknown): Error {
  const start = JSON.stringify(body ?? "").slice(0, 200);
  return new Error(
    `the server's answer has no ${missing}. Check OPENAI_BASE_URL and the model's name. It sent ${start}`,
  );
}
