import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CALLS, golemCaller, golemRequest, jsonOf } from "../calls.js";
import { Connection } from "../connection.js";
import { atMost } from "../report.js";
import { interleave } from "../sampling.js";
import { GOLEM } from "../workspace.js";

/** For the replaced process to leave, so that it takes nothing from the next sample. */
const SETTLE_MS = 500;

export async function reload({ workspace, processes, quick }) {
  const floor = await workspace.floor();
  const { folder } = await workspace.ours({ built: false });
  const file = join(folder, "functions.ts");
  const source = readFileSync(file, "utf8");
  const dev = processes.spawn([...GOLEM, "dev"], folder);
  const [, url, token] = await dev.prints(/GOLEM_URL=(\S+) GOLEM_TOKEN=(\S+)\n/);
  await dev.prints(/No language model/);
  const host = await Connection.open(url);
  const call = golemCaller(token);

  let version = 0;
  async function timeSave() {
    const greeting = `Hello ${++version}`;
    const savedAt = performance.now();
    writeFileSync(file, source.replace("Hello", greeting));
    await dev.prints(/reloaded:/);
    const { extensions } = jsonOf(await host.send(golemRequest(token, "/v1/extensions")));
    const connection = await Connection.open(extensions[0].callback_url);
    const { endAt } = await call(connection, { ...CALLS[0], result: CALLS[0].result.replace("Hello", greeting) });
    connection.close();
    await sleep(SETTLE_MS);
    return endAt - savedAt;
  }

  const timers = { ours: timeSave, floor: () => processes.timeStart(floor) };
  const samples = await interleave(timers, { rounds: quick ? 3 : 15 }, (time) => time());
  const targets = [atMost(12, samples.ours, samples.floor, "the floor's start")];
  return { rows: [{ title: "Save to serving under `golem dev` (ms)", samples, targets }] };
}
