import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listAsHost, serve, spawnAsHost } from "../support/packaging/host-launch.js";
import { SDK } from "../support/packaging/sdk.js";
import {
  built,
  fails,
  isSettled,
  mirrorForFile,
  releasesOf,
  statusOf,
  succeeds,
  tarballOf,
  userOf,
  usersWith,
} from "../support/packaging/user.js";
import { temporaryFolder, write } from "../support/project.js";
import { eventually } from "../support/running.js";

const mirror = await mirrorForFile();

const versionOf = (version) => ({
  version,
  source: `// @ts-nocheck
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { dataDir, onStop, tool } from "golem-agent-sdk";
onStop(() => writeFileSync(dataDir("stopped"), "${version}"));
/** Says what runs. */
export const about = () => ({ version: "${version}", city: process.env.CITY });
/** Waits for a file, and then reads one of its own. */
export async function slow(until: string) {
  console.log("waiting");
  while (!existsSync(until)) await setTimeout(20);
  return JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version;
}
const later = tool({
  description: "Does the same as a task.",
  background: true,
  input: { type: "object", properties: { until: { type: "string" } } },
  run: ({ until }, { progress }) => (progress(3, 10, "copying"), slow(until)),
});
export const tools = [about, slow, later];`,
  golem: { env: { CITY: {} } },
});
const newUser = await usersWith(mirror, versionOf("1.0.0"));
const next = await tarballOf(await built(versionOf("2.0.0")));

/** A running copy in the middle of a call. `finish` lets the call end, and gives its result. */
async function busyCopy(user) {
  const running = await serve(user.extensions);
  const result = running.host.call("slow", { until: join(user.home, "go") });
  await eventually(() => expect(running.printed).toContain("waiting"));
  const finish = () => write(user.home, { go: "" }) && result;
  const notices = () => eventually(() => expect(running.printed).toContain("will finish its calls and exit"));
  return Object.assign(running, { finish, notices });
}

test("a copy that is replaced, even twice, keeps its files, finishes its call and exits, and is kept for a rollback", async () => {
  const user = newUser();
  const [first] = releasesOf(user);
  const old = await busyCopy(user);
  const { stderr } = await succeeds(user.golem(["install", next, "--force"]));
  expect(stderr).toContain("The running copy will finish its calls and exit");
  expect(stderr).not.toContain("Restart");
  await old.notices();
  await succeeds(user.golem(["install", next, "--force"]));
  expect(releasesOf(user)).toEqual(expect.toSatisfy((names) => names.length === 2 && names.includes(first)));
  expect(await old.host.call("about")).toEqual({ version: "1.0.0" });
  expect((await statusOf(user)).extensions).toMatchObject([{ version: "2.0.0", upgrading: true, pid: old.pid }]);
  expect(await old.finish()).toBe("1.0.0");
  expect(await old.closed).toEqual([0, null]);
  expect(readFileSync(join(user.stateOf("greeter"), "data/stopped"), "utf8")).toBe("1.0.0");

  const { host } = await serve(user.extensions, { host: old.host });
  expect(await host.call("about")).toEqual({ version: "2.0.0" });
  await eventually(() => expect(isSettled(user)).toBe(true));
  expect(releasesOf(user)).toEqual(expect.toSatisfy((names) => names.length === 2 && names.includes(first)));
});

test("a changed setting ends a copy in the same way", async () => {
  const user = newUser();
  const old = await busyCopy(user);
  expect((await succeeds(user.golem(["config", "greeter", "CITY=Lima"]))).stderr).toContain("will finish its calls");
  await old.notices();
  expect(await old.finish()).toBe("1.0.0");
  expect(await old.closed).toEqual([0, null]);
  expect(await (await serve(user.extensions, { host: old.host })).host.call("about")).toMatchObject({ city: "Lima" });
});

test("an upgrade waits for a task, which status shows with its progress, and its result outlasts the old version", async () => {
  // The lean copy of this package lacks these two, which tasks load.
  const dependencies = { mime: SDK.dependencies.mime, undici: SDK.dependencies.undici };
  const user = (await usersWith(mirror, { ...versionOf("1.0.0"), dependencies }))();
  const next = await tarballOf(await built({ ...versionOf("2.0.0"), dependencies }));
  const old = await serve(user.extensions);
  const notice = await old.host.callAsModel("later", { until: join(user.home, "go") });
  expect(notice).toContain("goes on as task");
  const [, id] = /task (\w+)/.exec(notice);
  await succeeds(user.golem(["install", next, "--force"]));
  await eventually(() => expect(old.printed).toContain("will finish its calls and exit"));
  expect(await old.host.call("about")).toEqual({ version: "1.0.0" });
  expect((await succeeds(user.golem(["status"]))).stdout).toContain(`task ${id} (later) is running: 3/10, copying`);
  write(user.home, { go: "" });
  expect(await old.closed).toEqual([0, null]);
  expect((await statusOf(user)).extensions).toMatchObject([{ tasks: [{ id, state: "done" }], waitingEvents: 0 }]);

  const { host } = await serve(user.extensions, { host: old.host });
  await eventually(async () =>
    expect(await host.callAsModel("greeter_task", { id, action: "wait" })).toMatch(/a result:\n1\.0\.0$/),
  );
});

test("a copy that is to exit takes calls for as long as any is running", async () => {
  const user = newUser();
  const old = await busyCopy(user);
  await succeeds(user.golem(["config", "greeter", "CITY=Lima"]));
  await old.notices();
  const following = old.host.call("slow", { until: join(user.home, "later") });
  await eventually(() => expect(old.printed.match(/waiting/g)).toHaveLength(2));
  await old.finish();
  expect(await old.host.call("about")).toEqual({ version: "1.0.0" });
  write(user.home, { later: "" });
  expect([await following, await old.closed]).toEqual(["1.0.0", [0, null]]);
});

test("a settings file that is saved broken leaves the copy running, until it is mended", async () => {
  const user = newUser();
  const running = await serve(user.extensions);
  write(user.stateOf("greeter"), { "settings.env": 'CITY="Li' });
  await eventually(() => expect(running.printed).toMatch(/keeps the settings that it started with.*settings\.env:1/));
  expect(await running.host.call("about")).toEqual({ version: "1.0.0" });
  write(user.stateOf("greeter"), { "settings.env": 'CITY="Lima"' });
  expect(await running.closed).toEqual([0, null]);
});

test("uninstall lets a call finish, and keeps the state, which --purge deletes afterwards", async () => {
  const user = newUser();
  const running = await busyCopy(user);
  const uninstalling = user.golem(["uninstall", "greeter"]);
  await running.notices();
  expect(await running.finish()).toBe("1.0.0");
  expect((await succeeds(uninstalling)).stderr).toContain(`are kept in ${user.stateOf("greeter")}\n`);
  expect(user.entries()).toEqual([]);
  expect(existsSync(join(user.stateOf("greeter"), "data/stopped"))).toBe(true);
  expect((await succeeds(user.golem(["logs", "greeter"]))).stdout).toContain("exit: status 0");

  await succeeds(user.golem(["uninstall", "greeter", "--purge"]));
  expect(existsSync(user.stateOf("greeter"))).toBe(false);
  expect(await fails(user.golem(["uninstall", "greeter", "--purge"]))).toContain("is not installed");
});

test("--purge deletes the state after the stop hooks have written to it, and no other extension's", async () => {
  const user = newUser();
  write(user.stateOf("other"), { "data/notes": "" });
  const running = await serve(user.extensions);
  await succeeds(user.golem(["uninstall", "greeter", "--purge"]));
  expect(await running.closed).toEqual([0, null]);
  expect(readdirSync(join(user.stateOf("other"), ".."))).toEqual(["other"]);
});

test("a copy that outlasts the wait keeps its files and its state, and the host's next start of it deletes the files", async () => {
  const user = newUser();
  const running = await busyCopy(user);
  const message = await fails(user.golem(["uninstall", "greeter", "--purge"]));
  expect(message).toContain(`Process ${running.pid} is still finishing its calls`);
  expect((await statusOf(user)).problems).toMatchObject([{ fix: expect.stringContaining(`kill ${running.pid}`) }]);
  expect(await fails(user.golem(["config", "greeter"]))).toContain("greeter was uninstalled");
  expect(await running.finish()).toBe("1.0.0");
  await running.closed;

  const other = userOf(mirror);
  cpSync(user.extensions, other.extensions, { recursive: true, verbatimSymlinks: true });
  await succeeds(other.golem(["install", next]));
  expect(await (await serve(other.extensions)).host.call("about")).toEqual({ version: "2.0.0" });

  const last = spawnAsHost(listAsHost(user.extensions)[0], running.host, { PATH: temporaryFolder() });
  expect([await last.closed, user.entries()]).toEqual([[0, null], []]);
  expect(existsSync(join(user.stateOf("greeter"), "data/stopped"))).toBe(true);
});
