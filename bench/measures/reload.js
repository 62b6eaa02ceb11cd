import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CALLS, golemCaller, golemRequest, jsonOf, mcpCaller } from "../calls.js";
import { Connection } from "../connection.js";
import { atMost } from "../report.js";
import { interleave } from "../sampling.js";
import { GOLEM } from "../workspace.js";

/** For the old process to leave and the next to be made ready, so that neither takes anything from another sample. */
export const SETTLE_MS = { small: 1000, large: 2000, first: 4000 };

export async function reload({ workspace, processes, quick }) {
  const floor = await workspace.floor();
  const small = await underDev(processes, await workspace.ours({ built: false }));
  const large = await underDev(processes, (await workspace.largeProjects(500)).ours);
  const watched = await underTsxWatch(processes, workspace.watchedMcp());
  await sleep(SETTLE_MS.first);

  const timers = {
    ours: saver(small, SETTLE_MS.small),
    large: saver(large, SETTLE_MS.large),
    mcp: saver(watched, 0),
    floor: () => processes.timeStart(floor),
  };
  const samples = await interleave(timers, { rounds: quick ? 2 : 21 }, (time) => time());
  const rows = [
    {
      title: "Save to serving under `golem dev`, or `tsx watch` (ms)",
      samples,
      targets: [
        atMost(2.5, samples.ours, samples.floor, "the floor's start"),
        atMost(1, samples.ours, samples.mcp, "MCP"),
      ],
    },
    {
      title: "The same with 500 modules, one changed (ms)",
      samples: { ours: samples.large },
      targets: [atMost(2, samples.large, samples.ours, "one file")],
    },
  ];
  return { rows };
}

/** Gives `save`, which changes a tool's answer and waits until the new version listens. */
function withSave({ folder, nextServer }) {
  const file = join(folder, "functions.ts");
  const source = readFileSync(file, "utf8");
  let version = 0;
  async function save() {
    const greeting = `Hello ${++version}`;
    const savedAt = performance.now();
    writeFileSync(file, source.replace("Hello", greeting));
    return { greeting, savedAt, ...(await nextServer()) };
  }
  return { folder, save };
}

/** Gives a function that times how long the new answer takes to come after a save. */
function saver({ save }, settleMs) {
  return async () => {
    const { greeting, savedAt, url, call } = await save();
    const connection = await Connection.open(url);
    const { endAt } = await call(connection, { ...CALLS[0], result: CALLS[0].result.replace("Hello", greeting) });
    connection.close();
    await sleep(settleMs);
    return endAt - savedAt;
  };
}

export async function underDev(processes, { folder }) {
  const dev = processes.spawn([...GOLEM, "dev"], folder);
  const [, url, token] = await dev.prints(/GOLEM_URL=(\S+) GOLEM_TOKEN=(\S+)\n/);
  await dev.prints(/No language model/);
  async function nextServer() {
    const host = await Connection.open(url);
    await dev.prints(/reloaded:/);
    const { extensions } = jsonOf(await host.send(golemRequest(token, "/v1/extensions")));
    host.close();
    return { url: extensions[0].callback_url, call: golemCaller(token) };
  }
  return withSave({ folder, nextServer });
}

async function underTsxWatch(processes, { folder, command }) {
  // It passes SIGTERM on to the server, which SIGKILL would leave behind.
  const watcher = processes.spawn(command, folder, "SIGTERM");
  async function nextServer() {
    const [, url] = await watcher.prints(/listening at (\S+)\n/);
    return { url, call: await mcpCaller(url) };
  }
  await nextServer();
  return withSave({ folder, nextServer });
}
