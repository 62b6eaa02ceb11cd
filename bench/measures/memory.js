import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { openConnections, saturate } from "../load.js";
import { atMost, figure } from "../report.js";
import { interleave, mapValues, median } from "../sampling.js";

/** Each process has answered one call and, MCP's aside, sent its first heartbeat. */
export async function idle({ workspace, processes, host, quick }) {
  const beats = [];
  const servers = await interleave(
    await workspace.contenders(),
    { rounds: quick ? 1 : 3, warmUp: 0 },
    async (subject) => {
      const server = await processes.launch(subject);
      if (server.name) beats.push(server.until(once(host.events, `heartbeat ${server.name}`)));
      await openConnections(server, 1);
      return server;
    },
  );
  await Promise.all(beats);
  await sleep(1000);
  const samples = await mapValues(servers, (each) => each.map((server) => server.memory()));
  const targets = [atMost(1.5, samples.ours, samples.floor, "floor")];
  return { rows: [{ title: "Idle memory, heartbeat running (MB)", samples, targets }] };
}

/** The peers would take many minutes over a million calls, so only the floor runs beside this package. */
export async function growth({ workspace, processes, quick }) {
  const total = quick ? 100_000 : 1_000_000;
  const loads = await mapValues({ ours: await workspace.ours(), floor: await workspace.floor() }, async (subject) => {
    const server = await processes.launch(subject);
    return { server, connections: await openConnections(server) };
  });
  const readings = await interleave(loads, { rounds: 200, warmUp: 0 }, async ({ server, connections }) => {
    await saturate(server, connections, { calls: total / 200 });
    return server.memory();
  });

  // Memory rises and falls with the collector, so each figure is the median of the five readings that end there.
  const early = await mapValues(readings, (each) => each.slice(15, 20));
  const middle = await mapValues(readings, (each) => each.slice(95, 100));
  const late = await mapValues(readings, (each) => each.slice(-5));
  const change = median(late.ours) / median(early.ours) - 1;
  const target = { text: `${change < 0 ? "" : "+"}${(100 * change).toFixed(1)}% (at most +10%)`, holds: change <= 0.1 };
  return {
    rows: [
      { title: `Memory after ${figure(total / 10)} calls (MB)`, samples: early },
      { title: `Memory after ${figure(total / 2)} calls (MB)`, samples: middle },
      { title: `Memory after ${figure(total)} calls (MB)`, samples: late, targets: [target] },
    ],
  };
}
