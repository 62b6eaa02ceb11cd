import { randomUUID } from "node:crypto";
import {
  type JsonSchemaFormat,
  type Message,
  type MessageToolCall,
  Provider,
  type ProviderContext,
  type Reply,
  type ToolDef,
  UnsupportedFormat,
} from "golem-agent-sdk";
import OpenAI from "openai";
import { firstChoice, refusesFormat, vectorsInOrder } from "./answers.js";

/** Any server that speaks OpenAI's Chat Completions and Embeddings APIs. */
export class OpenAICompatible extends Provider {
  readonly #client = new OpenAI({ baseURL: baseUrl() });

  async chat(model: string, messages: Message[], tools: ToolDef[], { signal }: ProviderContext): Promise<Reply> {
    // Some servers refuse an empty list of tools.
    const offered = tools.length > 0 ? tools.map((tool) => ({ type: "function" as const, function: tool })) : undefined;
    const completion = await this.#client.chat.completions.create({ model, messages, tools: offered }, { signal });
    const { message, finish_reason } = firstChoice(completion);
    const content = message.content || message.refusal;
    const calls = (message.tool_calls ?? []).filter((call) => "function" in call).map(completeCall);
    if (!content && calls.length === 0 && ["length", "content_filter"].includes(finish_reason)) {
      throw new Error(`${model} stopped before it wrote anything (finish_reason: ${finish_reason}).`);
    }
    return { content, tool_calls: calls };
  }

  async chatStructured(
    model: string,
    messages: Message[],
    schema: JsonSchemaFormat,
    { signal }: ProviderContext,
  ): Promise<unknown> {
    const { message, finish_reason } = await this.#client.chat.completions
      .create({ model, messages, response_format: { type: "json_schema", json_schema: schema } }, { signal })
      .then(firstChoice)
      .catch((error: unknown) => {
        throw refusesFormat(error) ? new UnsupportedFormat(error.message, { cause: error }) : error;
      });
    if (message.refusal) throw new Error(`${model} refused: ${message.refusal}`);
    if (finish_reason === "length") throw new Error(`${model} ran out of tokens before its JSON was complete.`);
    try {
      return JSON.parse(message.content ?? "");
    } catch {
      // Some servers accept response_format and then ignore it.
      throw new UnsupportedFormat(`${model} did not answer with JSON.`);
    }
  }

  async embed(model: string, texts: string[], { signal }: ProviderContext): Promise<number[][]> {
    if (texts.length === 0) return [];
    // Left to itself the client asks for base64, and garbles the numbers of a server that ignores that.
    const request = { model, input: texts, encoding_format: "float" } as const;
    return vectorsInOrder(await this.#client.embeddings.create(request, { signal }));
  }
}

function baseUrl(): string {
  const url = process.env.OPENAI_BASE_URL?.trim() ?? "";
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return url;
  throw new Error(`OPENAI_BASE_URL must be a URL such as http://127.0.0.1:11434/v1, but it is ${JSON.stringify(url)}.`);
}

/** Some servers leave out a call's id, or send its arguments as an object. */
function completeCall({ id, function: { name, arguments: args } }: MessageToolCall): MessageToolCall {
  const text = typeof args === "string" ? args : JSON.stringify(args ?? {});
  return { id: id || `call_${randomUUID().slice(0, 8)}`, type: "function", function: { name, arguments: text } };
}
