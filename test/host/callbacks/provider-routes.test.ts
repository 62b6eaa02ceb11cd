import { UnsupportedFormat } from "golem-agent-sdk";
import { afterAll, describe, expect, test } from "vitest";
import { hostHere, startHostHere } from "../../support/in-process.js";
import { launchHere, mistakeOf } from "../../support/launch-here.js";
import { extension } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

function providerOf(members, { env } = {}) {
  const source = `import { Provider, UnsupportedFormat } from "golem-agent-sdk";
    export class Sample extends Provider { ${members} }`;
  return extension(source, {
    golem: { tools: undefined, provider: { id: "sample", entrypoint: "./index.ts:Sample" }, env },
  });
}

// The model's name is an expression, whose value is the method's answer.
const EVALUATING = ["chat", "chatStructured", "embed"]
  .map(
    (method) =>
      `${method}(model, ...given) { return new Function("given", "UnsupportedFormat", "return " + model)(given, UnsupportedFormat); }`,
  )
  .join("\n");
const UNTIL_ABORTED = `new Promise((resolve) => {
  console.log("waiting");
  given.at(-1).signal.addEventListener("abort", () => console.log("aborted"));
})`;
const ROUTES = ["/v1/chat", "/v1/chat/structured", "/v1/embed"];
const CALL = { id: "c1", type: "function", function: { name: "clock", arguments: "{}" } };

describe("what is advertised", () => {
  test.for([
    ["chat() {}", { chat: true }],
    ["async chatStructured() {}", { structured: true }],
    ["embed = () => [];", { embed: true }],
    [EVALUATING, { chat: true, structured: true, embed: true }],
  ])("only the methods that exist (%#)", async ([members, flags]) => {
    const host = await hostHere(providerOf(members));
    expect(host.registrations()[0].providers).toEqual([{ id: "sample", ...flags }]);
  });

  test("a missing route is a 404, but missing structured output makes the host fall back", async () => {
    const host = await hostHere(providerOf("chat() {}"));
    expect(await post(host, "/v1/embed", { texts: [] })).toMatchObject({ status: 404 });
    expect(await post(host, "/v1/chat/structured", {})).toMatchObject({
      status: 400,
      error: { code: "unsupported_format" },
    });
  });

  test.for([
    ["complete() {}", /index\.ts:Sample is no provider: give it a chat, chatStructured, embed or transcribe method/],
    ['constructor() { super(); throw new Error("no GPU"); } chat() {}', /index\.ts:2: new Sample\(\) failed: no GPU/],
  ])("a class with %s is refused before it registers", async ([members, message]) => {
    const host = await hostHere();
    expect(await mistakeOf(launchHere(host, providerOf(members)))).toMatch(message);
    expect(host.registrations()).toEqual([]);
  });
});

describe("a running provider", async () => {
  const folder = providerOf(EVALUATING, { env: { API_KEY: { secret: true } } });
  const host = await startHostHere({ extensions: [folder], env: { API_KEY: "sk-very-secret" } });
  afterAll(() => host.close());

  async function ask(route, model, fields = {}) {
    const { bytes, ...answer } = await post(host, route, { model, ...fields });
    return answer;
  }

  test("chat gets content on every message, and always a list of tools", async () => {
    const echo = "({ content: JSON.stringify(given.slice(0, 2)) })";
    const messages = [
      { role: "assistant", tool_calls: [CALL] },
      { role: "tool", content: null, tool_call_id: "c1" },
      { role: "user", content: "héllo 😀" },
    ];
    const filled = messages.map((message) => ({ ...message, content: message.content ?? "" }));
    expect(JSON.parse((await ask("/v1/chat", echo, { messages })).content)).toEqual([filled, []]);
    const tools = [{ name: "clock", parameters: { type: "object" } }];
    expect(JSON.parse((await ask("/v1/chat", echo, { tools })).content)).toEqual([
      [],
      [{ ...tools[0], description: "" }],
    ]);
  });

  test("chatStructured gets content too, and the schema", async () => {
    const schema = { name: "mood", strict: true, schema: { type: "object" } };
    const { data } = await ask("/v1/chat/structured", "given.slice(0, 2)", { messages: [{ role: "user" }], schema });
    expect(data).toEqual([[{ role: "user", content: "" }], schema]);
  });

  test.for([
    [{ content: "hi", refusal: null, error: "not for the host" }, { content: "hi" }],
    [{ role: "assistant", content: "", tool_calls: [] }, {}],
    [{ content: null, tool_calls: [{ ...CALL, type: undefined, index: 0 }] }, { tool_calls: [CALL] }],
  ])("the reply %j goes out with the wire's fields alone", async ([reply, wire]) => {
    expect(await ask("/v1/chat", JSON.stringify(reply))).toEqual({ status: 200, role: "assistant", ...wire });
  });

  const calling = (change) => JSON.stringify({ tool_calls: [CALL, { ...CALL, ...change }] });

  test.for([
    ["undefined", "it must be a message such as"],
    ['"hello"', "it must be a message such as"],
    ["({ choices: [] })", "it must be a message such as"],
    ['({ role: "user", content: "a" })', 'role must be "assistant"'],
    ['({ content: [{ type: "text" }] })', "content must be a string"],
    ["({ tool_calls: {} })", "tool_calls must be a list"],
    ["({ tool_calls: [null] })", "tool_calls[0] must be an object"],
    ["({ tool_calls: new Array(1) })", "tool_calls[0] must be an object"],
    [calling({ id: "" }), "tool_calls[1].id must be a string that is not empty"],
    [calling({ type: "custom" }), 'tool_calls[1].type must be "function"'],
    [calling({ function: "clock" }), "tool_calls[1].function must be an object"],
    [calling({ function: { arguments: "{}" } }), "tool_calls[1].function.name must be a string"],
    [calling({ function: { name: "clock", arguments: {} } }), "arguments must be JSON text (use JSON.stringify)"],
  ])("the reply %s is refused", async ([reply, problem]) => {
    const { status, error } = await ask("/v1/chat", reply);
    expect(error.message).toMatch(/^the provider's chat gave a malformed reply: /);
    expect(error.message).toContain(problem);
    expect(status).toBe(500);
  });

  test.for([
    ["null", null],
    ["false", false],
    ['({ error: "data too", n: 2n ** 64n, tags: new Set([1]) })', { error: "data too", n: `${2n ** 64n}`, tags: [1] }],
  ])("the structured value %s arrives", async ([value, data]) => {
    expect(await ask("/v1/chat/structured", value)).toEqual({ status: 200, data });
  });

  test("no structured value is an error", async () => {
    expect(await ask("/v1/chat/structured", "undefined")).toMatchObject({
      status: 500,
      error: { message: expect.stringContaining("must return a JSON value") },
    });
  });

  test("UnsupportedFormat is a 400 with its code", async () => {
    const refuse = 'Promise.reject(new UnsupportedFormat("too old"))';
    expect(await ask("/v1/chat/structured", refuse)).toEqual({
      status: 400,
      error: { code: "unsupported_format", message: "too old" },
    });
    await expect(host.provider("sample").chatStructured(refuse, [], {})).rejects.toBeInstanceOf(UnsupportedFormat);
  });

  test.for(["[[1, 0.5], [-2, 0]]", "[Float32Array.of(1, 0.5), Float64Array.of(-2, 0)]"])(
    "the vectors %s arrive",
    async (vectors) => {
      const { status, vectors: sent } = await ask("/v1/embed", vectors, { texts: ["a", "b"] });
      expect([status, JSON.stringify(sent)]).toEqual([200, "[[1,0.5],[-2,0]]"]);
    },
  );

  test.for([
    ["({ vectors: [] })", "it must be a list of vectors"],
    ["[[1]]", "it has 1 vectors for 2 texts"],
    ["[1, 2]", "vector 0 must be a list of numbers"],
    ["[[1], , ]", "vector 1 must be a list of numbers"],
    ["[[], []]", "vector 0 is empty"],
    ["[[1, 2], [3]]", "vector 1 has 1 numbers, but vector 0 has 2"],
    ["[[1, 2], [3, NaN]]", "vector 1 has NaN at 1"],
    ["[[1], Float32Array.of(Infinity)]", "vector 1 has Infinity at 0"],
    ["[[1e39], [1]]", "no finite 32-bit number"],
    ['[["1"], [1]]', 'vector 0 has "1" at 0'],
    ["[BigInt64Array.of(1n), [1]]", "no finite 32-bit number"],
  ])("the vectors %s are refused", async ([vectors, problem]) => {
    const { status, error } = await ask("/v1/embed", vectors, { texts: ["a", "b"] });
    expect(error.message).toContain(problem);
    expect(status).toBe(500);
  });

  test.for([
    ["/v1/chat", "[]", "invalid json"],
    ["/v1/chat", "null", "invalid json"],
    ["/v1/chat", "{", "invalid json"],
    ["/v1/chat", { messages: "hi" }, "messages must be a list"],
    ["/v1/chat/structured", { messages: [null] }, "messages must be a list of objects"],
    ["/v1/embed", { texts: [1] }, "texts must be a list of strings"],
  ])("%s refuses the request %j", async ([route, body, message]) => {
    expect(await post(host, route, body)).toMatchObject({ status: 400, error: { message } });
  });

  test.for(ROUTES)("%s answers a throw with its causes, and without stack or secret", async (route) => {
    const fail = `{ get then() { throw new Error("${route} broke", { cause: "bad key " + process.env.API_KEY }); } }`;
    expect(await ask(route, fail)).toEqual({ status: 500, error: { message: `${route} broke: bad key [secret]` } });
    await eventually(() =>
      expect(host.output()).toMatch(new RegExp(`${route} broke\\n\\s+at .*bad key \\[secret]`, "s")),
    );
    expect(host.output()).not.toContain("sk-very-secret");
  });

  test.for(ROUTES)("%s aborts the signal when the host hangs up, and holds up no other call", async (route) => {
    const before = host.output().length;
    const cancel = new AbortController();
    const hanging = post(host, route, { model: UNTIL_ABORTED }, { signal: cancel.signal }).catch(() => {});
    await eventually(() => expect(host.output().slice(before)).toContain("waiting"));
    expect(await ask("/v1/chat", '({ content: "next" })')).toMatchObject({ content: "next" });
    expect(host.output().slice(before)).not.toContain("aborted");
    cancel.abort();
    await hanging;
    await eventually(() => expect(host.output().slice(before)).toContain("aborted"));
  });
});
