import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../support/packaging/host-launch.js";
import { buildableCopy } from "../support/packaging/sdk.js";
import { gitUrlOf, mirrorForFile, succeeds, userOf } from "../support/packaging/user.js";
import { temporaryFolder } from "../support/project.js";

const user = userOf(await mirrorForFile());

test("packed from a git URL and installed globally, the CLI works with no project", async () => {
  const prefix = temporaryFolder();
  const url = await gitUrlOf(buildableCopy());
  // Before version 12, npm cannot build a git repository during a global install.
  const { stdout: tarball } = await succeeds(user.run("npm", ["pack", "--silent", "--allow-git=all", url]));
  await succeeds(user.run("npm", ["install", "--global", "--prefix", prefix, `./${tarball}`]));
  const PATH = [join(prefix, "bin"), process.env.PATH].join(delimiter);
  const golem = (...args) => succeeds(user.run("golem", args, user.home, { PATH }));

  expect((await golem("install", "--template", "tools")).stderr).not.toContain("warning");
  const { host } = await serve(user.extensions);
  expect(await host.call("convert", { value: 10, from: "km", to: "m" })).toBe("10000 m");
  expect((await user.run("golem", ["status"], user.home, { PATH })).stdout).toContain("tools");
  await golem("new", "mine", "--no-install");
  expect(existsSync(join(user.home, "mine/vendor/golem-agent-sdk.tgz"))).toBe(true);
});
