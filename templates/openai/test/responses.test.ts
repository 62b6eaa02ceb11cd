import { tool } from "golem-agent-sdk";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, beforeEach, expect, test } from "vitest";
import { type Answer, completion, failure, startApi } from "./api-server.js";

type Json = ReturnType<typeof JSON.parse>;

// developers.openai.com/api/docs/models: from GPT-5.6 on, Chat Completions calls tools only with no reasoning, and
// gpt-6-astra always reasons. "gateway" stands for a server that has no Responses API.
function completions({ model, tools, reasoning_effort, messages }: Json): Answer {
  const param = { param: "reasoning_effort" };
  if (reasoning_effort === "none" && model === "gpt-6-astra")
    return failure(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.", param);
  if (tools && reasoning_effort !== "none") {
    const fix = "To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
    return failure(
      400,
      `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. ${fix}`,
      param,
    );
  }
  return completion({ content: `${messages.length} messages` });
}

function responses({ model, input, tools, store }: Json): Answer {
  if (model === "gateway") return failure(404, "Not found");
  if (store !== false || tools.some(({ name, strict }: Json) => !name || strict !== false))
    return failure(418, "malformed");
  const last = input.at(-1);
  if (last.role === "user" && typeof last.content === "string") {
    const call = { type: "function_call", id: "fc_1", call_id: "call_1", name: "draw", arguments: "{}" };
    return { body: { output: [{ type: "reasoning", id: "rs_1", summary: [], encrypted_content: "thought" }, call] } };
  }
  return { body: { output: [{ type: "message", content: [{ type: "output_text", text: "A square." }] }] } };
}

const api = await startApi((body) => (body.input ? responses(body) : completions(body)));
const env = { OPENAI_BASE_URL: api.url, OPENAI_API_KEY: "no-key" };
const run = () => new Blob([new Uint8Array([0, 1, 2])], { type: "image/png" });
const draw = tool({ name: "draw", description: "Draw.", input: { type: "object" }, run });
const host = await startHost({ env, model: "openai:gpt-6-astra", tools: [draw] });
const paths = () => api.requests.map(({ path }) => path?.split("/").at(-1));
const ask = (model: string) =>
  host
    .provider("openai")
    .chat(model, [{ role: "user", content: "Hello" }], [{ name: "draw", description: "", parameters: {} }]);

beforeEach(() => void api.requests.splice(0));
afterAll(async () => {
  await host.close();
  api.close();
});

test("a model that refuses tools on Chat Completions runs its turn on the Responses API, with its reasoning", async () => {
  expect((await host.send("Draw something.")).reply).toBe("A square.");
  expect(paths()).toEqual(["completions", "responses", "responses"]);
  expect(api.requests[2]?.body.input).toMatchObject([
    { role: "system" },
    { role: "user", content: "Draw something." },
    { type: "reasoning", encrypted_content: "thought" },
    { type: "function_call", call_id: "call_1" },
    { type: "function_call_output", call_id: "call_1" },
    {
      role: "user",
      content: [{ type: "input_text" }, { type: "input_image", image_url: "data:image/png;base64,AAEC" }],
    },
  ]);
});

test("behind a gateway with no Responses API, it is asked not to reason", async () => {
  expect([(await ask("gateway")).content, (await ask("gateway")).content]).toEqual(["1 messages", "1 messages"]);
  expect(paths()).toEqual(["completions", "responses", "completions", "completions"]);
});

test("a response that was cut off runs no tool, and one that failed is an error", async () => {
  await ask("gpt-6-luna");
  const call = { type: "function_call", call_id: "call_1", name: "draw", arguments: "" };
  api.answers.push(
    { body: { status: "incomplete", incomplete_details: { reason: "max_output_tokens" }, output: [call] } },
    { body: { status: "failed", error: { message: "The model crashed." }, output: [] } },
  );
  await expect(ask("gpt-6-luna")).rejects.toThrow("Its tool calls were not run.");
  await expect(ask("gpt-6-luna")).rejects.toThrow("The model crashed.");
});
