import { describeThrown } from "../../core/util/thrown.js";

/** How servers refuse a request for its length. The group, where there is one, is the limit in tokens. */
const TOO_LONG = [
  // OpenAI's older models, and so OpenRouter, DeepSeek and vLLM. Mistral has the number first, and xAI says "prompt".
  /maximum (?:context|prompt) length(?: is (\d+))?/i,
  // OpenAI's Chat Completions and Responses APIs.
  /input tokens exceed the configured limit(?: of (\d+))?/i,
  /exceeds the context window|context_length_exceeded|reduce the length of the messages/i,
  // At OpenAI and Groq, one request that is larger than all the tokens that an account gets in a minute.
  /request too large for .{0,300}?\blimit (\d+)/is,
  // Anthropic, and its models on Bedrock.
  /prompt is too long(?:: \d+ tokens > (\d+))?/i,
  /exceed context limit|input is too long/i,
  // Gemini.
  /input token count.{0,30} exceeds the maximum(?: number of tokens allowed \(?(\d+))?/i,
  // llama.cpp, in tools/server/server-context.cpp, and LM Studio.
  /(?:exceeds the available|larger than the max) context size(?: \((\d+))?/i,
  /greater than the context length/i,
];
const CONTENT_TOO_LARGE = 413;

/** The refusals for length of requests that had files. They say nothing of how much text the model takes. */
export const refusedWithFiles = new WeakSet<object>();

/** Clients differ in where they put the status. */
export function statusOf(error: unknown): number {
  const { status, statusCode, code } = Object(error) as Record<string, unknown>;
  return Number(status ?? statusCode ?? code);
}

/** The model's limit in tokens, or `Infinity` if the refusal names none. `undefined` for an error of another kind. */
export function limitIn(error: unknown): number | undefined {
  const words = `${describeThrown(error)} ${Object(error).code}`;
  const found = TOO_LONG.map((pattern) => pattern.exec(words)).find(Boolean);
  if (found || statusOf(error) === CONTENT_TOO_LARGE) return Number(found?.[1]) || Infinity;
  return undefined;
}
