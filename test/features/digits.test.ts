import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { hostHere, startHostHere } from "../support/in-process.js";
import { idIn } from "../support/later-work.js";
import { serveHttpHere, stdioHere } from "../support/mcp-here.js";
import { arrival, script } from "../support/mcp-imports.js";
import { apiExtension, bodyOf, documentOf, JSON_TYPE, object, startApi, TEXT } from "../support/openapi.js";

// Both `api_echo` and `mcp_echo` answer with the text of the arguments that reached them.

const [ID, AMOUNT] = ["1234567890123456789", "12345678901234567.89"];
const BARE = `{"id":${ID},"amount":${AMOUNT},"free":[1e400],"either":${ID}}`;
const [INTEGER, NUMBER] = [{ type: "integer" }, { type: "number" }];
const schema = object({ id: INTEGER, amount: NUMBER, free: {}, either: { anyOf: [INTEGER, TEXT] } });
const document = documentOf({
  echo: ["post", "/echo", { requestBody: bodyOf("application/json", schema) }],
  typed: ["get", "/typed", { responses: { 200: bodyOf("application/json", schema) } }],
});
const api = await startApi({
  "/echo": () => [200, { "content-type": "text/plain" }, api.requests.at(-1).body],
  "/typed": [200, JSON_TYPE, `{"id":${ID},"amount":${AMOUNT}}`],
});
const both = (golem = {}) =>
  apiExtension(document, { baseUrl: api.url }, { golem: { mcpServers: { mcp: script("rough-server.js") }, ...golem } });
const host = await startHostHere({ extensions: [both()] });
await arrival(host, "mcp_echo");
afterAll(async () => {
  await host.close();
  api.close();
});

/** The built-in model passes on the text that follows a tool's name. */
const called = async (name, args) => (await host.send(`${name} ${args}`)).calls[0].result;

describe.each(["api_echo", "mcp_echo"])("%s", (name) => {
  test.each([
    [BARE, BARE],
    [`{"id":"${ID}","amount":"${AMOUNT}","either":"${ID}"}`, `{"id":${ID},"amount":${AMOUNT},"either":"${ID}"}`],
    [`id=${ID} free=${AMOUNT}`, `{"id":${ID},"free":${AMOUNT}}`],
  ])("gets the digits of %s", async (given, sent) => {
    expect(await called(name, given)).toBe(sent);
  });

  test("takes a bigint from code", async () => {
    expect(await host.call(name, { id: BigInt(ID), amount: 5n })).toBe(`{"id":${ID},"amount":5}`);
  });

  test.each([
    ['{"id":1.00000000000000000001}', "got 1.00000000000000000001"],
    ['{"id":"1.00000000000000000001"}', "id needs an integer"],
    ['{"id":1234567890123456800}', "Send its digits as a string"],
  ])("refuses %s", async (given, message) => {
    expect(await called(name, given)).toContain(message);
  });
});

test("an MCP tool's formats and bounds are still checked", async () => {
  expect(await called("mcp_echo", '{"at":"noon"}')).toContain("date-time");
  expect(await called("mcp_echo", `{"id":${ID}00}`)).toContain("at most");
});

test("an approval shows the numbers that are sent", async () => {
  const asking = await hostHere(both({ permissions: { ask: ["api_echo"] } }));
  asking.user.script(true);
  expect((await asking.send(`api_echo ${BARE}`)).calls[0].result).toBe(BARE);
  expect(JSON.stringify(asking.user.messages)).toContain(JSON.stringify(`Arguments: ${BARE}`).slice(1, -1));
});

test("a call that is repeated while it runs as a task joins that task", async () => {
  const slow = await hostHere(both(), { taskAfter: 50 });
  await arrival(slow, "mcp_block");
  const call = async (id) => idIn((await slow.send(`mcp_block {"text":"400","id":${id}}`)).calls[0].result);
  const first = await call(ID);
  expect(await call(ID)).toBe(first);
  expect(await call(`${ID.slice(0, -1)}8`)).not.toBe(first);
});

test("golem mcp keeps the digits on stdio, in both directions", async () => {
  const { transport } = await stdioHere(both());
  const answers = new Map();
  transport.onmessage = ({ id, result }) => answers.get(id)(result);
  await transport.start();
  const request = (method, params) =>
    new Promise((resolve) => {
      answers.set(answers.size, resolve);
      transport._stdout.write(`{"jsonrpc":"2.0","id":${answers.size - 1},"method":"${method}","params":${params}}\n`);
    });
  // A message over the limit is refused, and the server goes on.
  transport._stdout.write(`"${"a".repeat(11 * 2 ** 20)}"\n`);
  await request(
    "initialize",
    '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}',
  );
  for (const name of ["api_echo", "mcp_echo"])
    expect((await request("tools/call", `{"name":"${name}","arguments":${BARE}}`)).content[0].text).toBe(BARE);
  const text = `{"jsonrpc":"2.0","id":ID,"result":{"content":[],"structuredContent":{"id":${ID},"amount":${AMOUNT}}}}`;
  for (const call of [{ name: "api_typed" }, { name: "mcp_typed", arguments: { text } }]) {
    expect((await request("tools/call", JSON.stringify(call))).structuredContent).toEqual({ id: ID, amount: AMOUNT });
  }
});

test("golem mcp keeps the digits over HTTP", async () => {
  const { url, token, stop } = await serveHttpHere(both());
  onTestFinished(stop);
  const version = "2026-07-28";
  const meta = { "io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {} };
  const response = await fetch(url, {
    method: "POST",
    headers: {
      ...JSON_TYPE,
      accept: "application/json, text/event-stream",
      authorization: `Bearer ${token}`,
      "mcp-protocol-version": version,
      "mcp-method": "tools/call",
      "mcp-name": "api_echo",
    },
    body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"api_echo","arguments":${BARE},"_meta":${JSON.stringify(meta)}}}`,
  });
  expect(await response.text()).toContain(JSON.stringify(BARE));
});
