import { expect } from "vitest";
import { eventually, hostFor, launch } from "./running.js";

/** An extension whose tools block the event loop. `nap` does so without using the processor. */
export const BLOCKERS = `import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { tool } from "golem-agent-sdk";
const nap = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
const limited = (run: () => unknown) => tool({ timeout: 1000, input: { type: "object" }, run });
export const tools = {
  loop: limited(() => { for (;;); }),
  afterAwait: limited(async () => { await sleep(10); for (;;) nap(); }),
  promises: limited(async () => { for (;;) await nap(); }),
  pattern: limited(() => /^(a+)+$/.test("a".repeat(64) + "!")),
  native: limited(() => execFileSync(process.execPath, ["-e", "const { ppid } = process; setInterval(() => ppid === process.ppid || process.exit(), 50)"])),
  waiting: limited(() => { console.log("waiting"); while (!existsSync("go")) nap(); return "done"; }),
  patient() { while (!existsSync("go")) nap(); return "done"; },
  paused: limited(() => { const stillHere = ""; debugger; return stillHere; }),
  ping: () => "pong",
  async bystander() { console.log("standing by"); await sleep(600_000); },
};`;

/** Checks that the tool is named when it has blocked for `time`, and that the process ends with every call answered. */
export async function expectHangToEnd(folder, { name, ending, time, limits }) {
  const host = await hostFor();
  const { child, printed } = await launch(host, folder, { limits });
  const bystander = host.callAsModel("bystander");
  await eventually(() => expect(printed()).toContain("standing by"));
  const answer = await host.callAsModel(name);

  expect(await child, name).toMatchObject(ending);
  const cause = `${name} has blocked the event loop for ${time}, past the time limit of 1 s`;
  expect(printed().trim().split("\n").at(-1)).toBe(
    `error: ${cause}. Ending the process, so that it can be started again.`,
  );
  const told = ending.exitCode ? `error: the extension has ended: ${cause}` : expect.stringMatching(/^error: /);
  expect([answer, await bystander]).toEqual([told, told]);
}
