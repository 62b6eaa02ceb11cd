import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import HOME from "../packaging/fixtures/installed-format-2.json";
import { listAsHost, serve } from "../packaging/support/host-launch.js";
import { RELEASE, storeBuilt, withStoredInstall } from "../packaging/support/stored.js";
import { built, mirrorForFile, statusOf, succeeds, tarballOf, userOf } from "../packaging/support/user.js";
import { write } from "../support/project.js";

const mirror = await mirrorForFile();

test("an install of format 1 can be replaced", async () => {
  const user = withStoredInstall(userOf(mirror));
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
