import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildHere } from "../../support/in-process.js";
import {
  editPackageJson,
  fails,
  GREET,
  offlineUser,
  project,
  snapshot,
  tarballOf,
} from "../../support/packaging/user.js";
import { temporaryFolder, write } from "../../support/project.js";

const LONG = Array.from({ length: 20_000 }, (_, number) => number).join();

test.each([
  [
    "no golem section",
    () => editPackageJson(project(), { golem: undefined }),
    'no package.json with a "golem" section',
  ],
  ["no version", () => project({ version: undefined }), 'needs a "version"'],
  ["a name that climbs", () => tarballOf(project({ name: "../../escape" })), "npm refuses the name"],
  ["a name too long for the host", () => project({ name: "x".repeat(65) }), "the host refuses the name"],
  ["a misspelt key", () => project({ golem: { tool: "a:b" } }), 'Did you mean "tools"?'],
  ["a missing path", () => "./nowhere", "nowhere is neither a tarball nor a folder"],
  ["a missing tarball", () => "nowhere.tgz", "nowhere.tgz is neither a tarball nor a folder"],
  ["a file that is no tarball", () => join(project(), "package.json"), "It must be a whole tarball"],
  [
    "half a tarball",
    async () =>
      join(
        write(temporaryFolder(), {
          "a.tgz": readFileSync(await tarballOf(project({ files: { "long.txt": LONG } }))).subarray(0, 9000),
        }),
        "a.tgz",
      ),
    "It must be a whole tarball",
  ],
  ["dependencies that its build needs", () => project({ scripts: { prepack: "exit 1" } }), "Run `npm install` in"],
  [
    "a stale build",
    async () => write(await buildHere(project()), { "src/index.ts": "" }),
    "dist is older than its source",
  ],
])("refuses %s, and makes no folder", async (_, spec, message) => {
  const user = offlineUser();
  expect(await fails(user.golemHere(["install", await spec()]))).toContain(message);
  expect(readdirSync(user.home)).toEqual([]);
});

test("a Python extension of the same name is never replaced or removed", async () => {
  const user = offlineUser();
  write(user.extensions, { "greeter/pyproject.toml": '[project]\nname = "greeter"\n', "greeter/.venv/bin/python": "" });
  const before = snapshot(user.extensions);
  for (const args of [
    ["install", await tarballOf(project()), "--force"],
    ["uninstall", "greeter"],
  ])
    expect(await fails(user.golemHere(args))).toContain("may be a Python extension, so it is left alone");
  expect(snapshot(user.extensions)).toEqual(before);
});

test("uninstall takes only the name of something installed, and suggests the nearest", async () => {
  const user = offlineUser();
  write(user.extensions, { "greeter/golem-install.json": { format: 1 } });
  expect(await fails(user.golemHere(["uninstall", "greter"]))).toMatch(
    /greter is not installed.*Did you mean "greeter"\?/,
  );
  for (const name of ["..", "", "../extensions/greeter", "./greeter"])
    expect(await fails(user.golemHere(["uninstall", name]))).toContain("is not installed");
  expect(user.entries()).toEqual(["greeter"]);
});

test.each([
  [["--template", "telegarm"], 'Did you mean "telegram"?'],
  [["--template", "tools", "."], "not both"],
  [[], "name what to install"],
])("install %j is refused", async (args, message) => {
  expect(await fails(offlineUser().golemHere(["install", ...args]), 2)).toContain(message);
});

test("a temporary folder that cannot be used is named", async () => {
  const user = offlineUser();
  const install = user.golemHere(["install", await tarballOf(project())], user.home, {
    TMPDIR: join(user.home, "missing"),
  });
  expect(await fails(install)).toContain("Point TMPDIR at a writable one");
});

test("check refuses a build that is older than its source", async () => {
  const folder = write(await buildHere(project()), { "src/index.ts": GREET.replace("Hello", "Howdy") });
  expect(await fails(offlineUser().golemHere(["check", folder]))).toContain("dist is older than its source");
});

test("check reports a registration over 1 MiB", async () => {
  const source = `import { tool } from "golem-agent-sdk";
export const tools = [tool({ name: "big", description: "x".repeat(1_100_000), input: { type: "object" }, run: () => 1 })];`;
  expect(await fails(offlineUser().golemHere(["check", project({ source })]))).toMatch(/error: .*registration.* 1 MiB/);
});
