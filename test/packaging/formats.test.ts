import { chmodSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, temporaryFolder, write } from "../support/project.js";
import { hostFor } from "../support/running.js";
import BUILT from "./fixtures/built-format-1.json";
import INSTALLED from "./fixtures/installed-format-1.json";
import HOME from "./fixtures/installed-format-2.json";
import { listAsHost, serve } from "./support/host-launch.js";
import { built, mirrorForFile, statusOf, succeeds, tarballOf, userOf } from "./support/user.js";

// The fixtures hold files as a release wrote them, by path. Users have such files, so a fixture is never made again.

const mirror = await mirrorForFile();
const RELEASE = "release-dfee5584";

function storeBuilt(parent) {
  const folder = write(join(parent, "node_modules/stored"), BUILT);
  symlinkSync(ROOT, join(parent, "node_modules/golem-agent-sdk"));
  return folder;
}

function userWithInstall() {
  const user = userOf(mirror);
  const folder = write(join(user.extensions, "stored"), INSTALLED);
  chmodSync(join(folder, ".venv/bin/python"), 0o755);
  storeBuilt(join(folder, RELEASE));
  return user;
}

test("a build of format 1 runs with no source, and keeps its schemas, types, errors and provider", async () => {
  const host = await hostFor(storeBuilt(temporaryFolder()), { model: "echo:any" });
  const [later, find] = host.registrations()[0].tools;
  expect(later).toEqual({
    name: "later",
    description: "Add days to a date.",
    parameters: {
      type: "object",
      properties: {
        from: { type: "string", format: "date-time" },
        days: { type: "number", description: "How many.", default: 1 },
      },
      required: ["from"],
    },
  });
  expect(find.parameters.properties.at).toEqual({ type: "array", minItems: 2, maxItems: 2, items: { type: "number" } });
  expect(await host.call("later", { from: "2020-01-01T00:00:00Z" })).toEqual(new Date("2020-01-02T00:00:00Z"));
  expect(await host.call("order_find", { id: "1", at: [1, 2] })).toMatchObject({ at: [1, 2] });
  await expect(host.call("order_find", { id: "2" })).rejects.toMatchObject({ name: "no_order", payload: { id: "2" } });
  expect((await host.send("hello")).reply).toBe("hello");
});

test("an install of format 1 launches, is listed, and can be uninstalled", async () => {
  const user = userWithInstall();
  const running = await serve(user.extensions);
  expect((await statusOf(user)).extensions).toMatchObject([
    { name: "stored", version: "1.0.0", pid: running.pid, providers: [{ id: "echo" }], tools: null },
  ]);
  expect(await running.host.callAsModel("order_find", { id: "1" })).toBe('{"origin":"host"}');
  await running.kill();
  await succeeds(user.golem(["uninstall", "stored"]));
  expect(user.entries()).toEqual([]);
});

test("an install of format 1 can be replaced", async () => {
  const user = userWithInstall();
  await succeeds(
    user.golem(["install", "--force", await tarballOf(await built({ name: "stored", version: "2.0.0" }))]),
  );
  expect(listAsHost(user.extensions)).toMatchObject([{ name: "stored", version: "2.0.0" }]);
  expect(readdirSync(join(user.extensions, "stored"))).not.toContain(RELEASE);
  expect(await (await serve(user.extensions)).host.call("greet", { name: "Ada" })).toBe("Hello, Ada");
});

test("an install of format 2 and its state of format 1 are read, and it launches and is replaced with its state whole", async () => {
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

  const source = `// @ts-nocheck\nexport const tools = { stored: () => process.env.CITY === "São Paulo" && process.env.KEY === "it's\\ntwo lines" };`;
  await succeeds(user.golem(["install", "--force", await tarballOf(await built({ name: "stored", source }))]));
  expect(await old.closed).toEqual([0, null]);
  expect(await (await serve(user.extensions)).host.call("stored")).toBe(true);
  expect((await succeeds(user.golem(["logs", "stored"]))).stdout).toMatch(
    /^2026-12-29T02:47:27\.469Z start: stored.*call: \[stored #1\] ok/s,
  );
});
