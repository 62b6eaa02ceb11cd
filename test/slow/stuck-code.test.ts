import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { BLOCKERS, expectHangToEnd } from "../support/blockers.js";
import { extension, write } from "../support/project.js";
import { background, dev, eventually, hostFor, launch } from "../support/running.js";

async function pastItsLimit() {
  await expectHangToEnd(extension(BLOCKERS), { name: "afterAwait", ending: { exitCode: 1 }, time: "10 s" });
}

async function withinItsLimit() {
  const folder = extension(BLOCKERS);
  const host = await hostFor(folder);
  const call = host.call("patient");
  await eventually(() => expect(host.output()).toContain("warning: patient has blocked the event loop for 10 s."));
  write(folder, { go: "" });
  expect(await call).toBe("done");
}

const NAP = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10)";

// It outlasts every limit of a stop.
async function synchronousCallAtASave() {
  const version = (name) => `import { existsSync } from "node:fs";
export const tools = { version: () => "${name}", slow() { console.log("begun"); while (!existsSync("go")) ${NAP}; return "${name}"; } };`;
  const cwd = extension(version("v1"));
  const { shows, say } = await dev(cwd);
  const slow = say("slow");
  await shows("begun");
  write(cwd, { "index.ts": version("v2") });
  await shows("reloaded");
  await sleep(12_000);
  expect(await say("version")).toBe("v2");
  write(cwd, { go: "" });
  expect(await slow).toBe("v1");
}

async function slowStartUnderDev() {
  const version = (top, value) => `${top}\nexport const tools = { ping: () => ${value} };`;
  const cwd = extension(version("", 1));
  const { shows, say } = await dev(cwd);
  write(cwd, { "index.ts": version("await new Promise(() => setInterval(() => {}, 1000));", 1) });
  await shows("has not finished after 5 s");
  write(cwd, { "index.ts": version("", 2) });
  await eventually(async () => expect(await say("ping")).toBe("2"));
}

async function callAndStopHookAtAStop() {
  const host = await hostFor();
  const source = `import { onStop } from "golem-agent-sdk";
onStop(() => new Promise(() => {}));
export const tools = { hang: () => new Promise(() => console.log("hanging")) };`;
  const { child, printed } = await launch(host, extension(source));
  const answer = host.callAsModel("hang");
  await eventually(() => expect(printed()).toContain("hanging"));
  // `child.kill` would follow the signal with a SIGKILL after 5 s.
  process.kill(child.pid, "SIGTERM");
  expect([await answer, (await child).exitCode]).toEqual(["error: the extension is shutting down", 0]);
  expect(printed()).toContain("had not finished when the 3 s for stop hooks ran out.");
}

async function ctrlCInACall(before) {
  const folder = extension(`export const tools = {
  async spin() { ${before} console.log("spinning"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20_000); },
};`);
  const { child, printed } = background(["call", "spin"], { cwd: folder });
  await eventually(() => expect(printed()).toContain("spinning"));
  child.kill("SIGINT");
  expect(await child).toMatchObject({ exitCode: 130, stderr: expect.stringContaining("did not stop") });
}

// One test, so that its waits overlap.
test("code that is stuck in a call, a start or a stop meets the real time limits", async () => {
  await Promise.all([
    pastItsLimit(),
    withinItsLimit(),
    synchronousCallAtASave(),
    slowStartUnderDev(),
    callAndStopHookAtAStop(),
    ctrlCInACall(""),
    ctrlCInACall("await new Promise(setImmediate);"),
  ]);
}, 90_000);

// That is more than a string can hold.
test("600 MB of output with no newline is cut, under dev and in the kit", async () => {
  const folder = extension(`import { once } from "node:events";
export const tools = {
  async flood() {
    const megabyte = "x".repeat(1 << 20);
    for (let count = 0; count < 600; count++) if (!process.stdout.write(megabyte)) await once(process.stdout, "drain");
    console.log("\\nthe next line");
  },
};`);
  const { shows, say, printed } = await dev(folder);
  const host = await hostFor(folder);
  await say("flood");
  await shows("the next line");
  await host.call("flood");
  await eventually(() => expect(host.output()).toContain("the next line"));
  for (const output of [printed(), host.output()]) expect(output.length).toBeLessThan(100_000);
});
