import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { expectStallsToEnd, witnessWithCallers } from "../../support/raw-callers.js";
import { eventually } from "../../support/running.js";
import { seededIntegers } from "../../support/seeded.js";
import { atRest } from "../../support/witness.js";

test.for(["end", "resetAndDestroy"])("a request that stops at any byte, by %s, runs nothing", async (leave) => {
  const { address, journal, printed, request, send } = await witnessWithCallers();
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
  const { journal, request, send } = await witnessWithCallers();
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
  const { address, journal, request, send } = await witnessWithCallers();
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
  const { address, journal, request, send } = await witnessWithCallers();
  const { socket } = await send(request("/v1/tools/hang", { id: 1 }) + request("/v1/tools/hang", { id: 2 }));
  await eventually(() => expect(journal()).toHaveLength(2));
  socket.destroy();
  await atRest(address);
  expect(journal().toSorted()).toEqual(["aborted 1", "aborted 2", "started 1", "started 2"]);
});

test("a stalled request gets one answer and is closed, while slow requests and long calls go on", () =>
  expectStallsToEnd({ stalledBody: 2000 }));
