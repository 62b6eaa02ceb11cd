import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { latestExtension, startHostHere } from "../../support/in-process.js";
import { post } from "../../support/running.js";
import { CAPTURE, collector, newTrace, PARENT_ID, stopTracing } from "../../support/tracing.js";

const SECRET = 'sk-"very"-secret';
const SOURCE = `import { trace } from "@opentelemetry/api";
import { declareError, type Message, Provider, tool, type ToolContext, toolset } from "golem-agent-sdk";
import { setUp } from "./otel.js";
setUp();
const own = (name: string) => trace.getTracer("own").startSpan(name).end();
const SoldOut = declareError<object>("SoldOut");
const wait = (context: ToolContext) => new Promise((resolve) => context.signal.addEventListener("abort", resolve));

/** Says it back. */
const echo = (text: string) => ({ text });
const inner = tool({ description: () => "Computed.", run: async () => { await null; own("in tool"); } });
const set = toolset({
  echo, inner,
  outer: async () => { await inner.call(); },
  faulty: (text: string) => { throw new RangeError(text); },
  declared: (text: string) => { throw new SoldOut(text, {}); },
  denied: tool({ permission: "deny", run: (text: string) => text }),
  asked: tool({ permission: "ask", run: () => "ran" }),
  slow: tool({ timeout: 20, run: (text: string, context: ToolContext) => wait(context) }),
  hang: (context: ToolContext) => { own("hanging"); return wait(context); },
}, {
  approve: () => true,
  middleware: [async (call, next) => { if (call.name === "outer") own("in middleware"); return next(); }],
});
export const tools = set;

export class Model extends Provider {
  async chat(model: string, messages: Message[]) {
    if (model === "broken") throw new TypeError(messages[0].content);
    if (model === "busy") own("in provider");
    return { content: "Hello.", tool_calls: [{ id: "c2", type: "function" as const, function: { name: "echo", arguments: '{"text":"b"}' } }] };
  }
  async chatStructured() { return { memories: [] }; }
  async embed() { return [[1, 2, 3]]; }
}`;

const collected = collector();
let host: Awaited<ReturnType<typeof startHostHere>>;

beforeAll(async () => {
  const golem = {
    provider: { id: "acme", entrypoint: "./index.ts:Model" },
    env: { API_KEY: { description: "A key.", secret: true } },
  };
  const extensions = [collected.extension(SOURCE, { golem })];
  host = await startHostHere({ extensions, env: { API_KEY: SECRET } });
});
afterAll(async () => {
  await host?.close();
  stopTracing();
});

const send = (path, body, headers = {}, signal = undefined) => post(host, path, body, { headers, signal });

async function traced(path, body, length = 1) {
  const trace = newTrace();
  await send(path, body, { traceparent: trace.traceparent, tracestate: "acme=1" });
  return collected.trace(trace, length);
}

const only = async (path, body) => Object.values(await traced(path, body))[0];

describe("a call", () => {
  test("is a span in the caller's trace, with no content", async () => {
    const span = await only("/v1/tools/echo", { text: "private" });
    expect(span).toMatchObject({ name: "execute_tool echo", kind: 0, parentId: PARENT_ID, traceState: "acme=1" });
    expect(span.status).toEqual({ code: 0 });
    expect(span.attributes).toEqual({
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "echo",
      "gen_ai.tool.type": "function",
      "gen_ai.tool.description": "Says it back.",
      "golem.caller": "host",
      "golem.extension": "sample",
    });
  });

  test("is the parent of nested calls and of the author's own spans", async () => {
    const spans = await traced("/v1/tools/outer", {}, 4);
    expect(spans["in middleware"].parentId).toBe(spans["execute_tool outer"].spanId);
    expect(spans["execute_tool inner"].parentId).toBe(spans["execute_tool outer"].spanId);
    expect(spans["in tool"].parentId).toBe(spans["execute_tool inner"].spanId);
    expect(spans["execute_tool inner"].attributes["gen_ai.tool.description"]).toBe("Computed.");
  });

  test.each([
    ["faulty", "private", "execute_tool faulty", "RangeError"],
    ["declared", "private", "execute_tool declared", "SoldOut"],
    ["denied", "private", "execute_tool denied", "denied"],
    ["slow", "private", "execute_tool slow", "timeout"],
    ["echo", { private: "private" }, "execute_tool echo", "invalid_input"],
    ["private", "private", "execute_tool", "not_found"],
  ])("of %s fails, and its span quotes nothing", async (tool, text, name, type) => {
    const span = await only(`/v1/tools/${tool}`, { text });
    expect(span).toMatchObject({ name, status: { code: 2 }, attributes: { "error.type": type } });
    expect(JSON.stringify(span)).not.toContain("private");
  });

  test("that is cancelled is a span", async () => {
    const [trace, caller] = [newTrace(), new AbortController()];
    const calling = send("/v1/tools/hang", {}, { traceparent: trace.traceparent }, caller.signal).catch(() => {});
    await collected.trace(trace, 1);
    caller.abort();
    await calling;
    expect((await collected.trace(trace, 2))["execute_tool hang"].attributes["error.type"]).toBe("cancelled");
  });

  test("has events for repairs and waits", async () => {
    const span = await only("/v1/tools/asked", { private: null });
    expect(span.events).toMatchObject([
      { name: "golem.repaired", attributes: { "golem.repair.count": 1, "golem.repair.kinds": ["dropped"] } },
      { name: "golem.waited", attributes: { "golem.wait.for": "approval" } },
    ]);
    expect(JSON.stringify(span)).not.toContain("private");
  });

  test("takes the last of two traceparent headers", async () => {
    const trace = newTrace();
    await send("/v1/tools/echo", { text: "" }, { traceparent: `${newTrace().traceparent}, ${trace.traceparent}` });
    expect(await collected.trace(trace)).toHaveProperty(["execute_tool echo", "parentId"], PARENT_ID);
  });
});

describe("a provider's request", () => {
  const messages = [{ role: "user", content: "private" }];
  const common = { "gen_ai.provider.name": "acme", "gen_ai.request.model": "m1", "golem.extension": "sample" };

  test.each([
    ["/v1/chat", "chat", { "gen_ai.output.type": "text" }],
    ["/v1/chat/structured", "chat", { "gen_ai.output.type": "json" }],
    ["/v1/embed", "embeddings", { "gen_ai.embeddings.dimension.count": 3 }],
  ])("to %s is a span with no content", async (path, operation, more) => {
    const span = await only(path, { model: "m1", messages, texts: ["private"] });
    expect(span).toMatchObject({ name: `${operation} m1`, kind: 2, parentId: PARENT_ID });
    expect(span.attributes).toEqual({ "gen_ai.operation.name": operation, ...common, ...more });
  });

  test("is the parent of the author's own spans", async () => {
    const spans = await traced("/v1/chat", { model: "busy", messages }, 2);
    expect(spans["in provider"].parentId).toBe(spans["chat busy"].spanId);
  });

  test("that fails quotes nothing", async () => {
    const span = await only("/v1/chat", { model: "broken", messages });
    expect(span).toMatchObject({ status: { code: 2 }, attributes: { "error.type": "TypeError" } });
    expect(JSON.stringify(span)).not.toContain("private");
  });
});

describe("content", () => {
  const capture = (value) => void Object.assign(latestExtension().env, { [CAPTURE]: value });
  afterAll(() => capture(""));

  test.each([
    ...["true", " True ", "SPAN_ONLY", "span_and_event"].map((value) => [value, '{"text":"a"}']),
    ...["false", "NO_CONTENT", "EVENT_ONLY", "maybe"].map((value) => [value, undefined]),
  ])("with the variable at %j, the arguments are %s", async (value, shown) => {
    capture(value);
    const { attributes } = await only("/v1/tools/echo", { text: "a" });
    expect(attributes["gen_ai.tool.call.arguments"]).toBe(shown);
    expect(attributes["gen_ai.tool.call.result"]).toBe(shown);
  });

  test("has its secrets hidden, also where it is cut", async () => {
    capture("true");
    expect((await only("/v1/tools/faulty", { text: `key ${SECRET}` })).status.message).toBe("key [secret]");
    const { attributes } = await only("/v1/tools/echo", { text: `${"x".repeat(32_750)}${SECRET} and more` });
    expect(attributes["gen_ai.tool.call.arguments"]).toHaveLength(32_769);
    expect(attributes["gen_ai.tool.call.arguments"]).toMatch(/x\[secret\] …$/);
  });

  test("of a chat has the conventions' form, and loses the oldest messages first", async () => {
    capture("true");
    const call = { id: "c1", type: "function", function: { name: "echo", arguments: '{"text":"a"}' } };
    const messages = [
      ...Array.from({ length: 20 }, () => ({ role: "user", content: "long ".repeat(5000) })),
      { role: "assistant", tool_calls: [call] },
      { role: "tool", tool_call_id: "c1", content: SECRET },
    ];
    const tools = [{ name: "echo", description: "Says it back.", parameters: { type: "object" } }];
    const { attributes } = await only("/v1/chat", { model: "m1", messages, tools });
    expect(JSON.parse(attributes["gen_ai.input.messages"])).toEqual([
      ...Array(3).fill({ role: "user", parts: [{ type: "text", content: `${messages[0].content.slice(0, 8192)}…` }] }),
      { role: "assistant", parts: [{ type: "tool_call", id: "c1", name: "echo", arguments: { text: "a" } }] },
      { role: "tool", parts: [{ type: "tool_call_response", id: "c1", response: "[secret]" }] },
    ]);
    const parts = [
      { type: "text", content: "Hello." },
      { type: "tool_call", id: "c2", name: "echo", arguments: { text: "b" } },
    ];
    expect(JSON.parse(attributes["gen_ai.output.messages"])).toEqual([
      { role: "assistant", parts, finish_reason: "tool_call" },
    ]);
    expect(JSON.parse(attributes["gen_ai.tool.definitions"])).toEqual([{ type: "function", ...tools[0] }]);
  });
});

test("every attribute that is not our own is in the conventions", async () => {
  await only("/v1/tools/echo", { text: "a" });
  const used = collected.spans().flatMap(({ attributes }) => Object.keys(attributes));
  const known = new Set(Object.values(conventions));
  expect(used.filter((name) => !name.startsWith("golem.") && !known.has(name))).toEqual([]);
});
