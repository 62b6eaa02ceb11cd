import { once } from "node:events";
import { createServer } from "node:http";
import { Client, GolemError } from "golem-agent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { sweepTurn, TURN_CUTS } from "../../support/cuts.js";
import { startRelay } from "../../support/relay.js";
import { eventually, hostFor } from "../../support/running.js";

async function follow(client, turnId) {
  const events = [];
  try {
    for await (const event of client.streamTurn(turnId)) events.push(event);
  } catch (error) {
    events.push(error);
  }
  return events;
}

test.for(TURN_CUTS)(
  "a connection %s at every 19th byte of the host's answers never repeats a turn or spoils its reply",
  ([, reset]) => sweepTurn(reset, 19),
);

const LOG = { line: "[look] {}", name: "look", args: "{}", result: "é🦊" };
const sse = (name, data) => `event: ${name}\ndata: ${JSON.stringify(data)}\n\n`;

test.for([
  ["done", { text: "fin 🦊" }, { type: "done", text: "fin 🦊" }],
  ["error", { error: "no 🦊" }, new GolemError("no 🦊")],
])("a stream that ends cleanly at any byte before its %s gives each event once", async ([name, data, last]) => {
  const stream = Buffer.from(sse("log", LOG) + sse("log", LOG) + sse(name, data));
  const opened = new Map();
  // The turn's id is the length of its first stream. Its second ends at half of that, and its third is whole.
  const server = createServer((request, response) => {
    const length = Number(request.url.split("/").at(-1));
    opened.set(length, (opened.get(length) ?? 0) + 1);
    response.setHeader("connection", "close");
    response.end(stream.subarray(0, [length, length >> 1][opened.get(length) - 1]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const client = new Client(`http://127.0.0.1:${server.address().port}`);

  const lengths = [...stream.keys()];
  const logged = { type: "log", ...LOG };
  for (const events of await Promise.all(lengths.map((length) => follow(client, `${length}`)))) {
    expect(events).toEqual([logged, logged, last]);
  }
  expect([...opened.values()]).toEqual(lengths.map(() => 3));
});

test("an aborted wait for a silent turn closes its stream, and does not open another", async () => {
  const relay = await startRelay((await hostFor()).url, { silent: true });
  const stop = new AbortController();
  const next = new Client(relay.url).streamTurn("t", { signal: stop.signal }).next();
  await eventually(() => expect(relay.unanswered("GET /v1/turns/t")).toHaveLength(1));
  stop.abort(new Error("enough"));
  await expect(next).rejects.toThrow("enough");
  await relay.allClosed();
  expect(relay.unanswered("GET")).toHaveLength(1);
});
