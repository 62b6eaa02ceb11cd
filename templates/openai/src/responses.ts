import type { Message, Reply, ToolDef } from "golem-agent-sdk";
import { type ModelFile, type WithFiles, type WithReasoning, withReasoning } from "golem-agent-sdk/models";
import type OpenAI from "openai";
import { replyOf, throwIfError, unexpected } from "./answers.js";
import { dataUrlOf } from "./files.js";

type Item = OpenAI.Responses.ResponseInputItem;

const FINISH_REASONS = { max_output_tokens: "length", content_filter: "content_filter" } as const;

/** One round on the Responses API, which is the only one where OpenAI's current models both reason and call tools. */
export function askResponses(
  client: OpenAI,
  { model, messages, tools }: { model: string; messages: Message[]; tools: ToolDef[] },
  signal: AbortSignal,
): Promise<Reply> {
  return withReasoning<Item[]>(`${client.baseURL}/responses ${model}`, messages, async (history) => {
    const body = {
      model,
      input: history.flatMap(itemsOf),
      // Left to itself, OpenAI makes a tool strict, and the model then fills in every optional argument.
      tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })),
      // Golem has the conversation, so OpenAI need not store it.
      store: false,
      include: ["reasoning.encrypted_content"],
    };
    const response = await client.post<OpenAI.Responses.Response>("/responses", { body, signal });
    throwIfError(response);
    const { output } = response;
    if (!Array.isArray(output)) throw unexpected("output", response);
    const reasoning = output.some(({ type }) => type === "reasoning") ? (output as Item[]) : undefined;
    return { ...replyOf(model, asChoice(response)), reasoning };
  });
}

function itemsOf(message: WithReasoning<WithFiles<Message>, Item[]>): Item[] {
  const { content, files, reasoning } = message;
  if (reasoning) return reasoning;
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.tool_call_id, output: content }];
  if (files) return [{ role: "user", content: [{ type: "input_text", text: content }, ...files.map(partOf)] }];
  const calls = (message.tool_calls ?? []).map(
    ({ id, function: call }): Item => ({ type: "function_call", call_id: id, ...call }),
  );
  return content ? [{ role: message.role, content }, ...calls] : calls;
}

function partOf(file: ModelFile): OpenAI.Responses.ResponseInputContent {
  return file.type.startsWith("image/")
    ? { type: "input_image", image_url: dataUrlOf(file), detail: "auto" }
    : { type: "input_file", filename: file.name, file_data: dataUrlOf(file) };
}

function asChoice({ output, status, incomplete_details }: OpenAI.Responses.Response): OpenAI.ChatCompletion.Choice {
  const texts = output
    .flatMap((item) => (item.type === "message" ? item.content : []))
    .map((part) => (part.type === "refusal" ? part.refusal : part.text));
  const tool_calls = output
    .filter((item) => item.type === "function_call")
    .map((call) => ({ id: call.call_id, type: "function" as const, function: call }));
  const cause = FINISH_REASONS[incomplete_details?.reason ?? "max_output_tokens"] ?? "length";
  return {
    ...{ index: 0, logprobs: null, finish_reason: status === "incomplete" ? cause : "stop" },
    message: { role: "assistant", content: texts.join("\n\n"), refusal: null, tool_calls },
  };
}
