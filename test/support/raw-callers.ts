import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { hostHere } from "./in-process.js";
import { atRest, callOnce, witness } from "./witness.js";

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

/** A witness in this process, and the means to write requests to it byte by byte. */
export async function witnessWithCallers(limits) {
  const golem = { provider: { id: "slow", entrypoint: "./index.ts:Slow" } };
  const { folder, journal } = witness({ more: PROVIDER, golem });
  const host = await hostHere(folder, { limits });
  const url = host.registrations()[0].callback_url;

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
    return { socket, statuses, received: () => received };
  }
  return { address: { url, token: host.token }, journal, printed: () => host.output(), request, send };
}

/** Checks that a stalled request gets one answer and is closed, while slow requests and long calls go on. */
export async function expectStallsToEnd(limits) {
  const { address, journal, request, send } = await witnessWithCallers(limits);
  const work = (id, headers) => request("/v1/tools/work", { id }, headers);
  const longCall = await send(request("/v1/tools/hang", { id: 0 }));
  const slowBody = await send(work(1, { "content-length": 1008, connection: "close" }));
  let padding = 1000;
  const trickle = setInterval(() => padding-- && slowBody.socket.write(" "), 250);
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
  await sleep(limits ? 1500 : 10_000);
  const laterBody = await send(work(8).slice(0, -4));
  const first = [stalled.halfHead.statuses.then(() => "headers"), laterBody.statuses.then(() => "body")];
  expect(await Promise.race(first)).toBe("headers");
  laterBody.socket.destroy();
  for (const [name, { statuses }] of Object.entries(stalled)) {
    expect(await statuses, name).toEqual([name === "wrongToken" ? 401 : 408]);
  }

  expect(stalled.halfBody.received()).toContain(`stopped arriving for ${(limits?.stalledBody ?? 30_000) / 1000} s`);

  clearInterval(trickle);
  slowBody.socket.write(" ".repeat(padding));
  expect(await slowBody.statuses).toEqual([200]);
  expect(journal().toSorted()).toEqual(["started 0", "started 1", "started 7"]);
  longCall.socket.destroy();
  await atRest(address);
}
