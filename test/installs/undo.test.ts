import { cpSync, existsSync, readdirSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRelease } from "../../src/installed/layout.js";
import { listProcesses, usesRelease } from "../../src/installed/processes.js";
import { removalScript } from "../../src/toolchain/packaging/install/host-files.js";
import { chatExtension, chatService, OWNER } from "../support/chat-service.js";
import { canMount, killedAt, launchOnSmallDisk } from "../support/packaging/disks.js";
import { listAsHost, serve, spawnAsHost, startAsHost } from "../support/packaging/host-launch.js";
import { SDK } from "../support/packaging/sdk.js";
import {
  built,
  fails,
  isSettled,
  mirrorForFile,
  problemsOf,
  releasesOf,
  snapshot,
  succeeds,
  tarballOf,
  userOf,
  usersWith,
} from "../support/packaging/user.js";
import { write } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";

const mirror = await mirrorForFile();

/** Each version after the first migrates two files of its data and one beside its code, once. */
const versionOf = (number, golem = {}) => ({
  version: `${number}.0.0`,
  golem,
  dependencies: { undici: SDK.dependencies.undici },
  source: `// @ts-nocheck
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dataDir, onStart } from "golem-agent-sdk";
const files = () => [dataDir("a"), "notes/b", dataDir("c")];
const read = (file) => readFileSync(file, "utf8");
onStart(() => {
  for (const file of ${number} > 1 ? files().filter(existsSync) : []) {
    if (file === dataDir("c") && process.env.FAIL) throw new Error("the migration broke");
    if (!read(file).endsWith("+${number}")) appendFileSync(file, "+${number}");
  }
});
/** Keeps a text. */
export function keep(text: string) {
  mkdirSync("notes", { recursive: true });
  for (const file of files()) writeFileSync(file, text);
}
if (${number} === 1 && process.env.FAIL) onStart(() => {
  writeFileSync(dataDir("a"), "damaged");
  throw new Error("cannot read this data");
});
/** Says what runs, and on what. */
export const about = () => ["v${number}", ...files().map(read)].join(" ");
export const tools = [keep, about];`,
});
const [OLD, NEW] = ["v1 x x x", "v2 x+2 x+2 x+2"];
const FAILING = { PATH: process.env.PATH, FAIL: "yes" };

const newUser = await usersWith(mirror, versionOf(1));
const [second, third] = await Promise.all([2, 3].map(async (number) => tarballOf(await built(versionOf(number)))));

async function userWithData() {
  const user = newUser();
  const { host, kill } = await serve(user.extensions);
  await host.call("keep", { text: "x" });
  await kill();
  return user;
}

async function upgraded(tarball = second) {
  const user = await userWithData();
  await succeeds(user.golem(["install", tarball, "--force"]));
  return user;
}

function twinOf(user) {
  const twin = userOf(mirror);
  cpSync(user.home, twin.home, { recursive: true, verbatimSymlinks: true });
  return twin;
}

async function about(user) {
  const { host, kill } = await serve(user.extensions);
  return host.call("about").finally(kill);
}

const namesIn = (folder, pattern) => readdirSync(folder).filter((name) => pattern.test(name));
const copiesOf = (user) =>
  namesIn(user.stateOf("greeter"), /-upgrade-/).map((name) => join(user.stateOf("greeter"), name));

test("an upgrade that registers has the data and the files beside the code, and leaves no copy", async () => {
  const user = await upgraded();
  const { host } = await serve(user.extensions);
  expect(await host.call("about")).toBe(NEW);
  await eventually(() => expect([isSettled(user), copiesOf(user)]).toEqual([true, []]));
  expect(await problemsOf(user)).not.toContainEqual(expect.stringContaining("undone"));
});

test("a hook that migrates half and throws is undone, and install, status, the log and the owner hear of it", async () => {
  const user = await userWithData();
  const service = await chatService();
  const old = await serve(user.extensions, { host: await hostFor(chatExtension(service)) });
  const installing = user.golem(["install", second, "--force"]);
  await old.closed;
  expect(await startAsHost(user.extensions, old.host, FAILING)).toMatchObject({ hasRegistered: false });
  const { host } = await serve(user.extensions, { host: old.host });
  expect(await host.call("about")).toBe(OLD);
  expect(listAsHost(user.extensions)).toMatchObject([{ version: "1.0.0" }]);

  const [kept, ...others] = copiesOf(user);
  expect([snapshot(kept), others]).toEqual([
    { "data/a": "x+2", "data/c": "x", "files/node_modules/greeter/notes/b": "x+2" },
    [],
  ]);
  const news = new RegExp(`upgrade of greeter to 2.0.0 was undone.*the migration broke.*${kept}`, "s");
  expect(await fails(installing)).toMatch(news);
  expect((await problemsOf(user)).join("\n")).toMatch(news);
  expect((await succeeds(user.golem(["logs", "greeter"]))).stdout).toMatch(news);
  await service.shows("undone");
  expect(service.sent).toMatchObject([{ chat: `dm-${OWNER}` }]);
  expect(service.texts()[0].replaceAll("\\", "")).toMatch(news);
});

test("so is an upgrade that needs a setting which nobody gave, and it works once that is given", async () => {
  const needy = await tarballOf(await built(versionOf(2, { env: { CITY: { required: true } } })));
  const user = await upgraded(needy);
  expect(await startAsHost(user.extensions, await hostFor())).toMatchObject({ hasRegistered: false });
  expect(await about(user)).toBe(OLD);
  expect((await problemsOf(user)).join("\n")).toMatch(/was undone.*CITY/s);

  await succeeds(user.golem(["config", "greeter", "CITY=Lima"]));
  await succeeds(user.golem(["install", needy, "--force"]));
  expect(await about(user)).toBe(NEW);
  expect(await problemsOf(user)).not.toContainEqual(expect.stringContaining("undone"));
});

test("an upgrade over one that failed, before that was undone, starts from the last version that worked", async () => {
  const user = await upgraded();
  await startAsHost(user.extensions, await hostFor(), FAILING);
  await succeeds(user.golem(["install", third, "--force"]));
  const twin = twinOf(user);
  expect(await about(user)).toBe("v3 x+3 x+3 x+3");
  await startAsHost(twin.extensions, await hostFor(), FAILING);
  expect(await about(twin)).toBe(OLD);
});

test("killed at any step of its first start, it is the old version on the old data or the new on the new", async () => {
  const outcomes = await killedInFirstStart(await upgraded(), (user) =>
    expect(namesIn(user.stateOf("greeter"), /^before-/)).toEqual([]),
  );
  // Before it has begun, nothing is to be undone. After it has registered, nothing may be.
  expect(outcomes).toEqual([NEW, OLD, NEW]);
});

/** Kills the first start at each step in turn. Gives what then serves, without repeats. */
async function killedInFirstStart(before, expectAfter) {
  const outcomes = [];
  for (let step = 1, isKilled = true; isKilled; step++) {
    const user = twinOf(before);
    const running = spawnAsHost(listAsHost(user.extensions)[0], await hostFor(), killedAt(step, user.home));
    let hasEnded = false;
    running.closed.then(() => {
      hasEnded = true;
    });
    await eventually(() => expect(hasEnded || isSettled(user)).toBe(true));
    isKilled = hasEnded;
    await running.kill();

    const { host, kill } = await serve(user.extensions);
    outcomes.push(await host.call("about"));
    await eventually(() => expectAfter(user, outcomes.at(-1)));
    await kill();
    rmSync(user.home, { recursive: true });
  }
  return outcomes.filter((outcome, at) => outcome !== outcomes[at - 1]);
}

test("killed at any step of the undoing, the old version still comes back, and the failed one's data is kept", async () => {
  const failed = await upgraded();
  await startAsHost(failed.extensions, await hostFor(), FAILING);
  let step = 0;
  for (let hasRegistered = false; !hasRegistered; ) {
    const user = twinOf(failed);
    const running = await startAsHost(user.extensions, await hostFor(), killedAt(++step, user.home));
    ({ hasRegistered } = running);
    await running.kill();
    expect(await about(user), `step ${step}`).toBe(OLD);
    expect(copiesOf(user).map((kept) => readFileSync(join(kept, "data/a"), "utf8"))).toEqual(["x+2"]);
    expect((await problemsOf(user)).join("\n"), `step ${step}`).toContain("the migration broke");
    expect(listAsHost(user.extensions)).toMatchObject([{ version: "1.0.0" }]);
  }
  expect(step).toBeGreaterThan(6);
});

const [LATER, BACK] = ["v2 y+2 y+2 y+2", "v1 y+2 y+2 y+2"];
let usedSecond: ReturnType<typeof upgraded> | undefined;

/** Somebody who has gone on working with the second version. */
async function afterWeeks() {
  usedSecond ??= upgraded().then(async (user) => {
    const { host, kill } = await serve(user.extensions);
    await host.call("keep", { text: "y+2" });
    await eventually(() => expect(isSettled(user)).toBe(true));
    await kill();
    return user;
  });
  return twinOf(await usedSecond);
}

const keptByRollback = (user) =>
  namesIn(user.stateOf("greeter"), /^before-/).map((name) => snapshot(join(user.stateOf("greeter"), name)));
const KEPT = { "data/a": "y+2", "data/c": "y+2", "files/node_modules/greeter/notes/b": "y+2" };

test("a rollback of a running extension needs no network, and keeps today's data and a copy of it", async () => {
  const user = await afterWeeks();
  // Twins share the names of their releases, so a process that an earlier test left would keep one from being deleted.
  const users = () => listProcesses().filter((one) => releasesOf(user).some((release) => usesRelease(one, release)));
  await eventually(() => expect(users()).toEqual([]));
  const running = await serve(user.extensions);
  const asked = mirror.requests.length;
  const rollingBack = user.golem(["rollback", "greeter", "--json"]);
  await running.closed;
  const { host } = await serve(user.extensions, { host: running.host });
  expect(await host.call("about")).toBe(BACK);
  const { stdout, stderr } = await succeeds(rollingBack);
  const report = JSON.parse(stdout);
  expect(report).toMatchObject({ version: "1.0.0", previousVersion: "2.0.0", started: true });
  expect(stderr).toContain(report.dataCopy);
  await eventually(() => expect([snapshot(report.dataCopy), releasesOf(user).length]).toEqual([KEPT, 1]));
  expect([listAsHost(user.extensions)[0].version, mirror.requests.length]).toEqual(["1.0.0", asked]);
  expect(await fails(user.golem(["rollback", "greeter"]))).toContain("already rolled back, from 2.0.0 to 1.0.0");
});

test("a rollback whose start fails is undone, and can be tried again", async () => {
  const user = await afterWeeks();
  await succeeds(user.golem(["rollback", "greeter"]));
  expect(await fails(user.golem(["rollback", "greeter"]))).toContain("already rolled back");
  expect(await startAsHost(user.extensions, await hostFor(), FAILING)).toMatchObject({ hasRegistered: false });
  expect([await about(user), keptByRollback(user)]).toEqual([LATER, []]);
  expect((await problemsOf(user)).join("\n")).toMatch(
    /rollback of greeter to 1.0.0 was undone.*cannot read this data/s,
  );
  await succeeds(user.golem(["rollback", "greeter"]));
  expect(await about(user)).toBe(BACK);
});

test("a rollback calls off an upgrade that has not started or has failed, and the version before stays in reach", async () => {
  const waiting = await afterWeeks();
  await succeeds(waiting.golem(["install", third, "--force"]));
  const failed = twinOf(waiting);
  await startAsHost(failed.extensions, await hostFor(), FAILING);
  for (const user of [waiting, failed]) {
    expect((await succeeds(user.golem(["rollback", "greeter"]))).stderr).toContain("never finished a start");
    const { host, kill } = await serve(user.extensions);
    expect(await host.call("about")).toBe(LATER);
    await eventually(() => expect([releasesOf(user).length, keptByRollback(user)]).toEqual([2, []]));
    await kill();
  }
  await succeeds(waiting.golem(["rollback", "greeter"]));
  expect(await about(waiting)).toBe(BACK);
});

test("killed at any step of a rollback or of its first start, one version serves with all of today's data", async () => {
  const seen = [];
  let user: ReturnType<typeof twinOf>;
  for (let step = 1, isKilled = true; isKilled; step++) {
    user = await afterWeeks();
    const killing = killedAt(step, join(user.extensions, "greeter"));
    isKilled = (await user.golem(["rollback", "greeter"], user.home, killing)).signal === "SIGKILL";
    seen.push(await about(isKilled ? user : twinOf(user)));
  }
  expect(seen.filter((outcome, at) => outcome !== seen[at - 1])).toEqual([LATER, BACK]);
  const outcomes = await killedInFirstStart(user, (twin, outcome) =>
    expect(keptByRollback(twin)).toEqual(outcome === BACK ? [KEPT] : []),
  );
  expect(outcomes).toEqual([BACK, LATER, BACK]);
});

test("uninstall keeps the files of the version in use, and not those of the one that is kept for a rollback", async () => {
  const user = await afterWeeks();
  const folder = join(user.extensions, "greeter");
  const current = currentRelease(folder);
  // It was uninstalled while it ran, and a restored backup has made the earlier release look like the latest.
  write(folder, { ".venv/bin/python": removalScript(current, join(user.stateOf("greeter"), "uninstalled")) });
  utimesSync(join(folder, current), 0, 0);
  await succeeds(user.golem(["uninstall", "greeter"]));
  expect(user.entries()).toEqual([]);
  await succeeds(user.golem(["install", second]));
  expect(await about(user)).toBe(LATER);
});

test.runIf(canMount)("data that the disk has no room to copy is never handed to the new version", async () => {
  const user = await upgraded();
  write(user.stateOf("greeter"), { "data/large": Buffer.alloc(2 ** 21, 1) });
  const { stderr, after } = await launchOnSmallDisk(user, user.stateOf("greeter"), "greeter", await hostFor());
  cpSync(after, user.stateOf("greeter"), { recursive: true });
  expect(stderr).toMatch(/no room for a copy of .*data, which takes 3 MiB.*golem uninstall/);
  expect(await about(user)).toBe(OLD);

  await succeeds(user.golem(["uninstall", "greeter"]));
  await succeeds(user.golem(["install", second]));
  expect(await about(user)).toBe(NEW);
  expect([existsSync(join(user.stateOf("greeter"), "data/large")), copiesOf(user)]).toEqual([true, []]);
});

test("a package is not installed over another that has the same name in Golem, or over the state that it left", async () => {
  const user = userOf(mirror);
  const [scoped, plain] = await Promise.all(
    ["@me/tools", "me-tools"].map(async (name) => tarballOf(await built({ name }))),
  );
  await succeeds(user.golem(["install", scoped]));
  const refusal = "me-tools and @me/tools are both named me-tools";
  expect(await fails(user.golem(["install", plain, "--force"]))).toContain(refusal);
  await succeeds(user.golem(["uninstall", "me-tools"]));
  expect(await fails(user.golem(["install", plain]))).toContain(refusal);
  await succeeds(user.golem(["uninstall", "me-tools", "--purge"]));
  await succeeds(user.golem(["install", plain]));
});
