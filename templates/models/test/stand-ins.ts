import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

// Each model calls `wait`, with reasoning, and then answers with the reasoning that it got back. Each refuses a request
// as its vendor's docs say.

type Json = ReturnType<typeof JSON.parse>;

class Refusal extends Error {}

function refuseIf(isWrong: unknown, message: string): void {
  if (isWrong) throw new Refusal(message);
}

/** platform.claude.com/docs/en/build-with-claude/preserved-thinking: a signature covers the system message and tools. */
function anthropic({ system, tools, messages }: Json, thought: () => string): Json {
  const sign = (thinking: string): string =>
    createHash("sha256")
      .update(JSON.stringify([system, tools, thinking]))
      .digest("hex");
  const blocks: Json[] = messages.flatMap(({ content }: Json) => content);
  const ids = blocks.filter(({ type }) => type === "tool_use").map(({ id }) => id);
  refuseIf(messages.at(-1).role !== "user", "This model does not support assistant message prefill.");
  refuseIf(
    blocks.some((block) => block.text?.trim() === ""),
    "text content blocks must be non-empty",
  );
  refuseIf(new Set(ids).size < ids.length || ids.some((id) => !/^[\w-]+$/.test(id)), "`tool_use` ids must be unique");
  refuseIf(
    blocks.some(({ type, thinking, signature }) => type === "thinking" && signature !== sign(thinking)),
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
  );
  const reply = (stop_reason: string, ...content: Json[]): Json => ({
    ...{ type: "message", content, stop_reason },
    usage: { input_tokens: 1, output_tokens: 1 },
  });
  if (blocks.at(-1).source) return reply("end_turn", { type: "text", text: "seen" });
  if (blocks.at(-1).type === "tool_result") {
    refuseIf(blocks.at(-1).tool_use_id !== ids.at(-1), "unexpected `tool_use_id`");
    return reply("end_turn", { type: "text", text: `got ${messages.at(-2).content[0].thinking}` });
  }
  const thinking = thought();
  const call = { type: "tool_use", id: `toolu_${thinking.replace(" ", "")}`, name: "wait", input: {} };
  return reply("tool_use", { type: "thinking", thinking, signature: sign(thinking) }, call);
}

/** ai.google.dev/gemini-api/docs/thought-signatures: the first call of each step of this turn needs its signature. */
function google({ contents }: Json, thought: () => string): Json {
  const turn = contents.slice(contents.findLastIndex(({ role, parts }: Json) => role === "user" && parts[0].text));
  const calls = turn.flatMap(({ parts }: Json) => parts.find(({ functionCall }: Json) => functionCall) ?? []);
  refuseIf(contents.at(-1).role !== "user", "Requests ending with a model turn are not supported.");
  refuseIf(
    calls.some((call: Json) => !call.thoughtSignature),
    "Function call is missing a thought_signature in functionCall parts.",
  );
  if (contents.at(-1).parts.at(-1).inlineData)
    return { candidates: [{ content: { role: "model", parts: [{ text: "seen" }] }, finishReason: "STOP" }] };
  const part = calls.at(-1)
    ? { text: `got ${calls.at(-1).thoughtSignature}` }
    : { functionCall: { id: "call_0", name: "wait", args: {} }, thoughtSignature: thought() };
  return { candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] };
}

/** developers.openai.com/api/docs/guides/reasoning: what is not stored has to come back encrypted. */
function openai({ input }: Json, thought: () => string): Json {
  for (const [index, item] of input.entries()) {
    const isStored = item.type === "item_reference" || (item.type === "reasoning" && !item.encrypted_content);
    refuseIf(isStored, "Items are not persisted when `store` is set to false.");
    const isOrphan = item.type === "function_call" && item.id && input[index - 1].type !== "reasoning";
    refuseIf(isOrphan, "Item of type 'function_call' was provided without its required 'reasoning' item.");
  }
  const reply = (...output: Json[]): Json => ({
    id: "resp_1",
    created_at: 0,
    output,
    usage: { input_tokens: 1, output_tokens: 1 },
  });
  if (input.at(-1).content?.length > 1)
    return reply({
      type: "message",
      role: "assistant",
      id: "msg_1",
      content: [{ type: "output_text", text: "seen", annotations: [] }],
    });
  if (input.at(-1).type === "function_call_output") {
    refuseIf(input.at(-1).call_id !== input.at(-2).call_id, "No tool call found for function call output.");
    const content = [{ type: "output_text", text: `got ${input.at(-3).encrypted_content}`, annotations: [] }];
    return reply({ type: "message", role: "assistant", id: "msg_1", content });
  }
  return reply(
    { type: "reasoning", id: `rs_${input.length}`, summary: [], encrypted_content: thought() },
    { type: "function_call", id: `fc_${input.length}`, call_id: "call_0", name: "wait", arguments: "{}" },
  );
}

/** Each model's context, and its vendor's words for a request that is longer. */
const CONTEXT_BYTES = 32_000;
const TOO_LONG = new Map([
  [anthropic, "prompt is too long: 12000 tokens > 8000 maximum"],
  [google, "The input token count (12000) exceeds the maximum number of tokens allowed (8000)."],
  [openai, "Your input exceeds the context window of this model. Please adjust your input and try again."],
]);

export async function startStandIns() {
  const state = { thoughts: 0, requests: [] as Json[] };
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request));
    state.requests.push(body);
    const vendor = request.url?.endsWith("/messages")
      ? anthropic
      : request.url?.endsWith("/responses")
        ? openai
        : google;
    response.setHeader("content-type", "application/json");
    try {
      refuseIf(JSON.stringify(body).length > CONTEXT_BYTES, TOO_LONG.get(vendor) ?? "");
      response.end(JSON.stringify(vendor(body, () => `thought ${++state.thoughts}`)));
    } catch (error) {
      const details = { type: "invalid_request_error", code: 400, status: "INVALID_ARGUMENT" };
      response.statusCode = error instanceof Refusal ? 400 : 418;
      response.end(JSON.stringify({ type: "error", error: { ...details, message: (error as Error).message } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, state, close: () => server.close().closeAllConnections() };
}
