import assert from "node:assert";
import { existsSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { atMost } from "../report.js";
import { interleave } from "../sampling.js";
import { GOLEM } from "../workspace.js";
import { SETTLE_MS, underDev } from "./reload.js";

export async function start({ workspace, processes, quick }) {
  const subjects = {
    ...(await workspace.contenders()),
    warm: await workspace.ours({ built: false }),
    cold: await workspace.ours({ built: false }),
    importing: await workspace.ours({ importing: true }),
    many: await workspace.ours({ tools: 1000 }),
    manyWarm: await workspace.ours({ tools: 1000, built: false }),
  };
  const times = await interleave(subjects, { rounds: quick ? 1 : 61 }, (subject, key) => {
    if (key === "cold") rmSync(subject.cache, { recursive: true, force: true });
    return processes.timeStart(subject);
  });
  assert(existsSync(subjects.cold.cache), "the cache is not where the cold start clears it");
  assert(!existsSync(subjects.ours.cache), "the built extension was compiled again");

  const { ours, floor, mcp, warm, cold, importing, many, manyWarm } = times;
  const besidePeers = (samples) => [atMost(1.8, samples, floor, "floor"), atMost(0.33, samples, mcp, "MCP")];
  const row = (title, samples, targets) => ({ title, samples: { ours: samples }, targets });
  const rows = [
    {
      title: "Spawn to first result, built (ms)",
      samples: times,
      targets: [atMost(1.5, ours, floor, "floor"), atMost(0.33, ours, mcp, "MCP")],
    },
    row("The same from source, warm cache (ms)", warm, besidePeers(warm)),
    row("The same built, when the extension imports this package (ms)", importing),
    row("First start from source (ms)", cold, [atMost(12, cold, floor, "floor")]),
    row("Start with 1,000 tools, built (ms)", many, [atMost(2, many, ours, "ten tools")]),
    row("Start with 1,000 tools, warm cache (ms)", manyWarm, [atMost(2, manyWarm, warm, "ten tools")]),
  ];
  return { rows };
}

/** From the spawn until the command has printed its result and ended. */
export async function call({ workspace, processes, quick }) {
  const [floor, { folder }] = [await workspace.floor(), await workspace.ours({ built: false })];
  const greet = (cwd, greeting) =>
    processes.timeCommand([...GOLEM, "call", "greet", "Ada"], cwd, `${greeting}, Ada!\n`);
  const dev = await underDev(processes, await workspace.ours({ built: false }));
  const timers = {
    ours: () => greet(folder, "Hello"),
    async saved() {
      const { greeting } = await dev.save();
      const milliseconds = await greet(dev.folder, greeting);
      await sleep(SETTLE_MS.small);
      return milliseconds;
    },
    floor: () => processes.timeStart(floor),
  };
  await sleep(SETTLE_MS.small);
  const { saved, ...samples } = await interleave(timers, { rounds: quick ? 2 : 41 }, (time) => time());
  const targetsOf = (times) => [atMost(3, times, samples.floor, "the floor's start")];
  const rows = [
    { title: "`golem call`, warm cache (ms)", samples, targets: targetsOf(samples.ours) },
    { title: "The same just after a save under `golem dev` (ms)", samples: { ours: saved }, targets: targetsOf(saved) },
  ];
  return { rows };
}

export async function largeStart({ workspace, processes, quick }) {
  const subjects = await workspace.largeProjects(500);
  const first = await processes.timeStart(subjects.ours);
  const { ours, tsx } = await interleave(subjects, { rounds: quick ? 3 : 21 }, (subject) =>
    processes.timeStart(subject),
  );
  const rows = [
    {
      title: "Start with 500 modules, warm cache (ms)",
      samples: { ours, floor: tsx },
      targets: [atMost(1, ours, tsx, "the floor under tsx")],
    },
  ];
  return { rows, notes: [`The one first start with 500 modules took ${(first / 1000).toFixed(1)} s.`] };
}
