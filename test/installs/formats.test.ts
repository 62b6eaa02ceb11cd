import { chmodSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { noticesIn } from "../../src/installed/notices.js";
import { readRun } from "../../src/installed/run-record.js";
import { releaseInRemoval } from "../../src/toolchain/packaging/install/host-files.js";
import { fetchAgain, readProvenance } from "../../src/toolchain/packaging/install/provenance.js";
import FAILED from "../fixtures/failed-upgrade-format-1.json";
import HOME from "../fixtures/installed-format-2.json";
import HALF_UPGRADED from "../fixtures/installed-format-3.json";
import UPGRADED from "../fixtures/installed-format-4.json";
import REMOVED from "../fixtures/installed-format-4-removed.json";
import ROLLED_BACK from "../fixtures/installed-format-4-rolled-back.json";
import SOURCES from "../fixtures/source-format-1.json";
import { documentOf } from "../support/openapi.js";
import { listAsHost, serve } from "../support/packaging/host-launch.js";
import { RELEASE, storeBuilt, withStoredInstall } from "../support/packaging/stored.js";
import {
  built,
  fails,
  isSettled,
  mirrorForFile,
  problemsOf,
  releasesOf,
  snapshot,
  statusOf,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually } from "../support/running.js";

const mirror = await mirrorForFile();

test("an install of format 1 can be replaced, and is too old to return to", async () => {
  const user = withStoredInstall(userOf(mirror));
  await succeeds(
    user.golem(["install", "--force", await tarballOf(await built({ name: "stored", version: "2.0.0" }))]),
  );
  expect(listAsHost(user.extensions)).toMatchObject([{ name: "stored", version: "2.0.0" }]);
  expect(await (await serve(user.extensions)).host.call("greet", { name: "Ada" })).toBe("Hello, Ada");
  expect(await fails(user.golem(["rollback", "stored"]))).toContain("too old to return to");
});

test("an install of format 1 is never deleted from under a running copy, and the way to end that is printed", async () => {
  const next = await tarballOf(await built({ name: "stored", version: "2.0.0" }));
  const expectServing = async ({ host }) =>
    expect(await host.callAsModel("order_find", { id: "1" })).toBe('{"origin":"host"}');

  const other = withStoredInstall(userOf(mirror));
  const leaving = await serve(other.extensions);
  expect((await succeeds(other.golem(["uninstall", "stored"]))).stderr).toContain(`kill ${leaving.pid}`);
  expect(await fails(other.golem(["install", next]))).toContain(`kill ${leaving.pid}`);
  await expectServing(leaving);
  await leaving.kill();

  const user = withStoredInstall(userOf(mirror));
  const first = await serve(user.extensions);
  expect((await statusOf(user)).extensions).toMatchObject([{ version: "1.0.0", running: true, pid: first.pid }]);
  const files = () => snapshot(join(user.extensions, "stored", RELEASE, "node_modules/stored"));
  const before = files();
  expect((await succeeds(user.golem(["install", next, "--force"]))).stderr).toContain(`kill ${first.pid}`);
  expect(files()).toEqual(before);
  await expectServing(first);
  await first.kill();

  const second = await serve(user.extensions);
  await eventually(() => expect(isSettled(user, "stored")).toBe(true));
  await succeeds(user.golem(["config", "stored", "CITY=Lima"]));
  expect(await second.closed).toEqual([0, null]);
  expect((await succeeds(user.golem(["logs", "stored"]))).stdout).toContain("its settings have changed");
  await succeeds(user.golem(["uninstall", "stored"]));
  expect(user.entries()).toEqual([]);
});

test("an install of format 2 and its state of format 1 are read, and it launches, is replaced and comes back with its state whole", async () => {
  const user = userOf(mirror);
  const folder = join(write(join(user.home, ".golem"), HOME), "extensions/stored");
  chmodSync(join(folder, ".venv/bin/python"), 0o755);
  storeBuilt(join(folder, "release-fd9d9f8a"));
  const lastFailure = { time: "2026-12-29T02:47:27.471Z", reason: expect.stringContaining("settings.env:1") };
  expect((await statusOf(user)).extensions).toMatchObject([
    { running: false, tools: [{ name: "later" }, { name: "order_find" }], lastFailure },
  ]);
  const old = await serve(user.extensions);
  expect(await old.host.callAsModel("order_find", { id: "1" })).toBe('{"origin":"host"}');

  expect((await succeeds(user.golem(["upgrade"]))).stdout).toMatch(/no record of where.*install <source> --force/);

  const source = `// @ts-nocheck\nexport const tools = { stored: () => process.env.CITY === "São Paulo" && process.env.KEY === "it's\\ntwo lines" };`;
  await succeeds(user.golem(["install", "--force", await tarballOf(await built({ name: "stored", source }))]));
  expect(await old.closed).toEqual([0, null]);
  const next = await serve(user.extensions);
  expect(await next.host.call("stored")).toBe(true);
  expect((await succeeds(user.golem(["logs", "stored"]))).stdout).toMatch(
    /^2026-12-29T02:47:27\.469Z start: stored.*call: \[stored #1\] ok/s,
  );

  await next.kill();
  await succeeds(user.golem(["rollback", "stored"]));
  expect(await (await serve(user.extensions)).host.callAsModel("order_find", { id: "1" })).toBe('{"origin":"host"}');
});

function userWith(files) {
  const user = userOf(mirror);
  const folder = join(write(join(user.home, ".golem"), files), "extensions/me-stored");
  for (const file of Object.keys(files).filter((path) => path.endsWith("/python")))
    chmodSync(join(user.home, ".golem", file), 0o755);
  for (const release of readdirSync(folder).filter((name) => name.startsWith("release-")))
    symlinkSync(ROOT, join(folder, release, "node_modules/golem-agent-sdk"));
  return user;
}

/** Version 2.0.0 has migrated half the data and failed, and the host has yet to start it again. */
const halfUpgradedUser = () => userWith(HALF_UPGRADED);

test("an install of format 4 knows its source, and returns to the version that it has kept", async () => {
  const user = userWith(UPGRADED);
  const { extensions } = JSON.parse((await user.golem(["upgrade", "--check", "--json"])).stdout);
  expect(extensions).toMatchObject([{ source: "@me/stored", installed: { version: "2.0.0" } }]);
  await succeeds(user.golem(["rollback", "me-stored"]));
  expect(await (await serve(user.extensions)).host.call("about")).toBe("v1 x x");
});

test("an install of format 4 remembers its rollback, its tools, and a crash loop that the owner has yet to hear of", async () => {
  const user = userWith(ROLLED_BACK);
  expect(await fails(user.golem(["rollback", "me-stored"]))).toContain("already rolled back, from 2.0.0 to 1.0.0");
  expect((await succeeds(user.golem(["permit", "me-stored"]))).stdout).toMatch(/\bwait\b/);
  expect((await statusOf(user)).extensions).toMatchObject([
    { version: "1.0.0", lastFailure: { reason: "the start hook failed: no disk" } },
  ]);
  expect(noticesIn(user.stateOf("me-stored"))).toEqual(["crash-loop"]);
  expect(readRun(user.stateOf("me-stored"))).toMatchObject({ isLoopNoticed: true, toolGaps: { isWhole: true } });
});

test("an install of format 4 that was uninstalled while it ran is known as such, and can be removed", async () => {
  const user = userWith({ ...ROLLED_BACK, ...REMOVED });
  expect(await problemsOf(user)).toContainEqual(expect.stringMatching(/^me-stored was uninstalled while it ran/));
  expect(releaseInRemoval(REMOVED["extensions/me-stored/.venv/bin/python"])).toBe(releasesOf(user, "me-stored")[0]);
  await succeeds(user.golem(["uninstall", "me-stored"]));
  expect(user.entries()).toEqual([]);
});

test.each([
  [
    "memory",
    { mcpServers: { memory: { command: "mcp-server-memory", env: { MEMORY_FILE_PATH: expect.any(String) } } } },
  ],
  ["wiki", { mcpServers: { wiki: { headers: { Authorization: expect.stringContaining("WIKI_TOKEN") } } } }],
  [
    "shop",
    { openapi: { shop: { key: expect.stringContaining("SHOP_API_KEY") } }, env: { SHOP_URL: { required: true } } },
  ],
  ["my-channel", { channel: expect.anything() }],
])("the source of %s in format 1 is fetched again", async (name, golem) => {
  const folder = write(temporaryFolder(), { "api.json": documentOf({ list: ["get", "/orders"] }) });
  write(folder, { "release/golem-source.json": SOURCES[name].replace("/home/me", folder) });
  const provenance = { ...readProvenance({ folder, release: "release" }), registry: mirror.url };
  const { manifest } = await fetchAgain(provenance, temporaryFolder());
  expect(manifest.packageJson).toMatchObject({ name, golem });
});

test("an install of format 3 whose upgrade has failed goes back, or is replaced with the data from before", async () => {
  expect(await (await serve(halfUpgradedUser().extensions)).host.call("about")).toBe("v1 x x x");

  const user = halfUpgradedUser();
  const source = `// @ts-nocheck
import { readFileSync } from "node:fs";
import { dataDir } from "golem-agent-sdk";
export const tools = { kept: () => [dataDir("a"), "notes/b"].map((file) => readFileSync(file, "utf8")) };`;
  await succeeds(user.golem(["install", "--force", await tarballOf(await built({ name: "@me/stored", source }))]));
  expect(await (await serve(user.extensions)).host.call("kept")).toEqual(["x", "x"]);
});

test("the state's records of format 1 still name its package and its failed upgrade", async () => {
  const user = halfUpgradedUser();
  write(user.stateOf("me-stored"), { "failed-upgrade.json": FAILED });
  expect((await problemsOf(user)).join("\n")).toMatch(/to 2\.0\.0 was undone: .*the migration broke.*failed-upgrade-/s);
  rmSync(user.extensions, { recursive: true });
  const other = await tarballOf(await built({ name: "me-stored" }));
  expect(await fails(user.golem(["install", other]))).toContain("belong to @me/stored");
});
