import assert from "node:assert";
import { oneByOne, openConnections } from "../load.js";
import { atMost, figure } from "../report.js";
import { interleave, mapValues, median } from "../sampling.js";

/** What counts as unchanged. */
const NOISE = 1.1;

export async function latency({ workspace, processes, quick }) {
  const subjects = {
    ...(await workspace.contenders()),
    many: await workspace.ours({ tools: 1000 }),
    unstalled: await workspace.python({ nagle: false }),
  };
  const lines = await mapValues(subjects, async (subject) => {
    const server = await processes.launch(subject);
    const [connection] = await openConnections(server, 1);
    return { server, connection };
  });
  assert.equal(lines.many.server.tools.length, 1000);

  const plan = quick ? { rounds: 3, warmUp: 2 } : { rounds: 21, warmUp: 6 };
  const runs = await interleave(lines, plan, async ({ server, connection }) => {
    const timings = await oneByOne(server, connection, 250);
    const microseconds = (part) => 1000 * median(timings.map((timing) => timing[part]));
    return { whole: microseconds("whole"), afterHead: microseconds("afterHead") };
  });

  const samples = await mapValues(runs, (each) => each.map(({ whole }) => whole));
  const { ours, floor, many, unstalled } = samples;
  const gap = (key) => `${figure(median(runs[key].map(({ afterHead }) => afterHead)))} µs`;
  return {
    rows: [
      { title: "Median latency, one call after another (µs)", samples, targets: [atMost(1.3, ours, floor, "floor")] },
      { title: "The same, Python with `TCP_NODELAY` (µs)", samples: { python: unstalled } },
      {
        title: "The same with 1,000 tools (µs)",
        samples: { ours: many },
        targets: [atMost(NOISE, many, ours, "ten tools")],
      },
    ],
    notes: [
      `The Python SDK writes an answer's head and body apart. The body came ${gap("python")} after the head, ` +
        `and ${gap("unstalled")} after it with \`TCP_NODELAY\` on its socket.`,
    ],
  };
}
