import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { startHost } from "golem-agent-sdk/testing";
import { describe, expect, test } from "vitest";
import { fakeHost } from "./support/fake-host.js";
import { freePort } from "./support/free-port.js";
import { extension, golem, write } from "./support/project.js";
import { background, dev, eventually, hostFor, launch, stopsListening } from "./support/running.js";

/** `note` adds to a file that outlives the process, so that it shows the order across processes too. */
const withHooks = (body) => `import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { onStart, onStop } from "golem-agent-sdk";
const note = (text: string) => appendFileSync("notes.txt", text + "\\n");
const until = async (file: string) => { while (!existsSync(file)) await sleep(20); };
${body}`;

const place = (folder, line) => `${join(realpathSync(folder), "index.ts")}:${line}`;
const notesOf = (folder) => readFileSync(join(folder, "notes.txt"), "utf8").trim().split("\n");

test("start hooks run in order before the registration, and stop hooks in reverse after the last call", async () => {
  const folder = extension(
    withHooks(`
onStart(async () => { note("open a"); await until("go"); note("a is open"); });
onStop(() => note("close a"));
onStart(({ signal }) => { note("open b"); signal.onabort = () => note("aborted"); });
onStop(async () => { await sleep(50); note("close b"); });
export async function tools() { note("call"); await until("finish"); note("call ends"); return "done"; }`),
  );
  const host = await hostFor();
  const launching = launch(host, folder);
  await eventually(() => expect(notesOf(folder)).toEqual(["open a"]));
  expect(host.registrations()).toEqual([]);
  write(folder, { go: "" });
  const { child, url } = await launching;
  const call = host.call("tools");
  await eventually(() => expect(notesOf(folder)).toContain("call"));

  child.kill("SIGTERM");
  await stopsListening(url);
  write(folder, { finish: "" });

  expect([await call, (await child).exitCode]).toEqual(["done", 0]);
  expect(notesOf(folder).join(", ")).toBe("open a, a is open, open b, call, call ends, aborted, close b, close a");
});

test("a start hook that throws stops the start with its message, and only what had started is stopped", async () => {
  const cwd = extension(
    withHooks(`
onStart(() => note("open a"));
onStop(() => note("close a"));
onStart(function openB() { throw new Error("b is locked"); });
onStop(() => note("close b"));
onStart(() => note("open c"));
export const tools = () => 1;`),
  );
  const host = await fakeHost();
  const { exitCode, stderr } = await golem([], { cwd, env: host.env });
  expect([exitCode, stderr]).toEqual([1, `golem: the start hook openB at ${place(cwd, 9)} failed: b is locked`]);
  expect([notesOf(cwd), host.registered]).toEqual([["open a", "close a"], []]);
  await expect(startHost({ extensions: [cwd] })).rejects.toThrow("b is locked");
});

test("a slow start hook is named, and a stop aborts it", async () => {
  const cwd = extension(
    withHooks(`
onStop(() => note("close a"));
onStart(function download({ signal }) { return sleep(600_000, 0, { signal }); });
export const tools = () => 1;`),
  );
  const host = await fakeHost();
  const { child, printed } = background([], { cwd, env: host.env });
  await eventually(() =>
    expect(printed()).toContain(`the start hook download at ${place(cwd, 8)} has not finished after 5 s`),
  );
  child.kill("SIGTERM");
  expect([(await child).exitCode, notesOf(cwd), host.registered]).toEqual([0, ["close a"], []]);
});

test("a stop hook that throws or never ends is named, and the others still run", async () => {
  const folder = extension(
    withHooks(`
onStop(() => note("closed"));
onStop(function flush() { return sleep(600_000); });
onStop(function unlock() { throw new Error("no lock"); });
export const tools = () => 1;`),
  );
  const { child, printed } = await launch(await hostFor(), folder);
  child.kill("SIGTERM");
  expect([(await child).exitCode, notesOf(folder)]).toEqual([0, ["closed"]]);
  expect(printed()).toContain(`error: the stop hook unlock at ${place(folder, 9)} failed: Error: no lock`);
  expect(printed()).toContain(
    `the stop hook flush at ${place(folder, 8)} had not finished when the 3 s for stop hooks ran out.`,
  );
});

test("a tool may add a stop hook, but it is too late for a start hook", async () => {
  const folder = extension(
    withHooks(`export const tools = { open() { onStop(() => note("closed")); }, late() { onStart(() => {}); } };`),
  );
  const host = await hostFor(folder);
  await host.call("open");
  expect(await host.callAsModel("late")).toContain("onStart() was called after the extension had started");
  await host.close();
  expect(notesOf(folder)).toEqual(["closed"]);
});

test("the kit restarts an extension gently, or with SIGKILL, which runs no stop hook", async () => {
  const source = withHooks(`onStart(() => note("start")); onStop(() => note("stop"));
export const tools = { pid: () => process.pid };`);
  const [folder, other] = [extension(source), extension(source.replace("pid:", "otherPid:"), { name: "other" })];
  const host = await hostFor(folder, other);
  const pids = [await host.call("pid")];
  for (const kill of [false, true]) {
    await host.restart({ extension: "sample", kill });
    pids.push(await host.call("pid"));
  }
  expect(new Set(pids).size).toBe(3);
  expect([notesOf(folder), notesOf(other)]).toEqual([["start", "stop", "start", "start"], ["start"]]);
  await expect(host.restart({ extension: "smaple" })).rejects.toThrow("It has: sample, other.");
});

describe("under dev", () => {
  const holder = (version, port, more = "") =>
    withHooks(`import { once } from "node:events";
import { createServer } from "node:net";
const server = createServer();
onStart(async () => { await once(server.listen(${port}, "127.0.0.1"), "listening"); note("start ${version}"); });
onStop(async () => { await sleep(300); await once(server.close(), "close"); note("stop ${version}"); });
${more}
export const tools = {
  version: () => "${version}",
  async slow() { console.log("slow has begun"); await until("go"); note("call ends"); return "${version}"; },
};`);

  test("the old version's calls and stop hooks end before the new one's start hooks begin", async () => {
    const port = await freePort();
    const cwd = extension(holder("v1", port));
    const { shows, say } = await dev(cwd);
    const slow = say("slow");
    await shows("slow has begun");

    write(cwd, { "index.ts": holder("v2", port) });
    await shows("waits for the old one");
    const meanwhile = say("version");
    write(cwd, { go: "" });

    expect([await slow, await meanwhile]).toEqual(["v1", "v2"]);
    expect(notesOf(cwd)).toEqual(["start v1", "call ends", "stop v1", "start v2"]);
  });

  test("when the new start fails, the last good version is started again", async () => {
    const port = await freePort();
    const cwd = extension(holder("v1", port));
    const { shows, say } = await dev(cwd);

    write(cwd, { "index.ts": holder("v2", port, 'onStart(() => { throw new Error("bad migration"); });') });
    await shows(/bad migration[\s\S]*Starting the last good version again/);
    expect(await say("version")).toBe("v1");
    expect(notesOf(cwd)).toEqual(["start v1", "stop v1", "start v2", "stop v2", "start v1"]);

    write(cwd, { "index.ts": holder("v3", port) });
    await eventually(async () => expect(await say("version")).toBe("v3"));
  });

  test("a version that does not load leaves the old one running", async () => {
    const port = await freePort();
    const cwd = extension(holder("v1", port));
    const { shows, say } = await dev(cwd);
    write(cwd, { "index.ts": holder("v2", port, 'throw new Error("oops");') });
    await shows(/oops[\s\S]*The last good version keeps serving/);
    expect([await say("version"), notesOf(cwd)]).toEqual(["v1", ["start v1"]]);
  });

  test("a newer save replaces a start hook that is still waiting", async () => {
    const port = await freePort();
    const cwd = extension(holder("v1", port));
    const { say } = await dev(cwd);
    write(cwd, { "index.ts": holder("v2", port, "onStart(() => sleep(600_000));") });
    await eventually(() => expect(notesOf(cwd)).toContain("start v2"));
    write(cwd, { "index.ts": holder("v3", port) });
    expect(await say("version")).toBe("v3");
    expect(notesOf(cwd)).toEqual(["start v1", "stop v1", "start v2", "stop v2", "start v3"]);
  });
});
