import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { text as textOf } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { afterAll, describe, expect, test } from "vitest";
import { startHostHere } from "../../../support/in-process.js";
import { arrival, onlyServers, script } from "../../../support/mcp-imports.js";
import { answer, result, textResult } from "../../../support/mcp-servers/rough-server.js";

const EVENTS = { "content-type": "text/event-stream" };
const JSON_TYPE = { "content-type": "application/json" };
const LONG = "9007199254740993";
const FINE = textResult("ID", "fine").replace('"ID"', "ID");
const structured = (json) => `{"jsonrpc":"2.0","id":ID,"result":{"content":[],"structuredContent":${json}}}`;

let sentBytes = 0;
let sharedStream: ServerResponse;
/** If set, these answer the next call and the attempts to resume it. */
let onCall: ((response: ServerResponse, id: number) => void) | undefined;
let onResume: (response: ServerResponse, request: IncomingMessage) => void;

async function send(pieces, response, end) {
  const counted = Readable.from(pieces, { highWaterMark: 1 }).on("data", ({ length }) => (sentBytes += length));
  await pipeline(counted, response, { end }).catch(() => {});
}

function* asEvent(pieces) {
  yield "data: ";
  yield* pieces;
  yield "\n\n";
}

const server = createServer(async (request, response) => {
  if (request.url === "/sse") {
    sharedStream = response.writeHead(200, EVENTS).setMaxListeners(0);
    return void response.write("event: endpoint\ndata: /messages\n\n");
  }
  if (request.method === "GET")
    return request.headers["last-event-id"] ? onResume(response, request) : void response.writeHead(405).end();
  const json = await textOf(request);
  const { id, method } = JSON.parse(json);
  const special = method === "tools/call" && onCall;
  if (special) onCall = undefined;
  if (special) return special(response, id);
  if (id === undefined || request.url === "/messages") response.writeHead(202).end();
  if (id === undefined) return;
  if (request.url === "/messages") await send(asEvent(answer(json)), sharedStream, false);
  else if (request.url === "/json") await send(answer(json), response.writeHead(200, JSON_TYPE), true);
  else await send(asEvent(answer(json)), response.writeHead(200, EVENTS), true);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${server.address().port}`;
const mcpServers = {
  stdio: script("rough-server.js"),
  json: { url: `${origin}/json` },
  events: { url: `${origin}/events` },
  sse: { url: `${origin}/sse`, type: "sse" },
};
const host = await startHostHere({ extensions: [onlyServers(mcpServers)] });
afterAll(async () => {
  await host.close();
  server.close().closeAllConnections();
});
for (const name of Object.keys(mcpServers)) await arrival(host, `${name}_say`);

describe.each(Object.keys(mcpServers))("on %s", (name) => {
  const say = (text) => host.call(`${name}_say`, { text });

  test("NaN and Infinity arrive as strings, and the same words in a string are left alone", async () => {
    const value = await say(structured('{"a":NaN,"b":[-Infinity,Infinity],"c":"NaN \\" NaN"}'));
    expect(value).toEqual({ a: "NaN", b: ["-Infinity", "Infinity"], c: 'NaN " NaN' });
  });

  test.each([
    ["is cut off", '{"jsonrpc":"2.0","id":ID,"result":{"content":['],
    ["has a bare word, and its id last", '{"result":{"content":None},"jsonrpc":"2.0","id":ID}'],
    ["is cut off before its id", '{"result":{"content":['],
    ["has a null result", '{"jsonrpc":"2.0","id":ID,"result":null}'],
    ["has a string as its error", '{"jsonrpc":"2.0","id":ID,"error":"no good"}'],
    ["has neither", '{"jsonrpc":"2.0","id":ID}'],
  ])("an answer that %s fails its call, and the next works", async (_, text) => {
    await expect(say(text)).rejects.toThrow(`MCP server "${name}" gave an answer that cannot be used`);
    expect(await say(FINE)).toBe("fine");
  });

  test("an error with no id fails the call", async () => {
    const text = '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}';
    await expect(say(text)).rejects.toThrow("Parse error");
  });

  test("a 64-bit id keeps its digits, passes the output schema, and can be passed back", async () => {
    const text = structured(`{"id":${LONG},"code":"${LONG}"}`);
    expect(await host.call(`${name}_typed`, { text })).toEqual({ id: LONG, code: LONG });
    expect(await host.callAsModel(`${name}_typed`, { text })).toContain(`"id":"${LONG}"`);
    const sent = await host.callAsModel(`${name}_echo`, { id: LONG, text: LONG, either: LONG });
    expect(sent).toBe(`{"id":${LONG},"text":"${LONG}","either":"${LONG}"}`);
    const error = `{"jsonrpc":"2.0","id":ID,"error":{"code":1,"message":"taken","data":{"by":${LONG}}}}`;
    await expect(say(error)).rejects.toMatchObject({ payload: { by: LONG } });
    await expect(host.call(`${name}_typed`, { text: structured('{"id":"x"}') })).rejects.toThrow("output schema");
  });

  test("a long decimal keeps its digits, and can be passed back", async () => {
    for (const amount of ["12345678901234567.89", "1e400"]) {
      expect(await host.call(`${name}_typed`, { text: structured(`{"id":1,"amount":${amount}}`) })).toEqual({
        id: 1,
        amount,
      });
      expect(await host.callAsModel(`${name}_echo`, { amount })).toBe(`{"amount":${amount}}`);
    }
  });

  test("an answer of 200 MiB is refused at the limit, and the next call works", async () => {
    sentBytes = 0;
    await expect(host.call(`${name}_huge`)).rejects.toThrow("larger than 64 MiB");
    expect(sentBytes).toBeLessThan(100 * 2 ** 20);
    expect(await say(FINE)).toBe("fine");
  });
});

describe("on stdio", () => {
  const say = (text) => host.call("stdio_say", { text });

  test.each(["Downloading... ", '50%\r{"id": 7} ', "\uFEFF"])("an answer is found behind %j", async (noise) => {
    expect(await say(noise + FINE)).toBe("fine");
  });

  test("other JSON-RPC that the server prints is not taken for the answer", async () => {
    const others = Array.from({ length: 100 }, (_, id) => `upstream: ${textResult(id, "wrong")}\n`).join("");
    const cutShort = 'sending {"jsonrpc":"2.0","id":ID,"result":{"cont…\n';
    expect(await say(`${others}${cutShort}{"error":"a log line"}\n${FINE}`)).toBe("fine");
  });

  test("a broken answer with no id does not fail another call", async () => {
    const calls = [say('{"result":{"content":['), host.call("stdio_block", { text: "50" })];
    expect(await Promise.allSettled(calls)).toMatchObject([{ status: "rejected" }, { status: "fulfilled" }]);
  });

  test("a server that closes its output is started again", async () => {
    const pid = await host.call("stdio_pid");
    await expect(host.call("stdio_mute")).rejects.toMatchObject({ kind: "unavailable" });
    expect(await host.call("stdio_pid")).not.toBe(pid);
  });
});

describe("over HTTP", () => {
  const primed = (response) => response.writeHead(200, EVENTS).end("id: 1\nretry: 1\ndata: \n\n");

  test.each([
    ["a stream that ends", (response) => response.writeHead(200, EVENTS).end(": working\n\n"), "stream ended"],
    [
      "a cut stream",
      (response) => response.writeHead(200, EVENTS).write("data: {", () => response.destroy()),
      "stream ended",
    ],
    ["cut JSON", (response) => response.writeHead(200, JSON_TYPE).write("{", () => response.destroy()), "not answer"],
    ["another request's result", (response) => response.writeHead(200, JSON_TYPE).end(result(-1, {})), "no result"],
    ["a bare 202", (response) => response.writeHead(202).end(), "status 202"],
    ["a 204", (response) => response.writeHead(204).end(), "content type"],
    [
      "an endless page",
      (response) => response.writeHead(200, { "content-type": "text/html" }).write("<p>"),
      "text/html",
    ],
  ])("%s fails the call", async (_, mishandle, message) => {
    onCall = mishandle;
    await expect(host.call("events_pid")).rejects.toThrow(message);
  });

  test.each([
    ["refused", (response) => response.writeHead(500).end()],
    ["not supported", (response) => response.writeHead(405).end()],
    ["always empty", (response) => response.writeHead(200, EVENTS).end()],
  ])("a call fails when resuming its stream is %s", async (_, mishandle) => {
    [onCall, onResume] = [primed, mishandle];
    await expect(host.call("events_pid")).rejects.toThrow("stream ended before the result");
  });

  test("a stream is resumed from its last event for as long as the server says to come back", async () => {
    const resumedFrom = [];
    onCall = (first, id) => {
      onResume = (response, { headers }) => {
        const isReady = resumedFrom.push(headers["last-event-id"]) === 5;
        response.writeHead(200, EVENTS).end(isReady ? `data: ${textResult(id, "late")}\n\n` : "retry: 1\n\n");
      };
      primed(first);
    };
    expect(await host.call("events_pid")).toBe("late");
    expect(resumedFrom).toEqual(["1", "1", "1", "1", "1"]);
  });

  test("a call fails when the older transport's stream ends, and the next works", async () => {
    onCall = (response) => response.writeHead(202).end(() => sharedStream.end());
    await expect(host.call("sse_pid")).rejects.toMatchObject({ kind: "unavailable" });
    expect(await host.call("sse_say", { text: FINE })).toBe("fine");
  });

  test.each(["events", "sse"])("a 429 or a 502 on %s gives the status", async (name) => {
    onCall = (response) => response.writeHead(429, { "retry-after": "30" }).end("slow down");
    await expect(host.call(`${name}_pid`)).rejects.toMatchObject({
      message: `MCP server "${name}" answered with status 429 Too Many Requests (Retry-After: 30): slow down`,
      payload: { status: 429 },
    });
    onCall = (response) => response.writeHead(502).end();
    await expect(host.call(`${name}_pid`)).rejects.toThrow(/status 502 Bad Gateway$/);
  });
});
