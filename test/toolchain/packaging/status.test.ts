import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import HOME from "../../fixtures/installed-format-2.json";
import RUN from "../../fixtures/run-format-1.json";
import { python } from "../../support/packaging/python.js";
import { storeBuilt } from "../../support/packaging/stored.js";
import { offlineUser, problemsOf, snapshot, statusOf, succeeds } from "../../support/packaging/user.js";
import { write } from "../../support/project.js";

function userHere() {
  const user = offlineUser();
  return { ...user, golem: user.golemHere };
}

test("with nothing installed it says so, and makes no folder", async () => {
  const user = userHere();
  expect((await succeeds(user.golem(["status"]))).stdout).toMatch(/^Nothing is installed.*No problems were found\.$/s);
  expect(snapshot(user.home)).toEqual({});
});

test("Python extensions are listed with null for what cannot be known, and one that is broken hides no other", async () => {
  const user = userHere();
  write(user.extensions, {
    ...python("snake", '[tool.golem]\ntools = "snake:tools"'),
    "broken/pyproject.toml": "[project",
    "later/golem-install.json": { format: 99 },
    ...python("later", '[tool.golem]\ntools = "a:b"'),
  });
  const { extensions } = await statusOf(user);
  expect(extensions.map(({ name }) => name)).toEqual(["broken", "later", "snake"]);
  expect(extensions[2]).toMatchObject({ kind: "python", version: "0.3.0", running: false, tools: null });
  expect(extensions[2]).toMatchObject({ missingSettings: null, crashLoop: null });
  expect(await problemsOf(user)).toEqual([
    "Golem is not running, so no extension is. Start it: golem serve",
    expect.stringMatching(/broken\/pyproject\.toml cannot be read.*can stop the host from starting/),
    expect.stringContaining("was installed by a newer release"),
  ]);
});

/** A process that shows as the host's does. */
async function golemServe({ home }) {
  write(home, { serve: "read line" });
  const child = spawn("/bin/sh", ["serve"], { argv0: "/opt/golem", cwd: home, env: { HOME: home } });
  onTestFinished(() => void child.kill());
  await once(child, "spawn");
  return child;
}

test.runIf(process.platform === "linux")("it tells why an extension is not running, as far as it can", async () => {
  const user = userHere();
  write(user.extensions, python("early", '[tool.golem]\ntools = "a:b"'));
  await golemServe(userHere());
  expect(await problemsOf(user)).toEqual([expect.stringMatching(/^Golem is not running/)]);

  // A process's start is known to a few hundredths of a second.
  await sleep(50);
  await golemServe(user);
  await sleep(50);
  write(user.extensions, python("late", '[tool.golem]\ntools = "a:b"'));
  expect(await problemsOf(user)).toEqual([
    expect.stringMatching(/^early is not running, though Golem is.*output of `golem serve`/),
    expect.stringMatching(/^late is not running, because it was installed after Golem started.*restart/),
  ]);
});

/** An install and a run.json as release 0.1.0 wrote them, with some changes to the latter. */
function userWithRun(changes) {
  const user = userHere();
  const release = join(write(join(user.home, ".golem"), HOME), "extensions/stored/release-fd9d9f8a");
  storeBuilt(release);
  const run = { ...JSON.parse(HOME["extension-state/stored/run.json"]), node: process.execPath, ...changes };
  write(user.stateOf("stored"), { "run.json": run });
  return { ...user, release };
}

test("a run that has ended under a live host is between restarts, unless that is another process of its number", async () => {
  const ended = { parent: process.pid, hasEnded: true, failuresInARow: 0 };
  expect(await problemsOf(userWithRun(ended))).toEqual([expect.stringMatching(/^stored is between restarts/)]);
  expect(await problemsOf(userWithRun({ ...ended, parentIdentity: "another" }))).toEqual([
    expect.stringMatching(/^Golem is not running/),
  ]);
});

test("a process that has not registered is starting, and after half a minute is a problem", async () => {
  const user = userWithRun();
  const child = spawn("/bin/sh", ["-c", "read line", join(user.release, "golem-wrapper.mjs")]);
  onTestFinished(() => void child.kill());
  const run = { format: 1, pid: child.pid, parent: process.pid, node: process.execPath, failuresInARow: 0 };
  const startedAgo = (ago) =>
    write(user.stateOf("stored"), {
      "run.json": { ...run, release: "release-fd9d9f8a", startedAt: new Date(Date.now() - ago) },
    });
  startedAgo(0);
  expect((await user.golem(["status"])).stdout).toMatch(/starting as process.*No problems/s);
  startedAgo(31_000);
  expect(await problemsOf(user)).toEqual([expect.stringMatching(/^stored has run since .* has not registered/)]);
});

test("of the troubles in a run.json of format 1, only one that lasts is a problem", async () => {
  const user = userWithRun();
  const child = spawn("/bin/sh", ["-c", "read line", join(user.release, "golem-wrapper.mjs")]);
  onTestFinished(() => void child.kill());
  const { parentIdentity, ...run } = RUN;
  const here = { pid: child.pid, parent: process.pid, node: process.execPath };
  write(user.stateOf("stored"), { "run.json": { ...run, ...here } });
  expect(await problemsOf(user)).toEqual([
    expect.stringMatching(/^The schedule digest of stored has failed 2 times in a row.*the feed is down/),
  ]);
});

test("native code of another machine, a link to data that has gone, and events with no channel are problems", async () => {
  const user = userWithRun({ parentIdentity: "another" });
  const others = async () => (await problemsOf(user)).slice(1);
  write(user.release, { "golem-release.json": { settings: {}, platform: "aix-ppc64" } });
  expect(await others()).toEqual([]);
  write(user.release, { "node_modules/db/build/db.node": "" });
  write(user.stateOf("stored"), { "events/1.json": {} });
  symlinkSync(join(user.home, "disk"), join(user.stateOf("stored"), "data"));
  expect(await others()).toEqual([
    expect.stringMatching(/^stored has native code that was installed for aix-ppc64.*--force/),
    expect.stringMatching(/^The data of stored is linked to .*disk, which is not there/),
    expect.stringMatching(/^The events of stored do not reach the agent/),
  ]);
});
