import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { eventually, hostFor, launch } from "../support/running.js";
import { seededIntegers } from "../support/seeded.js";
import { atRest, callOnce, witness } from "../support/witness.js";

const TYPED_WITH_STREAMS = {
  "golem-call": Buffer.from(JSON.stringify({ origin: "code", chain: [], holds: [] })).toString("base64url"),
  "content-type": "application/vnd.golem.frames",
};

const PROVIDER = `
export class Slow {
  chat(model: string, _messages: unknown, _tools: unknown, context: ToolContext) {
    return tools.hang(Number(model), context);
  }
}`;

async function launchWitness() {
  const host = await hostFor();
  const golem = { provider: { id: "slow", entrypoint: "./index.ts:Slow" } };
  const { folder, journal } = witness({ more: PROVIDER, golem });
  const { url, printed } = await launch(host, folder);

  function request(path, args, headers = {}) {
    const body = JSON.stringify(args);
    const all = { host: "127.0.0.1", authorization: `Bearer ${host.token}`, "content-length": body.length, ...headers };
    const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
    return `POST ${path} HTTP/1.1\r\n${lines.join("")}\r\n${body}`;
  }

  /** `statuses` resolves, when the connection has closed, to the status of each answer on it. */
  async function send(text) {
    const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
    onTestFinished(() => void socket.destroy());
    let received = "";
    socket.on("data", (chunk) => {
      received += chunk;
    });
    const closed = new Promise((resolve) => socket.on("close", resolve));
    await once(socket, "connect");
    await new Promise((resolve) => socket.write(text, resolve));
    const statuses = closed.then(() => [...received.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => Number(status)));
    return { socket, statuses };
  }
  return { address: { url, token: host.token }, journal, printed, request, send };
}

test.for(["end", "resetAndDestroy"])("a request that stops at any byte, by %s, runs nothing", async (leave) => {
  const { address, journal, printed, request, send } = await launchWitness();
  // Without its trailing spaces the body is still valid JSON, so only its length shows that it was cut.
  const whole = `${request("/v1/tools/work", { id: 1 }, { "content-length": 10 })}  `;
  for (let length = 0; length < whole.length; length++) {
    const { socket, statuses } = await send(whole.slice(0, length));
    socket[leave]();
    expect([[], [400]]).toContainEqual(await statuses);
  }
  await atRest(address);
  expect(journal()).toEqual([]);

  await send(whole);
  await eventually(() => expect(journal()).toEqual(["started 1"]));
  expect(printed()).toBe("");
});

test("a body with a length, in chunks, empty or absent is answered once, on one connection", async () => {
  const { journal, request, send } = await launchWitness();
  const work = (id, headers) => request("/v1/tools/work", { id }, headers);
  const framed = (framing, body = "") => work(0).replace(/content-length.*/s, `${framing}\r\n${body}`);
  const { statuses } = await send(
    [
      work(1),
      framed("transfer-encoding: chunked\r\n", '4\r\n{"id\r\n4\r\n":2}\r\n0\r\n\r\n'),
      framed("content-length: 0\r\n"),
      framed(""),
      framed("content-length: 1\r\n", "{"),
      work(3, { connection: "close" }),
    ].join(""),
  );
  expect(await statuses).toEqual([200, 200, 400, 400, 400, 200]);
  const started = journal().filter((line) => line.startsWith("started"));
  expect(started.toSorted()).toEqual(["started 1", "started 2", "started 3"]);
});

test("callers that leave during their calls abort those calls, and no others", async () => {
  const { address, journal, request, send } = await launchWitness();
  const staying = await send(request("/v1/tools/hang", { id: -1 }));
  const leavers = seededIntegers(24, 0, 200).map(async (patience, id) => {
    const text = id % 2 ? request("/v1/tools/hang", { id }) : request("/v1/chat", { model: `${id}`, messages: [] });
    const { socket } = await send(text);
    await eventually(() => expect(journal()).toContain(`started ${id}`));
    await sleep(patience);
    socket[["end", "destroy", "resetAndDestroy"][id % 3]]();
    await eventually(() => expect(journal()).toContain(`aborted ${id}`));
  });
  await Promise.all(leavers);
  expect(journal().filter((line) => line.endsWith(" -1"))).toEqual(["started -1"]);
  staying.socket.destroy();
  await atRest(address);
});

test("a caller that leaves with two calls on one connection aborts both", async () => {
  const { address, journal, request, send } = await launchWitness();
  const { socket } = await send(request("/v1/tools/hang", { id: 1 }) + request("/v1/tools/hang", { id: 2 }));
  await eventually(() => expect(journal()).toHaveLength(2));
  socket.destroy();
  await atRest(address);
  expect(journal().toSorted()).toEqual(["aborted 1", "aborted 2", "started 1", "started 2"]);
});

// One test, so that its waits of 30 s overlap.
test("a stalled request gets one answer and is closed, while slow requests and long calls go on", async () => {
  const { address, journal, request, send } = await launchWitness();
  const work = (id, headers) => request("/v1/tools/work", { id }, headers);
  const longCall = await send(request("/v1/tools/hang", { id: 0 }));
  const slowBody = await send(work(1, { "content-length": 1008, connection: "close" }));
  let padding = 1000;
  const trickle = setInterval(() => padding-- && slowBody.socket.write(" "), 1000);
  onTestFinished(() => clearInterval(trickle));

  const stalled = {
    halfBody: await send(work(2).slice(0, -4)),
    noBody: await send(work(3).slice(0, -8)),
    halfChat: await send(request("/v1/chat", { model: "4" }).slice(0, -4)),
    halfFrame: await send(request("/v1/tools/copy", {}, { ...TYPED_WITH_STREAMS, "content-length": 99 })),
    halfHead: await send(work(5).slice(0, 40)),
    nothing: await send(""),
    wrongToken: await send(work(6, { authorization: "Bearer wrong" }).slice(0, -4)),
  };
  expect(await callOnce(address, "work", { id: 7 })).toEqual({ result: "worked 7" });
  // Headers have the same limit as a body, so they are given up before a body that stalls later.
  await sleep(10_000);
  const laterBody = await send(work(8).slice(0, -4));
  const first = [stalled.halfHead.statuses.then(() => "headers"), laterBody.statuses.then(() => "body")];
  expect(await Promise.race(first)).toBe("headers");
  laterBody.socket.destroy();
  for (const [name, { statuses }] of Object.entries(stalled)) {
    expect(await statuses, name).toEqual([name === "wrongToken" ? 401 : 408]);
  }

  clearInterval(trickle);
  slowBody.socket.write(" ".repeat(padding));
  expect(await slowBody.statuses).toEqual([200]);
  expect(journal().toSorted()).toEqual(["started 0", "started 1", "started 7"]);
  longCall.socket.destroy();
  await atRest(address);
}, 120_000);
