import {
  APICallError,
  embedMany,
  type FinishReason,
  generateText,
  jsonSchema,
  NoTranscriptGeneratedError,
  Output,
  type ToolSet,
  experimental_transcribe as transcribe,
} from "ai";
import {
  type JsonSchemaFormat,
  type Message,
  Provider,
  type ProviderContext,
  type Reply,
  type ToolDef,
  UnsupportedFormat,
} from "golem-agent-sdk";
import {
  lowerRequest,
  lowerSchema,
  type ModelTarget,
  withFiles,
  withinContext,
  withoutThinking,
  withReasoning,
} from "golem-agent-sdk/models";
import { CallNotes } from "./calls.js";
import { explained, explainedForSchema } from "./errors.js";
import { type Parts, promptOf, reasoningIn } from "./messages.js";
import { hasKey, vendorOf } from "./vendors.js";

/** Anthropic caches a prompt up to each such mark. Google and OpenAI cache by themselves. */
const CACHE_MARK = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** A vendor reads only its own. Golem has the conversation, so OpenAI need not store it. */
const OPTIONS = { openai: { store: false } };

/** Unless TRANSCRIPTION_MODEL names one, the first that has its key is used. */
const TRANSCRIBERS = ["openai/gpt-transcribe", "google/gemini-3.5-transcribe"];

/** Why a reply did not come to its end, by its finish reason. */
const CUT_SHORT: Partial<Record<FinishReason, string>> = {
  length: "the model ran out of tokens",
  "content-filter": "the vendor's content filter stopped it",
  error: "the vendor's server failed",
};

/** Models that are named `anthropic/…`, `google/…` or `openai/…`. */
export class Models extends Provider {
  async chat(model: string, given: Message[], offered: ToolDef[], { signal }: ProviderContext): Promise<Reply> {
    const notes = new CallNotes();
    const { client, id, target } = await vendorOf(model, notes.fetch);
    return send(model, target, { messages: given, tools: offered }, (seen, tools) =>
      withReasoning<Parts>(model, seen, async (history) => {
        const { system, messages } = promptOf(history);
        const result = await generateText({
          model: notes.watch(client.languageModel(id)),
          system: withCacheMark(system),
          messages: withCacheMark(messages),
          // Left to itself, OpenAI makes a tool strict, and the model then fills in every optional argument.
          tools: toolsOf(tools, target === "openai" ? { strict: false } : {}),
          providerOptions: OPTIONS,
          abortSignal: signal,
        }).catch((error: unknown) => Promise.reject(explained(model, error)));
        const { finishReason, response } = result;
        const { toolCalls } = notes;
        const text = withoutThinking(result.text);
        const cause = CUT_SHORT[finishReason];
        // A call that was cut off may look whole, and its tool would run on its defaults.
        const unmade = toolCalls.length > 0 ? " Its tool calls were not run." : "";
        if (cause && text) return { content: `${text}\n\n[This reply is incomplete: ${cause}.${unmade}]` };
        if (cause || (!text && toolCalls.length === 0 && finishReason !== "stop")) {
          throw new Error(`${model} stopped before it wrote anything (${finishReason}).${unmade}`);
        }
        return { content: text, tool_calls: toolCalls, reasoning: reasoningIn(response.messages) };
      }),
    );
  }

  async chatStructured(
    model: string,
    given: Message[],
    { name, strict, schema }: JsonSchemaFormat,
    { signal }: ProviderContext,
  ): Promise<unknown> {
    const { client, id, target } = await vendorOf(model);
    const lowered = lowerSchema(schema, target === "openai" && strict ? "openai-strict" : target);
    const result = await send(model, target, { messages: given }, (messages) =>
      generateText({
        model: client.languageModel(id),
        ...promptOf(messages),
        output: Output.object({ name, schema: jsonSchema(lowered) }),
        providerOptions: { ...OPTIONS, openai: { ...OPTIONS.openai, strictJsonSchema: strict } },
        abortSignal: signal,
      }).catch((error: unknown) => Promise.reject(explainedForSchema(model, error))),
    );
    if (result.finishReason === "stop") return result.output;
    throw new Error(`${model} stopped before its JSON was complete (${result.finishReason}).`);
  }

  async embed(model: string, texts: string[], { signal }: ProviderContext): Promise<number[][]> {
    const { client, id } = await vendorOf(model);
    if (texts.length === 0) return [];
    const vectorsOf = async (values: string[]): Promise<number[][]> => {
      try {
        return (await embedMany({ model: client.embeddingModel(id), values, abortSignal: signal })).embeddings;
      } catch (error) {
        // Google has another route for several texts, which a gateway may lack.
        if (values.length === 1 || !APICallError.isInstance(error) || error.statusCode !== 404)
          throw explained(model, error);
        const vectors: number[][] = [];
        for (const value of values) vectors.push(...(await vectorsOf([value])));
        return vectors;
      }
    };
    return vectorsOf(texts);
  }

  async transcribe(given: string, file: File, { signal }: ProviderContext): Promise<string> {
    const model = given || TRANSCRIBERS.find(hasKey);
    if (!model) throw new UnsupportedFormat("to transcribe, it needs OPENAI_API_KEY or GOOGLE_GENERATIVE_AI_API_KEY.");
    const { client, id } = await vendorOf(model);
    if (!client.transcriptionModel)
      throw new UnsupportedFormat(`the vendor of ${model} does not transcribe. Change TRANSCRIPTION_MODEL.`);
    try {
      const audio = await file.arrayBuffer();
      return (await transcribe({ model: client.transcriptionModel(id), audio, abortSignal: signal })).text;
    } catch (error) {
      if (NoTranscriptGeneratedError.isInstance(error)) return "";
      throw explained(model, error);
    }
  }
}

/** Gives `ask` a request that fits the model, that its vendor accepts, and that has its files. */
function send<Answer>(
  model: string,
  target: ModelTarget,
  request: { messages: Message[]; tools?: ToolDef[] },
  ask: (messages: Message[], tools: ToolDef[]) => Promise<Answer>,
): Promise<Answer> {
  return withinContext(model, request, (fitted) => {
    const { messages, tools } = lowerRequest({ ...request, messages: fitted }, target);
    return withFiles(model, messages, (seen) => ask(seen, tools));
  });
}

/** They have no `execute`, since the host runs them. */
function toolsOf(tools: ToolDef[], options: { strict?: boolean }): ToolSet {
  const marked = withCacheMark(tools.map((tool) => ({ ...tool, ...options })));
  return Object.fromEntries(
    marked.map(({ name, parameters, ...tool }) => [name, { ...tool, inputSchema: jsonSchema(parameters) }]),
  );
}

/** The tools, the system message and the conversation each get a mark, so that a change in one spares those before. */
function withCacheMark<Item extends object>(items: Item[]): Item[] {
  return items.map((item, index) => (index === items.length - 1 ? { ...item, providerOptions: CACHE_MARK } : item));
}
