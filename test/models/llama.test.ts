import { join } from "node:path";
import { tool, UnsupportedFormat } from "golem-agent-sdk";
import { checkProvider, startHost } from "golem-agent-sdk/testing";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { AWKWARD } from "../support/awkward-schemas.js";
import { chatExtension, chatService } from "../support/chat-service.js";
import { extension } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";
import { scaffolded } from "../templates/scaffolded.js";
import { emittedTools } from "./emitted-schemas.js";
import { startLlama } from "./llama-server.js";

// The model is too small to judge answers by. These show that a real server takes what the `openai` template sends.

vi.setConfig({ testTimeout: 300_000, hookTimeout: 600_000 });

const hello = [{ role: "user", content: "Hello." }];
const awkward = Object.entries(AWKWARD).map(([name, parameters]) => ({ name, description: "", parameters }));

describe.for([
  ["the model's own chat template", []],
  ["a chat template with tools", ["--chat-template-file", join(import.meta.dirname, "tool-calls.jinja")]],
])("llama.cpp with %s", ([, args]) => {
  let llama = null;
  let host = null;
  beforeAll(async () => {
    const extensions = [await scaffolded("openai")];
    llama = await startLlama(...args);
    const env = { OPENAI_BASE_URL: llama.url, OPENAI_API_KEY: "no-key" };
    host = await startHost({ extensions, model: "openai:smol", env });
  });
  afterAll(() => Promise.all([host?.close(), llama?.close()]));

  test("takes the host's request shapes", async () => {
    expect(await checkProvider(host, { model: "smol" }).catch(({ message }) => message.split("\n").slice(1))).toEqual([
      // One server runs one model, and this one writes text.
      expect.stringMatching(/^- embed: .*does not support embeddings/),
    ]);
    expect(llama.grammarErrors()).toEqual([]);
  });

  test("answers the memory request with JSON, though it refuses the request as the host words it", async () => {
    const messages = [{ role: "system", content: "List facts." }, ...hello, { role: "assistant", content: "Hi." }];
    const schema = {
      type: "object",
      properties: { memories: { type: "array", items: { type: "string" } } },
      required: ["memories"],
    };
    const format = { name: "memories", strict: true, schema };
    expect(await host.provider("openai").chatStructured("smol", messages, format)).toEqual({
      memories: expect.any(Array),
    });
    const response_format = { type: "json_schema", json_schema: format };
    expect(await llama.ask({ messages, response_format })).toMatchObject({ status: 400 });
  });

  if (args.length === 0) {
    test("runs the model that was converted", async () => {
      const messages = [{ role: "user", content: "What is the capital of France?" }];
      const { choices } = await llama.ask({ messages });
      expect(choices[0].message.content).toContain("Paris");
    });
    return;
  }

  test("takes every kind of schema that this package emits, and awkward ones from elsewhere", async () => {
    for (const tools of [await emittedTools(), awkward]) {
      expect((await host.provider("openai").chat("smol", hello, tools)).content).not.toBe("");
    }
    expect(llama.grammarErrors()).toEqual([]);
    expect(host.output()).not.toContain("left out");
  });

  test("takes a history in which the model wrote broken arguments", async () => {
    const call = { id: "c", type: "function", function: { name: "empty", arguments: '{"a":' } };
    const messages = [
      ...hello,
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", content: "error", tool_call_id: "c" },
    ];
    expect((await host.provider("openai").chat("smol", messages, awkward.slice(-1))).content).not.toBe("");
    expect((await llama.ask({ messages, max_tokens: 1 })).status).not.toBe(200);
  });

  test("fails on such schemas when they are not lowered", async () => {
    const offering = (name) =>
      llama.ask({
        messages: hello,
        max_tokens: 1,
        tools: [{ type: "function", function: { name, parameters: AWKWARD[name] } }],
      });
    for (const name of ["unanchored", "booleans", "recursiveRoot"]) expect((await offering(name)).status).toBe(400);
    for (const name of ["shorthand", "longText"]) await offering(name);
    expect(llama.grammarErrors()).toHaveLength(2);
  });
});

describe("llama.cpp with a context of 1,024 tokens", () => {
  let llama = null;
  let host = null;
  beforeAll(async () => {
    const extensions = [await scaffolded("openai")];
    llama = await startLlama("--ctx-size", "1024");
    host = await startHost({
      extensions,
      model: "openai:smol",
      env: { OPENAI_BASE_URL: llama.url, OPENAI_API_KEY: "no-key" },
    });
  });
  afterAll(() => Promise.all([host?.close(), llama?.close()]));
  const refusals = () => llama.answers.filter(({ error }) => error?.type === "exceed_context_size_error").length;

  test("answers every message of a chat that is several times as long, refuses one, and mostly uses its cache", async () => {
    for (let day = 1; day <= 60; day++)
      await host.send(`Day ${day}. ${"The weather was fine, and I went for a long walk by the river. ".repeat(2)}`);
    expect((await llama.ask({ messages: host.modelRequests.at(-1).messages })).status).toBe(400);
    const last = llama.answers.slice(-30).map(({ timings }) => timings.cache_n > timings.prompt_n);
    expect([refusals(), last.filter(Boolean).length >= 20]).toEqual([1, true]);
  });

  test("goes on after a result or a message that is longer than the context by itself", async () => {
    const call = { id: "c", type: "function", function: { name: "read", arguments: "{}" } };
    const digits = { role: "tool", content: "1234567890".repeat(3000), tool_call_id: "c" };
    await host
      .provider("openai")
      .chat("other", [...hello, { role: "assistant", content: "", tool_calls: [call] }, digits]);
    await expect(host.send("word ".repeat(5000))).rejects.toThrow(
      "too long for the model, even without the conversation",
    );
    expect(await host.send("Hello.")).toHaveProperty("reply");
  });

  test("keeps a chat going through a provider that sends every conversation whole", async () => {
    const source = `import { Provider } from "golem-agent-sdk";
export class Whole extends Provider {
  async chat(_model, messages) {
    const response = await fetch("${llama.url}/chat/completions", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ messages }),
    });
    if (!response.ok) throw new Error(await response.text());
    return { content: (await response.json()).choices[0].message.content };
  }
}`;
    const golem = { tools: undefined, provider: { id: "whole", entrypoint: "./index.ts:Whole" } };
    const service = await chatService();
    const chat = await hostFor(extension(source, { golem }), chatExtension(service), { model: "whole:smol" });
    for (let day = 1; day <= 40; day++) {
      service.write(`Day ${day}. ${"The weather was fine, and I went for a long walk by the river. ".repeat(2)}`);
      await eventually(() => expect(service.sent).toHaveLength(day));
    }
    const freshStarts = service.texts().filter((text) => text.includes("with its last few exchanges")).length;
    expect([freshStarts > 0, service.texts().filter((text) => text.includes("That failed"))]).toEqual([true, []]);
    expect(chat.turns).toHaveLength(40 + freshStarts);
  });

  test("answers about a picture and a PDF that it cannot see, and leaves a voice note to another provider", async () => {
    const run = () => ["image/png", "application/pdf"].map((type) => new Blob([`\0${type}`], { type }));
    const remove = host.addTools([tool({ name: "draw", input: { type: "object" }, run })]);
    const content = await host.callAsModel("draw").finally(remove);
    const call = { id: "c", type: "function", function: { name: "draw", arguments: "{}" } };
    const messages = [
      ...hello,
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", content, tool_call_id: "c" },
    ];
    await host.provider("openai").chat("blind", messages);
    expect(JSON.stringify(llama.answers)).toMatch(/image input is not supported.*unsupported content/);
    expect(host.output()).toContain("the model answered without a file that it refused");
    await expect(host.provider("openai").transcribe("", new File(["OggS"], "voice.ogg"))).rejects.toBeInstanceOf(
      UnsupportedFormat,
    );
  });
});
