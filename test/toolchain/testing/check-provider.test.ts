import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { checkProvider } from "golem-agent-sdk/testing";
import { expect, onTestFinished, test } from "vitest";
import { hostFor } from "../../support/running.js";

const calling = (name, args) => ({
  role: "assistant",
  tool_calls: [{ id: "c1", type: "function", function: { name, arguments: args } }],
});
const vectorsOf = (texts) => texts.map((text) => [text.length, text.charCodeAt(0)]);

const SOUND = {
  chat: ({ tools }) => (tools ? calling(tools[0].name, "{}") : { role: "assistant", content: "Hello." }),
  structured: () => ({ data: { memories: ["Lives in Lisbon."] } }),
  embed: ({ texts }) => ({ vectors: vectorsOf(texts) }),
};

/** A provider that owes nothing to this package, so nothing checks its answers first. Gives the requests it gets. */
async function join(host, routes, id = "bare") {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const route = request.url.split("/").at(-1);
    requests.push(`${route} ${body.model}`);
    response.end(JSON.stringify(await routes[route](body)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const flags = Object.fromEntries(Object.keys(routes).map((route) => [route, true]));
  const callback_url = `http://127.0.0.1:${server.address().port}`;
  await host.client.register({ name: id, callback_url, providers: [{ id, ...flags }] });
  return requests;
}

test("passes a sound provider, asking each route for its own model", async () => {
  const host = await hostFor();
  const requests = await join(host, SOUND);
  expect(await checkProvider(host, { model: "big", embeddingModel: "small" })).toEqual(["chat", "structured", "embed"]);
  expect([...new Set(requests)]).toEqual(["chat big", "structured big", "embed small"]);
});

test("passes unsupported_format, and vectors that vary a little with the batch", async () => {
  const host = await hostFor();
  await join(host, {
    structured: () => ({ error: { code: "unsupported_format", message: "no" } }),
    embed: ({ texts }) => ({ vectors: vectorsOf(texts).map(([x, y]) => [x + texts.length / 100, y]) }),
  });
  expect(await checkProvider(host)).toEqual(["structured", "embed"]);
});

const swapFirstTwo = (list) => [...list.slice(0, 2).reverse(), ...list.slice(2)];

test.for([
  ["chat", "neither text nor tool calls", () => ({ role: "assistant" })],
  ["chat", 'role must be "assistant"', () => ({ content: "Hello." })],
  ["chat", "not a message", () => ({ role: "assistant", content: 1 })],
  ["chat", "called rm, which was not offered", () => calling("rm", "{}")],
  ["chat", "arguments are not JSON", (body) => (body.tools ? calling("clock", "{") : SOUND.chat(body))],
  ["chat", "no tool messages", (body) => (body.tools ? { error: { message: "no tool messages" } } : SOUND.chat(body))],
  ["structured", "does not fit the schema", () => ({ data: {} })],
  ["structured", "does not fit the schema", () => ({ data: '{"memories":[]}' })],
  ["structured", "does not fit the schema", () => ({ data: { memories: [], more: 1 } })],
  ["structured", "does not fit the schema", () => ({ memories: [] })],
  ["embed", "1 vectors for 3 texts", () => ({ vectors: [[1]] })],
  ["embed", "the same vector", ({ texts }) => ({ vectors: texts.map(() => [1]) })],
  ["embed", "not in the order", ({ texts }) => ({ vectors: swapFirstTwo(vectorsOf(texts)) })],
  ["embed", "differ in length", ({ texts }) => ({ vectors: texts.map((_, row) => texts.map(() => row)) })],
])("finds in %s: %s (%#)", async ([route, problem, answer]) => {
  const host = await hostFor();
  await join(host, { ...SOUND, [route]: answer });
  const { message } = await checkProvider(host).catch((error) => error);
  expect(message.split("\n")).toEqual([
    'provider "bare" does not do what it advertises:',
    expect.stringMatching(new RegExp(`^- ${route}: .*${problem}`)),
  ]);
});

const refusing = (isRefused) => (body) => (isRefused(body) ? { error: { message: "400" } } : SOUND.chat(body));

test.for([
  ["the memory request, which ends with an assistant message", ({ messages }) => messages.at(-1).role === "assistant"],
  ["a failed turn in the history", ({ messages }) => messages.some(({ content }) => content?.startsWith("429"))],
  ["an assistant message with no content", ({ messages }) => messages.some((message) => !("content" in message))],
  ["several tool calls in a round", ({ messages }) => messages.some(({ tool_calls }) => tool_calls?.length > 1)],
  ["tools with awkward schemas", ({ tools = [] }) => JSON.stringify(tools).includes('"pattern":"^https://"')],
])("names the shape that a provider fails on: %s", async ([shape, isRefused]) => {
  const host = await hostFor();
  await join(host, { chat: refusing(isRefused) });
  const { message } = await checkProvider(host).catch((error) => error);
  expect(message.split("\n").slice(1)).toEqual([`- chat: given ${shape}: 400`]);
});

test("asks for memories as the host does", async () => {
  const host = await hostFor();
  const bodies = [];
  await join(host, { structured: (body) => bodies.push(body) && SOUND.structured() });
  await checkProvider(host);
  expect(bodies).toMatchObject([
    {
      messages: [{ role: "system" }, { role: "user" }, { role: "assistant" }],
      schema: { strict: true, schema: { required: ["memories"] } },
    },
  ]);
});

test("a check that passes makes two chat requests and one structured, so a test can queue its answers", async () => {
  const host = await hostFor();
  const queue = [...["Hello.", "Nine."].map((content) => ({ role: "assistant", content })), { data: { memories: [] } }];
  await join(host, { chat: () => queue.shift(), structured: () => queue.shift() });
  expect([await checkProvider(host), queue]).toEqual([["chat", "structured"], []]);
});

test("gives up on routes that hang, and lists them all", async () => {
  const host = await hostFor();
  const hang = () => new Promise(() => {});
  await join(host, { chat: hang, embed: hang });
  await expect(checkProvider(host, { timeout: 50 })).rejects.toThrow(/- chat: .*timeout\n- embed: .*timeout$/);
});

test("needs an id unless there is exactly one provider", async () => {
  const host = await hostFor();
  await expect(checkProvider(host)).rejects.toThrow("there is none");
  await join(host, { chat: SOUND.chat }, "one");
  await join(host, { embed: SOUND.embed }, "two");
  await expect(checkProvider(host)).rejects.toThrow("one registered provider: one, two");
  expect(await checkProvider(host, { id: "two" })).toEqual(["embed"]);
});
