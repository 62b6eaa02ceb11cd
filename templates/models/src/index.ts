import { APICallError, embedMany, type FinishReason, generateText, jsonSchema, Output, type ToolSet } from "ai";
import {
  type JsonSchemaFormat,
  type Message,
  type MessageToolCall,
  Provider,
  type ProviderContext,
  type Reply,
  type ToolDef,
} from "golem-agent-sdk";
import { lowerRequest, lowerSchema, withReasoning } from "golem-agent-sdk/models";
import { explained, explainedForSchema } from "./errors.js";
import { type Parts, promptOf, reasoningIn } from "./messages.js";
import { vendorOf } from "./vendors.js";

/** Anthropic caches a prompt up to each such mark. Google and OpenAI cache by themselves. */
const CACHE_MARK = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** A vendor reads only its own. Golem has the conversation, so OpenAI need not store it. */
const OPTIONS = { openai: { store: false } };

/** Why a reply did not come to its end, by its finish reason. */
const CUT_SHORT: Partial<Record<FinishReason, string>> = {
  length: "the model ran out of tokens",
  "content-filter": "the vendor's content filter stopped it",
  error: "the vendor's server failed",
};

/** Models that are named `anthropic/…`, `google/…` or `openai/…`. */
export class Models extends Provider {
  async chat(model: string, given: Message[], offered: ToolDef[], { signal }: ProviderContext): Promise<Reply> {
    const { client, id, target } = await vendorOf(model);
    const request = lowerRequest({ messages: given, tools: offered }, target);
    // Left to itself, OpenAI makes a tool strict, and the model then fills in every optional argument.
    const tools = toolsOf(request.tools, target === "openai" ? { strict: false } : {});
    return withReasoning<Parts>(model, request.messages, async (history) => {
      const { system, messages } = promptOf(history);
      const { text, toolCalls, finishReason, response } = await generateText({
        model: client.languageModel(id),
        system: withCacheMark(system),
        messages: withCacheMark(messages),
        tools,
        providerOptions: OPTIONS,
        abortSignal: signal,
      }).catch((error: unknown) => Promise.reject(explained(model, error)));
      const cause = CUT_SHORT[finishReason];
      // A call that was cut off may look whole, and its tool would run on its defaults.
      const unmade = toolCalls.length > 0 ? " Its tool calls were not run." : "";
      if (cause && text) return { content: `${text}\n\n[This reply is incomplete: ${cause}.${unmade}]` };
      if (cause || (!text && toolCalls.length === 0 && finishReason !== "stop")) {
        throw new Error(`${model} stopped before it wrote anything (${finishReason}).${unmade}`);
      }
      return { content: text, tool_calls: toolCalls.map(callOf), reasoning: reasoningIn(response.messages) };
    });
  }

  async chatStructured(
    model: string,
    given: Message[],
    { name, strict, schema }: JsonSchemaFormat,
    { signal }: ProviderContext,
  ): Promise<unknown> {
    const { client, id, target } = await vendorOf(model);
    const lowered = lowerSchema(schema, target === "openai" && strict ? "openai-strict" : target);
    try {
      const result = await generateText({
        model: client.languageModel(id),
        ...promptOf(lowerRequest({ messages: given }, target).messages),
        output: Output.object({ name, schema: jsonSchema(lowered) }),
        providerOptions: { ...OPTIONS, openai: { ...OPTIONS.openai, strictJsonSchema: strict } },
        abortSignal: signal,
      });
      if (result.finishReason === "stop") return result.output;
      throw new Error(`${model} stopped before its JSON was complete (${result.finishReason}).`);
    } catch (error) {
      throw explainedForSchema(model, error);
    }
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

/** Arguments that are not JSON stay as they are, and the host tells the model so. */
function callOf({
  toolCallId,
  toolName,
  input,
}: {
  toolCallId: string;
  toolName: string;
  input: unknown;
}): MessageToolCall {
  const args = typeof input === "string" ? input : JSON.stringify(input ?? {});
  return { id: toolCallId, type: "function", function: { name: toolName, arguments: args } };
}
