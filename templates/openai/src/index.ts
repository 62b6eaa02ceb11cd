import {
  type JsonSchemaFormat,
  type Message,
  Provider,
  type ProviderContext,
  type Reply,
  type ToolDef,
  UnsupportedFormat,
} from "golem-agent-sdk";
import { lowerRequest, lowerSchema, withFiles, withinContext } from "golem-agent-sdk/models";
import { firstChoice, refusesFormat, textOf, throwIfError, transcriptionFailure, vectorsInOrder } from "./answers.js";
import { askModel } from "./chat.js";
import { ApiClient, targetFor } from "./client.js";
import { withParts } from "./files.js";

/** OpenAI, or any server that speaks its API. */
export class OpenAICompatible extends Provider {
  readonly #client = new ApiClient();

  chat(model: string, given: Message[], offered: ToolDef[], { signal }: ProviderContext): Promise<Reply> {
    return this.#send(model, given, offered, (messages, tools) =>
      askModel(this.#client, { model, messages, tools }, signal),
    );
  }

  async chatStructured(
    model: string,
    given: Message[],
    format: JsonSchemaFormat,
    { signal }: ProviderContext,
  ): Promise<unknown> {
    const target = targetFor(this.#client.baseURL, model);
    const schema = lowerSchema(format.schema, target === "openai" && format.strict ? "openai-strict" : target);
    const response_format = { type: "json_schema", json_schema: { ...format, schema } } as const;
    const { message, finish_reason } = await this.#send(model, given, [], (messages) =>
      this.#client.chat.completions
        .create({ model, messages: messages.map(withParts), response_format }, { signal })
        .then(firstChoice)
        .catch((error: unknown) => {
          throw refusesFormat(error) ? new UnsupportedFormat(error.message, { cause: error }) : error;
        }),
    );
    if (message.refusal) throw new Error(`${model} refused: ${message.refusal}`);
    if (finish_reason === "length") throw new Error(`${model} ran out of tokens before its JSON was complete.`);
    try {
      return JSON.parse(textOf(message));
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

  async transcribe(model: string, file: File, { signal }: ProviderContext): Promise<string> {
    const answer = await this.#client.audio.transcriptions
      .create({ model, file }, { signal })
      .catch((error: unknown) => Promise.reject(transcriptionFailure(error)));
    throwIfError(answer);
    return answer.text;
  }

  /** Gives `ask` a request that fits the model, that its server accepts, and that has its files. */
  #send<Answer>(
    model: string,
    messages: Message[],
    tools: ToolDef[],
    ask: (messages: Message[], tools: ToolDef[]) => Promise<Answer>,
  ): Promise<Answer> {
    return withinContext(model, { messages, tools }, (fitted) => {
      const request = lowerRequest({ messages: fitted, tools }, targetFor(this.#client.baseURL, model));
      return withFiles(model, request.messages, (seen) => ask(seen, request.tools));
    });
  }
}
