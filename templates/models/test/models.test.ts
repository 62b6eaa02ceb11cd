import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { LLMock } from "@copilotkit/aimock";
import { type Message, tool, UnsupportedFormat } from "golem-agent-sdk";
import { checkProvider, startHost } from "golem-agent-sdk/testing";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { MODELS, settingsFor } from "./settings.js";

// aimock speaks all three vendors' APIs, and was written by other people.
const mock = new LLMock({ port: 0 });
const env = settingsFor(await mock.start());
const host = await startHost({ env });
const provider = host.provider("models");

const messages: Message[] = [{ role: "user", content: "Hello" }];
const schema = { type: "object", properties: { mood: { type: "string" } }, required: ["mood"] };
const format = { name: "mood", strict: true, schema };

vi.setConfig({ testTimeout: 60_000 });
beforeEach(() => void mock.reset());
afterAll(async () => {
  await host.close();
  await mock.stop();
});

test("arguments that a vendor sends as text keep the digits of their numbers", async () => {
  const args = '{"amount":12345678901234567.89}';
  mock.onMessage("Hello", { toolCalls: [{ name: "pay", arguments: args }] });
  const model = MODELS.find((name) => name.startsWith("openai/")) as string;
  const { tool_calls } = await provider.chat(model, messages, [{ name: "pay", description: "", parameters: {} }]);
  expect(tool_calls).toMatchObject([{ function: { arguments: args } }]);
});

test("arguments that Anthropic sends as an object keep their digits too", async ({ onTestFinished }) => {
  const args = ['{"amount":12345678901234567.89}', '{"input":{"id":9007199254740993},"note":"}"}'];
  const blocks = args.map((input, index) => `{"type":"tool_use","id":"toolu_${index}","name":"pay","input":${input}}`);
  const rest = '"stop_reason":"tool_use","usage":{"input_tokens":1,"output_tokens":1}';
  const server = createServer((_request, response) =>
    response.end(`{"type":"message","content":[{"type":"text","text":"Paying."},${blocks}],${rest}}`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const own = await startHost({ env: settingsFor(`http://127.0.0.1:${(server.address() as AddressInfo).port}`) });
  onTestFinished(() => own.close());
  const tools = [{ name: "pay", description: "", parameters: {} }];
  const { tool_calls = [] } = await own.provider("models").chat("anthropic/claude-sonnet-5-5", messages, tools);
  expect(tool_calls.map((call) => call.function.arguments)).toEqual(args);
});

describe.for(MODELS)("%s", (model) => {
  test("does what it advertises", async () => {
    mock.onMessage(/system message/, { content: '{"memories":[]}' }).onMessage(/./, { content: "Nine." });
    const embeddingModel = model.startsWith("google") ? "google/gemini-embedding-001" : "openai/text-embedding-3-small";
    expect(await checkProvider(host, { model, embeddingModel })).toEqual(["chat", "structured", "embed"]);
  });

  test("runs a turn with two tool calls in a round", async ({ onTestFinished }) => {
    const own = await startHost({ env, model: `models:${model}` });
    onTestFinished(() => own.close());
    const toolCalls = ["Lima", "Oslo"].map((city) => ({ name: "weather", arguments: { city } }));
    mock.on({ hasToolResult: true }, { content: "Both are fine." }).onMessage("Weather?", { toolCalls });
    const input = { type: "object", properties: { city: { type: "string" } } } as const;
    const tools = [tool({ name: "weather", description: "The weather.", input, run: ({ city }) => `${city}: fine` })];
    expect((await own.send("Weather?", { tools })).reply).toBe("Both are fine.");
    const results = JSON.stringify(mock.getLastRequest()?.body).match(/\w+: fine/g);
    expect(results).toEqual(["Lima: fine", "Oslo: fine"]);
  });

  test("passes on a call of a tool that was not offered, for the host to answer", async () => {
    mock.onMessage("Hello", { toolCalls: [{ name: "ghost", arguments: { a: 1 } }] });
    const { tool_calls } = await provider.chat(model, messages, [{ name: "clock", description: "", parameters: {} }]);
    expect(tool_calls).toMatchObject([{ function: { name: "ghost", arguments: '{"a":1}' } }]);
  });

  test("an error has the model, the status and the vendor's words, and the log has nothing of the request", async () => {
    mock.nextRequestError(404, { message: "no such model" });
    await expect(provider.chat(model, messages)).rejects.toThrow(`${model}: 404 no such model`);
    await vi.waitFor(() => expect(host.output()).toContain(`${model}: 404`), 10_000);
    expect(host.output()).not.toContain("requestBodyValues");
  });

  test("gives structured output, and makes the host fall back to chat when the model writes prose", async () => {
    mock.onMessage("Hello", { content: '{"mood":"calm"}' });
    expect(await provider.chatStructured(model, messages, format)).toEqual({ mood: "calm" });
    mock.clearFixtures().onMessage("Hello", { content: "I feel calm." });
    await expect(provider.chatStructured(model, messages, format)).rejects.toBeInstanceOf(UnsupportedFormat);
  });
});

// aimock does not say why a response of OpenAI's is incomplete.
test.for(MODELS.slice(0, 2))("%s, cut off before it has written anything, is an error", async (model) => {
  mock.onMessage("Hello", { content: "", finishReason: "length" });
  await expect(provider.chat(model, messages)).rejects.toThrow("stopped before it wrote anything");
  await expect(provider.chatStructured(model, messages, format)).rejects.toThrow(
    "stopped before its JSON was complete",
  );
});

test.for(MODELS.slice(0, 2))("%s, cut off in a tool call, passes on no call, and says so", async (model) => {
  const toolCalls = [{ name: "clock", arguments: {} }];
  mock.onMessage("Hello", { content: "I will", toolCalls, finishReason: "length" });
  const { content, tool_calls = [] } = await provider.chat(model, messages, [
    { name: "clock", description: "", parameters: {} },
  ]);
  expect(content).toBe(
    "I will\n\n[This reply is incomplete: the model ran out of tokens. Its tool calls were not run.]",
  );
  expect(tool_calls).toEqual([]);
});

test("Anthropic has no embeddings, and the error names who has", async () => {
  await expect(provider.embed("anthropic/claude-sonnet-5-5", ["a"])).rejects.toThrow("has no embedding models");
});

test.for(["gpt-5.4-mini", "nobody/large", "openai/", "constructor/x"])(
  "the name %s shows the right forms",
  async (model) => {
    await expect(provider.chat(model, messages)).rejects.toThrow("anthropic/<model>, google/<model>, openai/<model>");
  },
);

test("a missing key or a wrong address names its setting, and the other vendors work", async ({ onTestFinished }) => {
  const own = await startHost({
    env: { ...env, ANTHROPIC_API_KEY: " ", GOOGLE_GENERATIVE_AI_BASE_URL: "localhost:1" },
  });
  onTestFinished(() => own.close());
  mock.onMessage("Hello", { content: "Hi." });
  const answers = MODELS.map((model) =>
    own
      .provider("models")
      .chat(model, messages)
      .then(({ content }) => content, String),
  );
  expect(await Promise.all(answers)).toEqual([
    expect.stringContaining("needs the setting ANTHROPIC_API_KEY"),
    expect.stringContaining("GOOGLE_GENERATIVE_AI_BASE_URL must be a URL"),
    "Hi.",
  ]);
});

test("a proxy is used, and its refusal is shown", async ({ onTestFinished }) => {
  const proxy = createServer().on("connect", (_request, socket) =>
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"),
  );
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const https_proxy = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const own = await startHost({
    env: { ...env, https_proxy, no_proxy: "", ANTHROPIC_BASE_URL: "https://model.invalid/v1" },
  });
  onTestFinished(() => own.close());
  await expect(own.provider("models").chat("anthropic/claude-sonnet-5-5", messages)).rejects.toThrow(
    "Proxy response (403)",
  );
});

describe("transcription", () => {
  const audio = new File([new Uint8Array([79, 103, 103, 83, 0, 255])], "voice.ogg", { type: "audio/ogg" });

  test("uses OpenAI's model unless another is named", async () => {
    mock.onTranscription({ transcription: { text: "Buy milk." } });
    expect(await provider.transcribe("", audio)).toBe("Buy milk.");
    expect(mock.getLastRequest()?.body?.model).toBe("gpt-transcribe");
    await expect(provider.transcribe("anthropic/claude", audio)).rejects.toThrow("does not transcribe");
  });

  test("with only Anthropic's key is left to another provider", async ({ onTestFinished }) => {
    const own = await startHost({ env: { ...env, OPENAI_API_KEY: "", GOOGLE_GENERATIVE_AI_API_KEY: "" } });
    onTestFinished(() => own.close());
    await expect(own.provider("models").transcribe("", audio)).rejects.toBeInstanceOf(UnsupportedFormat);
  });
});
