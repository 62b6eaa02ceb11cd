import { CONNECTIONS, launchWarm, saturate } from "../load.js";
import { atLeast } from "../report.js";
import { interleave, mapValues, median } from "../sampling.js";

export async function throughput({ workspace, processes, quick }) {
  const subjects = {
    ...(await workspace.contenders()),
    guarded: await workspace.ourGuarded(),
    unstalled: await workspace.python({ nagle: false }),
  };
  const loads = await mapValues(subjects, (subject) => launchWarm({ processes, quick }, subject));
  const plan = quick ? { rounds: 3, milliseconds: 400 } : { rounds: 15, milliseconds: 1000 };
  const runs = await interleave(loads, plan, ({ server, connections }) => saturate(server, connections, plan));

  const samples = await mapValues(runs, (each) => each.map(({ perSecond }) => perSecond));
  const { ours, floor, mcp, guarded, unstalled } = samples;
  const targets = [atLeast(0.6, ours, floor, "floor"), atLeast(3.5, ours, mcp, "MCP")];
  const costs = await mapValues(runs, (each) => each.map(({ microsecondsEach }) => microsecondsEach));
  const share = (side) => `${Math.round(100 * median(runs.floor.map((run) => run[side])))}%`;
  return {
    rows: [
      { title: `Calls a second at ${CONNECTIONS} connections`, samples, targets },
      {
        title: "The same with one middleware, a permission rule and Zod schemas",
        samples: { ours: guarded },
        targets: [atLeast(0.5, guarded, floor, "floor"), atLeast(3.5, guarded, mcp, "MCP")],
      },
      { title: "The same, Python with `TCP_NODELAY`", samples: { python: unstalled } },
      { title: "Processor time for each of those calls (µs)", samples: costs },
    ],
    notes: [
      `Under load the floor used ${share("serverShare")} of a core, and the load generator ${share("generatorShare")}.`,
    ],
  };
}
