import type { Message, Reply, ToolDef } from "golem-agent-sdk";
import { withReasoning } from "golem-agent-sdk/models";
import type OpenAI from "openai";
import { completionOf, firstChoice, lacksRoute, needsResponses, replyOf } from "./answers.js";
import { withParts } from "./files.js";
import { type Reasoning, withPlaceholders } from "./reasoning.js";
import { askResponses } from "./responses.js";

interface Request {
  model: string;
  messages: Message[];
  tools: ToolDef[];
}

/** The models that have refused Chat Completions, and what has worked for each. */
const detours = new Map<string, "responses" | "no reasoning">();

/** One round, on the API that the model takes. */
export async function askModel(client: OpenAI, request: Request, signal: AbortSignal): Promise<Reply> {
  const { model } = request;
  if (detours.get(model) === "no reasoning") return askCompletions(client, request, signal, "none");
  if (!detours.has(model)) {
    try {
      return await askCompletions(client, request, signal);
    } catch (error) {
      if (!needsResponses(error)) throw error;
      detours.set(model, "responses");
    }
  }
  try {
    return await askResponses(client, request, signal);
  } catch (error) {
    if (!lacksRoute(error)) throw error;
    // A gateway may pass on only Chat Completions, where most of these models call tools if they do not reason.
    const reply = await askCompletions(client, request, signal, "none");
    detours.set(model, "no reasoning");
    return reply;
  }
}

function askCompletions(
  client: OpenAI,
  { model, messages, tools: offered }: Request,
  signal: AbortSignal,
  reasoning_effort?: "none",
): Promise<Reply> {
  // Some servers refuse an empty list of tools.
  const tools = offered.length > 0 ? offered.map((tool) => ({ type: "function" as const, function: tool })) : undefined;
  return withReasoning<Reasoning>(`${client.baseURL} ${model}`, messages, (history) =>
    withPlaceholders(model, history, async (sent) => {
      const body = { model, messages: sent.map(withParts), tools, reasoning_effort };
      return replyOf(model, firstChoice(await completionOf(client.chat.completions.create(body, { signal }))));
    }),
  );
}
