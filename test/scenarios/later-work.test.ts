import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { precompiled } from "../support/in-process.js";
import { inspector } from "../support/inspector.js";
import { idIn, lastText, stored, WORKER_SOURCE, worker } from "../support/later-work.js";
import { extension, golem, temporaryFolder, withPackages } from "../support/project.js";
import { dev, eventually, hostFor } from "../support/running.js";

const ownWorker = (more = "") => withPackages(extension(WORKER_SOURCE + more, { name: "worker" }), ["golem-agent-sdk"]);

test("after a SIGKILL a task is told as interrupted, and an idempotent one runs again, once", async () => {
  const host = await hostFor(worker);
  const hasRun = (...names) => eventually(async () => expect(await host.call("runs")).toEqual(names));
  host.script(
    [
      { call: "mirror", args: { name: "m" } },
      { call: "sync", args: { name: "s" } },
    ],
    "Begun.",
    lastText,
    lastText,
  );
  await host.send("Go.", { conversation: "chat:7", channel: "chat" });
  await hasRun("m", "s");
  await host.restart({ kill: true });
  expect(await host.nextTurn()).toMatchObject({
    conversation: "chat:7",
    text: expect.stringContaining("(mirror) has ended: it was interrupted"),
  });
  await hasRun("m", "s", "s");
  await host.restart({ kill: true });
  expect((await host.nextTurn()).text).toContain("(sync) has ended: it was interrupted");
  await hasRun("m", "s", "s");
});

test("a function that blocks past the host's limit runs once though the model calls again, and gives its result", async () => {
  const host = await hostFor(worker, { callTimeout: 2000 });
  const block = { call: "block", args: { milliseconds: 2500 } };
  host.script(block, "It failed.", lastText, block, block, "Done.");
  const chat = { conversation: "chat:7", channel: "chat" };
  expect((await host.send("Go.", chat)).calls[0].result).toContain("the host ended the call");
  expect(await host.nextTurn()).toMatchObject({ ...chat, text: expect.stringContaining('"unblocked"') });
  expect((await host.send("Again.", chat)).calls[1].result).toMatch(/made before.*\nunblocked$/);
  expect(await host.call("runs")).toEqual(["block", "block"]);
});

test("under dev a task shows with its progress, outlasts a save, is recorded, and replays", async () => {
  const folder = ownWorker();
  const { say, shows, child } = await dev(folder, ["--record", "first.json"]);
  const id = idIn(await say("mirror a"));
  await shows(`task ${id} (mirror) is running`);
  await shows("progress 3/10: copying");
  expect(await say("mirror a")).toContain("was made before");
  const cancelled = idIn(await say("mirror b"));
  await say(`worker_task ${cancelled} cancel`);
  appendFileSync(join(folder, "index.ts"), "\n");
  await shows("reloaded");
  await say("finish a whole");
  await shows(/Your task \w+ \(mirror\) has ended with a result.*\n.*"whole"/);
  await say("mirror a");
  await shows(/("whole".*){2}/s);
  await say("mirror never");
  child.kill("SIGTERM");
  await child;

  const { format, turns } = JSON.parse(readFileSync(join(folder, "first.json"), "utf8"));
  const calls = turns.flatMap(({ rounds }) => rounds.flatMap((round) => round.calls));
  expect([format, calls[0]]).toMatchObject([2, { task: expect.stringContaining(`task ${id}`), result: "whole" }]);
  expect(calls.map(({ mock }) => mock === true)).toEqual([true, true, true, true, false, false, true]);
  const replayed = await golem(["replay", "first.json"], { cwd: folder });
  expect(replayed).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("2 calls. 5 mocked") });
});

test("under dev, a save of an extension with start hooks interrupts its tasks", async () => {
  const folder = ownWorker('\nimport { onStart } from "golem-agent-sdk";\nonStart(() => {});');
  const { say, shows } = await dev(folder);
  await say("mirror a");
  appendFileSync(join(folder, "index.ts"), "\n");
  await shows(/Your task \w+ \(mirror\) has ended: it was interrupted/);
});

test("golem call waits for a background tool, and leaves an event for a copy that has a host", async () => {
  const env = { GOLEM_STATE_DIR: temporaryFolder() };
  expect((await golem(["call", "quick", "a"], { cwd: worker, env })).stdout).toBe("quickly a");
  expect((await golem(["call", "wake", "Later."], { cwd: worker, env })).stderr).toContain("the event is stored");
  const host = await hostFor(worker, { env });
  expect((await host.nextTurn()).text).toContain("Later.");
  await eventually(() => expect(stored(host, "events")).toEqual([]));
});

test("the inspector's timeline has a task under its call, with its progress, and the turn that it begins", async () => {
  const { follow, post } = await inspector(ownWorker());
  const feed = await follow();
  const { id } = await post("calls", { name: "mirror", args: '{"name":"a"}' });
  await eventually(() =>
    expect(feed.under({ id })).toMatchObject([{ status: "running", progress: { done: 3, total: 10 } }]),
  );
  await post("calls", { name: "finish", args: '{"name":"a","result":"whole"}' });
  await feed.step({ parent: id, status: "done", output: "whole" });
  expect((await feed.step({ kind: "turn", name: "dev" })).input).toContain("(mirror) has ended with a result");
});

test("an extension that has no task, event or schedule loads none of their code, and makes no folder for them", async () => {
  const loaded = async (folder, use) => {
    const coverage = temporaryFolder();
    const host = await hostFor(await precompiled(folder), { env: { NODE_V8_COVERAGE: coverage } });
    await use(host);
    const parts = readdirSync(host.stateDir, { recursive: true }).map((path) => basename(path));
    await host.close();
    const scripts = readdirSync(coverage).flatMap(
      (name) => JSON.parse(readFileSync(join(coverage, name), "utf8")).result,
    );
    const files = scripts.flatMap(({ url }) => (url.startsWith("file:") ? [basename(url)] : []));
    return ["courier", "croner", "events", "schedules", "tasks"].filter((name) =>
      [...parts, ...files].some((one) => one.startsWith(name)),
    );
  };
  const imports = 'import { agent, schedule } from "golem-agent-sdk";\n';
  const plain = extension(`${imports}export const tools = { ping: async () => typeof agent + typeof schedule };`);
  expect(await loaded(plain, (host) => host.callAsModel("ping"))).toEqual([]);
  const busy = ownWorker('\nimport { schedule } from "golem-agent-sdk";\nschedule("a", "0 8 1 1 *", () => {});');
  const used = await loaded(busy, (host) => host.callAsModel("quick", { name: "a" }).then(() => host.nextTurn()));
  expect(used).toEqual(["courier", "croner", "events", "schedules", "tasks"]);
});
