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
  // Ollama, Moonshot, and then the words that others such as Together, MiniMax and Z.ai have in common.
  /prompt too long|exceeded model token limit/i,
  /(?:exceed|longer than|too long for).{0,30}\bcontext[ _](?:length|window|size)/i,
  /context[ _](?:length|window)[ _]exceed/i,
  // Status 413, where only its words are passed on.
  /request[ _](?:entity )?too[ _]large(?! for)|(?:payload|content) too large/i,
];

/** What `withinContext` says when it has left out all that it can, so that a fresh conversation would not help. */
export const CANNOT_FIT = "this turn is too long for the model, even without the conversation before it";

/** The model's limit in tokens, or `Infinity` if the refusal names none. `undefined` for an error of another kind. */
export function limitInRefusal(words: string): number | undefined {
  const found = TOO_LONG.map((pattern) => pattern.exec(words)).find(Boolean);
  return found ? Number(found[1]) || Infinity : undefined;
}
