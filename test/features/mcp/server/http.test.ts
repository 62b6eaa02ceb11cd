import { once } from "node:events";
import { request } from "node:http";
import { afterAll, describe, expect, test } from "vitest";
import { connect, MODERN, REVISIONS } from "../../../support/mcp-clients.js";
import { serveHttpHere } from "../../../support/mcp-here.js";
import { extension } from "../../../support/project.js";
import { eventually } from "../../../support/running.js";

const folder = extension(`import { log, tool, type ToolContext, toolset } from "golem-agent-sdk";
const waiting = new Map<string, () => void>();
const inner = tool({ run: (id: string) => log.warn("inner " + id) });
let grown = 0;
export const tools = toolset({
  inner,
  async work(id: string, { progress, signal }: ToolContext) {
    signal.onabort = () => console.log("gave up " + id);
    log.debug("debug " + id);
    log.info("info " + id);
    await inner.call({ id });
    progress(1, 2, id);
    progress(1, 2, "again");
    progress(2, 2);
    await new Promise<void>((resolve) => waiting.set(id, resolve));
    return "done " + id;
  },
  release: (id: string) => waiting.get(id)?.(),
  grow: (): Promise<void> => tools.add({ ["grown" + ++grown]: () => 1 }),
});`);

const server = await serveHttpHere(folder);
afterAll(() => server.stop());

const INITIALIZE = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } },
});
const PING = JSON.stringify({ jsonrpc: "2.0", id: 2, method: "ping" });

/** `fetch` cannot set `Host`. */
async function send({ url, token }, headers = {}, body = INITIALIZE) {
  const usual = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  const options = { method: "POST", agent: false, headers: { ...usual, authorization: `Bearer ${token}`, ...headers } };
  const [response] = await once(request(url, options).end(body), "response");
  await once(response.resume(), "close");
  return { status: response.statusCode, session: response.headers["mcp-session-id"] };
}

/** Starts `work`, and waits until it has reported its last step. */
async function startWork(revision, id, level) {
  const { client, ...connection } = await connect(server, revision);
  if (level && revision !== MODERN) await client.setLoggingLevel(level);
  const _meta = level && revision === MODERN ? { "io.modelcontextprotocol/logLevel": level } : {};
  const [reports, stop] = [[], new AbortController()];
  const options = { onprogress: (report) => reports.push(report), signal: stop.signal };
  const result = client.callTool({ name: "work", arguments: { id }, _meta }, options);
  result.catch(() => {});
  await eventually(() => expect(reports.at(-1)?.progress).toBe(2));
  return { ...connection, reports, stop, result };
}

describe.each(REVISIONS)("clients of %s", (revision) => {
  test("each have their own progress, log and cancellation", async () => {
    const [a, b] = [`a${revision}`, `b${revision}`];
    const [first, second] = await Promise.all([startWork(revision, a, "debug"), startWork(revision, b, "warning")]);
    first.stop.abort();
    await eventually(() => expect(server.printed()).toContain(`gave up ${a}`));
    await first.call("release", { id: b });
    expect((await second.result).content[0].text).toBe(`done ${b}`);
    expect(second.reports).toEqual([
      { progress: 1, total: 2, message: b },
      { progress: 2, total: 2 },
    ]);
    expect(first.logs.map(({ data }) => data)).toEqual([`debug ${a}`, `info ${a}`, `inner ${a}`]);
    expect(second.logs).toEqual([{ level: "warning", logger: "sample", data: `inner ${b}` }]);
    await eventually(() => expect(server.printed()).toContain(`info ${b}`));
    expect(server.printed()).not.toContain(`debug ${a}`);
  });

  test("all hear of a change of the tools", async () => {
    const heard = new Set();
    const listen = (id) =>
      connect(server, revision, {
        listChanged: { tools: { debounceMs: 0, autoRefresh: false, onChanged: () => heard.add(id) } },
      });
    const [{ call }] = await Promise.all([listen(1), listen(2)]);
    // A client opens its stream for notices some time after it has connected.
    await eventually(async () => {
      await call("grow");
      expect(heard.size).toBe(2);
    });
  });
});

test("a client that chooses no level gets no debug lines, and ending its session cancels its calls", async () => {
  const { logs, transport } = await startWork("2025", "leaver");
  expect(logs.map(({ level }) => level)).toEqual(["info", "warning"]);
  const session = transport.sessionId;
  await transport.terminateSession();
  await eventually(() => expect(server.printed()).toContain("gave up leaver"));
  expect((await send(server, { "mcp-session-id": session }, PING)).status).toBe(404);
});

test("sessions that clients leave behind make way for new ones, and one in use stays", async () => {
  const busy = await startWork("2025", "busy");
  const { session } = await send(server);
  expect((await send(server, { "mcp-session-id": session }, PING)).status).toBe(200);
  for (let count = 0; count < 300; count++) expect((await send(server)).status).toBe(200);
  expect((await send(server, { "mcp-session-id": session }, PING)).status).toBe(404);
  await busy.call("release", { id: "busy" });
  expect((await busy.result).content[0].text).toBe("done busy");
});

test.each([
  ["no token", { authorization: "" }, INITIALIZE, 401],
  ["a wrong token", { authorization: "Bearer wrong" }, INITIALIZE, 401],
  ["another Host", { host: "other.example" }, INITIALIZE, 403],
  ["another Origin", { origin: "https://other.example" }, INITIALIZE, 403],
  ["a local Origin", { origin: "http://localhost:6274" }, INITIALIZE, 200],
  ["no session", {}, PING, 400],
  ["broken JSON", {}, "{", 400],
  ["JSON that is too deep", {}, "[".repeat(5000) + "]".repeat(5000), 400],
  ["too large a body", { "content-length": String(11 * 1024 * 1024) }, "", 413],
])("a request with %s gets its status", async (_name, headers, body, status) => {
  expect((await send(server, headers, body)).status).toBe(status);
});

test("only /mcp on loopback is served", async () => {
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  expect((await send({ ...server, url: new URL("/", server.url) })).status).toBe(404);
});
