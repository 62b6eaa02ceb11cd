import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { listHere, startHostHere } from "../../../support/in-process.js";
import { mistakeOf } from "../../../support/launch-here.js";
import { extension } from "../../../support/project.js";
import { post } from "../../../support/running.js";

const ANSWERS = {
  "/json": [200, "application/json", '{ "n": 1 }'],
  "/long-id": [200, "application/json", '{"id":9007199254740993}'],
  "/latin": [200, "text/plain; charset=iso-8859-1", Buffer.from("café", "latin1")],
  "/empty": [204, "text/plain", ""],
  "/missing": [404, "application/json", '{"error":"no such page"}'],
  "/image": [200, "image/png", Buffer.from([137, 80])],
};
const server = createServer(({ url }, response) => {
  const [status, type, body] = ANSWERS[url] ?? [200, "text/plain"];
  response.writeHead(status, { "content-type": type }).flushHeaders();
  if (body !== undefined) response.end(body);
}).listen(0, "127.0.0.1");
await once(server, "listening");

const host = await startHostHere({
  extensions: [
    extension(`import { Readable } from "node:stream";
import { tool, toolset } from "golem-agent-sdk";
const at = (path: string) => "http://127.0.0.1:${server.address().port}" + path;
class Money { #cents = 5; get cents() { return this.#cents; } }
class Done {}
const get = tool({ timeout: 1000, run: (path: string) => fetch(at(path)) });
export const tools = toolset({
  get,
  status: async () => (await get.call({ path: "/missing" })).status,
  formatted: tool({ run: () => fetch(at("/json")), format: (response) => String(response.status) }),
  many: () => ({ pages: ["/json", "/latin"].map((path) => fetch(at(path))) }),
  promises: () => [1, 2].map(async (n) => ({ n, at: Promise.resolve(new Date(0)) })),
  rejected: () => [1, 2].map(async (n) => { throw new Error("no " + n); }),
  blob: () => new Blob(["a note"]),
  file: () => [new File(["[1]"], "a.json", { type: "application/json" })],
  keys: () => new Map([["a", 1]]).keys(),
  search: () => new URLSearchParams("a=1"),
  pattern: () => ({ pattern: /a+/g, bytes: new TextEncoder().encode("hi").buffer }),
  byObject: () => new Map([[{ id: 1 }, "a"], [{ id: 2 }, "b"]]),
  bare: () => new Done(),
  used: async () => { const response = await fetch(at("/json")); await response.text(); return response; },
  bytes: () => new Blob([new Uint8Array([255, 254])]),
  stream: () => Readable.from(["a"]),
  generated: () => (async function* () { yield 1; })(),
  endless: () => (function* () { for (;;) yield 1; })(),
  money: () => ({ total: new Money() }),
  callback: () => () => 1,
  outputs: () => tools.surface().filter(({ name }) => ["get", "promises"].includes(name)).map(({ output }) => output) as unknown,
});`),
  ],
});
afterAll(async () => {
  await host.close();
  server.close().closeAllConnections();
});
const answer = async (name, args = {}) => {
  const { result, error } = await post(host, `/v1/tools/${name}`, args);
  return result ?? `error: ${error.message}`;
};

test.each([
  ["get", { path: "/json" }, '{"n":1}'],
  ["get", { path: "/long-id" }, '{"id":"9007199254740993"}'],
  ["get", { path: "/latin" }, "café"],
  ["get", { path: "/empty" }, "ok"],
  ["get", { path: "/missing" }, 'error: get got a response with status 404 Not Found: {"error":"no such page"}'],
  ["get", { path: "/stalls" }, "error: get ran, but reading its result timed out after 1 s"],
  ["formatted", {}, "200"],
  ["status", {}, "404"],
  ["many", {}, '{"pages":[{"n":1},"café"]}'],
  ["rejected", {}, "error: no 1"],
  ["blob", {}, "a note"],
  ["file", {}, "[[1]]"],
  ["keys", {}, '["a"]'],
  ["search", {}, '[["a","1"]]'],
  ["pattern", {}, '{"pattern":"/a+/g","bytes":"aGk="}'],
  ["byObject", {}, '[[{"id":1},"a"],[{"id":2},"b"]]'],
  ["bare", {}, "{}"],
])("%s %j gives the model its content", async (name, args, expected) => {
  expect(await answer(name, args)).toBe(expected);
});

test.each([
  ["used", /has been read already. Return what was read/],
  ["stream", /is a stream.*use `streams`/],
  ["generated", /an async generator. Collect it/],
  ["endless", /over a million items/],
  ["money", /at total is an instance of Money.*toJSON/],
  ["callback", /is a function. Call it/],
])("%s cannot be read, and the message says that it ran", async (name, message) => {
  const text = await answer(name, {});
  expect(text).toMatch(`error: ${name} did run, but its result`);
  expect(text).toMatch(message);
  await expect(host.call(name, { path: "/image" })).rejects.toThrow(message);
});

test("a typed caller through the host gets the content, and the result's schema is the content's", async () => {
  expect(await host.call("get", { path: "/json" })).toEqual({ n: 1 });
  expect(await host.call("promises")).toEqual([1, 2].map((n) => ({ n, at: new Date(0) })));
  expect(await host.call("outputs")).toMatchObject([null, { items: { properties: { at: { format: "date-time" } } } }]);
});

test("a generator is refused at the start, with a schema too", async () => {
  const cwd = extension(`import { tool } from "golem-agent-sdk";
export const tools = { count: tool({ input: { type: "object" }, async *run() { yield 1; } }) };`);
  expect(await mistakeOf(listHere(cwd))).toMatch(/tool "count": it is a generator/);
});

describe("a program that runs out of time", () => {
  const SCRIPT = "echo so far; echo warned >&2; sleep 60";
  const source = `import { bash, program } from "golem-agent-sdk";
export const tools = { bash: bash({ timeout: 1500 }), slow: program({ command: "bash", args: ["-c", "${SCRIPT}"], timeout: 1500 }) };`;

  let programs: typeof host;
  beforeAll(async () => {
    programs = await startHostHere({ extensions: [extension(source)] });
  });
  afterAll(() => programs.close());

  test.concurrent.each([
    ["bash", { script: SCRIPT, timeout: 1 }],
    ["bash", { script: SCRIPT }],
    ["slow", {}],
  ])("keeps its output: %s %j", async (name, args) => {
    await expect(programs.call(name, args)).rejects.toMatchObject({
      kind: "timeout",
      message: expect.stringMatching(/timed out after [\d.]+ s\n\[stdout\]\nso far\n\n\[stderr\]\nwarned\n$/),
    });
  });
});
