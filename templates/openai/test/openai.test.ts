import { GolemError, type Message, tool, UnsupportedFormat } from "golem-agent-sdk";
import { checkProvider, startHost } from "golem-agent-sdk/testing";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { completion, failure, startApi } from "./api-server.js";

const KEY = "sk-only-for-tests";
const api = await startApi();
const host = await startHost({ env: { OPENAI_BASE_URL: api.url, OPENAI_API_KEY: KEY } });
const provider = host.provider("openai");

const messages: Message[] = [{ role: "user", content: "Hello" }];
const format = { name: "mood", strict: true, schema: { type: "object", properties: {} } };
const clock = { name: "clock", description: "The time.", parameters: { type: "object", properties: {} } };
const call = { id: "call00001", type: "function", function: { name: "clock", arguments: "{}" } } as const;

const routes = {
  chat: (signal?: AbortSignal) => provider.chat("m", messages, [], { signal }),
  structured: (signal?: AbortSignal) => provider.chatStructured("m", messages, format, { signal }),
  embed: (signal?: AbortSignal) => provider.embed("m", ["a"], { signal }),
};

function embeddings(...rows: [index: number | undefined, embedding: number[]][]) {
  return { body: { data: rows.map(([index, embedding]) => ({ index, embedding })) } };
}

beforeEach(() => {
  api.answers.length = 0;
  api.requests.length = 0;
});

afterAll(async () => {
  await host.close();
  api.close();
});

test("does what it advertises", async () => {
  api.answers.push(completion({ content: "Hello." }), completion({ content: "Nine." }));
  api.answers.push(completion({ content: '{"memories":[]}' }));
  api.answers.push(embeddings([0, [1, 0]], [1, [0, 1]], [2, [1, 1]]));
  api.answers.push(embeddings([0, [1, 0]]), embeddings([0, [0, 1]]), embeddings([0, [1, 1]]));
  expect(await checkProvider(host)).toEqual(["chat", "structured", "embed"]);
});

test("does not start with a base URL that is none", { timeout: 30_000 }, async () => {
  const env = { OPENAI_BASE_URL: "localhost:11434", OPENAI_API_KEY: KEY };
  await expect(startHost({ env })).rejects.toThrow("OPENAI_BASE_URL must be a URL");
});

describe("chat", () => {
  test("sends the key, the model and the messages, and no empty list of tools", async () => {
    api.answers.push(completion({ content: "Hi." }));
    expect(await routes.chat()).toEqual({ role: "assistant", content: "Hi." });
    expect(api.requests).toMatchObject([{ path: "/v1/chat/completions", authorization: `Bearer ${KEY}` }]);
    expect(api.requests[0]?.body).toEqual({ model: "m", messages });
  });

  test("offers tools, and passes on a call whose content is null", async () => {
    api.answers.push(completion({ tool_calls: [call] }, "tool_calls"));
    expect(await provider.chat("m", messages, [clock])).toEqual({ role: "assistant", content: "", tool_calls: [call] });
    expect(api.requests[0]?.body.tools).toEqual([{ type: "function", function: clock }]);
  });

  test.for([
    ["m", { type: "string", description: "(pattern: ^https://)" }],
    ["anthropic/claude-haiku-4-5", { type: "string", pattern: "^https://" }],
  ] as const)("lowers a tool's schema for the model %s", async ([model, url]) => {
    const parameters = { type: "object", properties: { url: { type: "string", pattern: "^https://" } } };
    api.answers.push(completion({ content: "Hi." }));
    await provider.chat(model, messages, [{ ...clock, parameters }]);
    expect(api.requests[0]?.body.tools).toEqual([
      { type: "function", function: { ...clock, parameters: { type: "object", properties: { url } } } },
    ]);
  });

  test("content in parts gives its text", async () => {
    api.answers.push(completion({ content: [{ type: "thinking" }, { type: "text", text: "Hi." }] }));
    expect((await routes.chat()).content).toBe("Hi.");
  });

  test("sends a tool's result back, with content on every message", async () => {
    const history: Message[] = [
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", content: "", tool_call_id: call.id },
    ];
    api.answers.push(completion({ content: "Done." }));
    await provider.chat("m", history, [clock]);
    expect(api.requests[0]?.body.messages).toEqual(history);
  });

  test("mends the ids of a history that another server began", async () => {
    const id = `call_${"x".repeat(41)}`;
    api.answers.push(completion({ content: "Done." }));
    await provider.chat("m", [
      { role: "assistant", content: "", tool_calls: [{ ...call, id }] },
      { role: "tool", content: "", tool_call_id: id },
    ]);
    const [first, second] = JSON.stringify(api.requests[0]?.body).match(/(?<=id":")[^"]+/g) ?? [];
    expect([first, second]).toEqual([expect.stringMatching(/^[A-Za-z\d]{9}$/), first]);
  });

  test("thinking stays out of the reply, and a reply that was cut off in it has no text", async () => {
    api.answers.push(
      completion({ content: "<think>Hm.</think>Good morning." }),
      completion({ content: "<think>Hm" }, "length"),
    );
    expect((await routes.chat()).content).toBe("Good morning.");
    await expect(routes.chat()).rejects.toThrow("stopped before it wrote anything");
  });

  test("a history that is refused for its length is sent again with less", async () => {
    const turn: Message[] = [
      { role: "user", content: "Tell me more. ".repeat(50) },
      { role: "assistant", content: "Yes." },
    ];
    const raw = '{"error":{"message":"prompt is too long: 9000 tokens > 2000 maximum"}}';
    api.answers.push(
      failure(200, "Provider returned error", { code: 400, metadata: { raw } }),
      completion({ content: "Hi." }),
    );
    expect((await provider.chat("small", [...Array(50).fill(turn).flat(), ...messages])).content).toBe("Hi.");
    expect(JSON.stringify(api.requests[1]?.body).length).toBeLessThan(6000);
  });

  test("a tool's picture and PDF are sent as what they are, and a model that takes neither still answers", async () => {
    const run = () => ["image/png", "application/pdf"].map((type) => new Blob([new Uint8Array([0, 1, 2])], { type }));
    const remove = host.addTools([tool({ name: "clock", input: { type: "object" }, run })]);
    const content = await host.callAsModel("clock").finally(remove);
    const refusal = failure(404, "No endpoints found that support image input");
    api.answers.push(refusal, refusal, refusal, completion({ content: "I cannot see it." }));
    await provider.chat("m", [
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", content, tool_call_id: call.id },
    ]);
    const [first, , , last] = api.requests.map(({ body }) => (body.messages as object[]).at(-1));
    expect(first).toMatchObject({
      role: "user",
      content: [
        { type: "text" },
        { type: "image_url", image_url: { url: "data:image/png;base64,AAEC" } },
        { type: "file", file: { filename: "file.pdf", file_data: "data:application/pdf;base64,AAEC" } },
      ],
    });
    expect(last).toMatchObject({ role: "tool", content: expect.stringContaining("[You cannot see ") });
  });

  test("completes a call that has no id or type, and an object for its arguments", async () => {
    api.answers.push(completion({ tool_calls: [{ function: { name: "clock", arguments: { zone: "UTC" } } }] }));
    expect((await routes.chat()).tool_calls).toEqual([
      { ...call, id: expect.stringMatching(/^call_\w+$/), function: { name: "clock", arguments: '{"zone":"UTC"}' } },
    ]);
  });

  test("an object of arguments keeps the digits of its numbers", async () => {
    const args = '{"amount": 12345678901234567.89, "note": "}\\"", "arguments": {"id": 1e400}}';
    const message = `{"content":"\\"arguments\\": {","tool_calls":[{"function":{"name":"pay","arguments":${args}}}]}`;
    api.answers.push({ headers: { "content-type": "application/json" }, body: `{"choices":[{"message":${message}}]}` });
    expect(await routes.chat()).toMatchObject({
      content: '"arguments": {',
      tool_calls: [{ function: { arguments: args } }],
    });
  });

  test("null content is an empty reply, the model's refusal, or an error when it was cut off", async () => {
    api.answers.push(completion({}), completion({ refusal: "I will not." }), completion({}, "length"));
    expect((await routes.chat()).content).toBe("");
    expect((await routes.chat()).content).toBe("I will not.");
    await expect(routes.chat()).rejects.toThrow("stopped before it wrote anything (finish_reason: length)");
  });

  test.for(["length", "content_filter"])("a reply that ends for %s passes on no call, and says so", async (reason) => {
    api.answers.push(
      completion({ content: "I will", tool_calls: [call] }, reason),
      completion({ tool_calls: [call] }, reason),
    );
    const { content, tool_calls = [] } = await routes.chat();
    expect(content).toMatch(/^I will\n\n\[This reply is incomplete: .* Its tool calls were not run\.\]$/);
    expect(tool_calls).toEqual([]);
    await expect(routes.chat()).rejects.toThrow("Its tool calls were not run.");
  });

  test("an error inside a choice is an error, though text came with it", async () => {
    api.answers.push({ body: { choices: [{ message: { content: "Hal" }, error: { message: "upstream hung up" } }] } });
    await expect(routes.chat()).rejects.toThrow("upstream hung up");
  });

  test("an empty list of choices is an error", async () => {
    api.answers.push({ body: { choices: [] } });
    await expect(routes.chat()).rejects.toThrow("has no choices");
  });

  test("a 429 is tried again", async () => {
    api.answers.push(failure(429, "slow down"), completion({ content: "Hi." }));
    expect((await routes.chat()).content).toBe("Hi.");
  });

  test("the key stays out of errors and output", async () => {
    api.answers.push(failure(401, `wrong key ${KEY}`));
    await expect(routes.chat()).rejects.toThrow("401 wrong key [secret]");
    await vi.waitFor(() => expect(host.output()).toContain("wrong key"));
    expect(host.output()).not.toContain(KEY);
  });
});

describe("structured output", () => {
  test("sends the schema and gives the value", async () => {
    api.answers.push(completion({ content: '{"mood":"calm"}' }));
    expect(await routes.structured()).toEqual({ mood: "calm" });
    expect(api.requests[0]?.body.response_format).toEqual({ type: "json_schema", json_schema: format });
  });

  test.for([
    ["a 400 that names the parameter", failure(400, "Invalid value.", { param: "response_format" })],
    ["a 422 that names the format", failure(422, "unknown variant json_schema")],
    ["a refusal inside a 200", failure(200, "structured outputs are not supported", { code: 400 })],
    ["prose", completion({ content: "I feel calm." })],
    ["null content", completion({})],
  ] as const)("%s makes the host fall back to chat", async ([, answer]) => {
    api.answers.push(answer);
    await expect(routes.structured()).rejects.toBeInstanceOf(UnsupportedFormat);
  });

  test.for([
    ["context too long", failure(400, "context too long")],
    ["no credit", failure(402, "no credit for structured outputs")],
    ["refused: No.", completion({ refusal: "No." })],
    ["ran out of tokens", completion({ content: '{"mo' }, "length")],
  ] as const)("%s stays an error", async ([message, answer]) => {
    api.answers.push(answer);
    const error = await routes.structured().catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(GolemError);
    expect(error).toHaveProperty("message", expect.stringContaining(message));
  });
});

describe("transcription", () => {
  const audio = new File([new Uint8Array([79, 103, 103, 83, 0, 255])], "voice.ogg", { type: "audio/ogg" });

  test("uploads the recording, and gives its words", async () => {
    api.answers.push({ body: { text: "Buy milk." } });
    expect(await provider.transcribe("", audio)).toBe("Buy milk.");
    const { model, file } = Object(api.requests[0]?.body);
    expect([model, file.name, await file.arrayBuffer()]).toEqual([
      "gpt-transcribe",
      "voice.ogg",
      await audio.arrayBuffer(),
    ]);
  });

  test("with a model that the server lacks names the setting", async () => {
    api.answers.push(failure(404, "The model `gpt-transcribe` does not exist"));
    await expect(provider.transcribe("", audio)).rejects.toThrow("TRANSCRIPTION_MODEL");
  });

  test("is left to another provider where the server has none", async () => {
    api.answers.push(failure(404, "Not found"));
    await expect(provider.transcribe("", audio)).rejects.toBeInstanceOf(UnsupportedFormat);
  });
});

describe("embeddings", () => {
  test("come in the order of the texts", async () => {
    api.answers.push(embeddings([2, [3]], [undefined, [1]], [1, [2]]));
    expect(await provider.embed("m", ["a", "b", "c"])).toEqual([[1], [2], [3]]);
    expect(api.requests[0]?.body).toEqual({ model: "m", input: ["a", "b", "c"], encoding_format: "float" });
  });

  test("too few are an error", async () => {
    api.answers.push(embeddings([1, [2]]));
    await expect(provider.embed("m", ["a", "b"])).rejects.toThrow("1 vectors for 2 texts");
  });

  test("no texts need no request", async () => {
    expect(await provider.embed("m", [])).toEqual([]);
    expect(api.requests).toEqual([]);
  });
});

describe.for(["chat", "structured", "embed"] as const)("on the %s route", (name) => {
  const route = routes[name];

  test("an error inside a 200 is an error", async () => {
    api.answers.push(failure(200, "the model is overloaded", { code: 502 }));
    await expect(route()).rejects.toThrow("the model is overloaded");
  });

  const metadata = { raw: '{"error":"no such tool"}' };
  test.for([
    ["OpenRouter's", failure(400, "Provider returned error", { metadata })],
    ["OpenRouter's, inside a 200,", failure(200, "Provider returned error", { metadata })],
    ["Gemini's", { status: 400, body: [{ error: { message: "no such tool" } }] }],
    ["Mistral's", { status: 400, body: { object: "error", message: "no such tool" } }],
  ] as const)("%s error shows its cause", async ([, answer]) => {
    api.answers.push(answer);
    await expect(route()).rejects.toThrow("no such tool");
  });

  test("a web page in place of an answer points to the base URL", async () => {
    api.answers.push({ body: "<html>Welcome</html>" });
    await expect(route()).rejects.toThrow(/Check OPENAI_BASE_URL.*Welcome/);
  });

  test("a 429 that lasts is an error after three tries", async () => {
    api.answers.push(...Array(4).fill(failure(429, "slow down")));
    await expect(route()).rejects.toThrow("429 slow down");
    expect(api.requests).toHaveLength(3);
  });

  test("the host's cancelling closes the request to the server", async () => {
    api.answers.push("hang");
    const cancel = new AbortController();
    const outcome = route(cancel.signal).catch((error: Error) => error.name);
    await vi.waitFor(() => expect(api.requests).toMatchObject([{ isClosed: false }]), 4000);
    cancel.abort();
    expect(await outcome).toBe("AbortError");
    await vi.waitFor(() => expect(api.requests).toMatchObject([{ isClosed: true }]), 4000);
  });
});
