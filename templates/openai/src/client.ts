import { type ModelTarget, patientFetch } from "golem-agent-sdk/models";
import OpenAI from "openai";
import { errorIn } from "./answers.js";

/** The longest that a timer waits. The client asks again when its time is up, and a slow model would start over. */
const NO_TIMEOUT = 2 ** 31 - 1;

export class ApiClient extends OpenAI {
  constructor() {
    super({ baseURL: baseUrl(), fetch: patientFetch, timeout: NO_TIMEOUT });
  }

  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): InstanceType<typeof OpenAI.APIError> {
    return super.makeStatusError(status, { error: errorIn(body) ?? body }, text, headers);
  }
}

/** Whose rules a schema has to meet. A gateway such as OpenRouter passes it on to the model's maker. */
export function targetFor(baseURL: string, model: string): ModelTarget {
  if (/(^|\/)gemini-/.test(model) || new URL(baseURL).hostname.endsWith(".googleapis.com")) return "gemini";
  if (/(^|\/)claude-/.test(model)) return "anthropic";
  // A schema that llama.cpp takes, OpenAI takes too, so that is the safe guess for a server that is not known.
  return /(^|\.)(openai\.com|openai\.azure\.com|deepseek\.com|openrouter\.ai)$/.test(new URL(baseURL).hostname)
    ? "openai"
    : "llama.cpp";
}

function baseUrl(): string {
  const url = process.env.OPENAI_BASE_URL?.trim() ?? "";
  if (/^https?:\/\//.test(url) && URL.parse(url)) return url;
  throw new Error(`OPENAI_BASE_URL must be a URL such as http://127.0.0.1:11434/v1, but it is ${JSON.stringify(url)}.`);
}
