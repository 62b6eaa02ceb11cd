import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  built,
  editPackageJson,
  fails,
  GREET,
  mirrorForFile,
  project,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { temporaryFolder, write } from "../support/project.js";

const mirror = await mirrorForFile();
const user = userOf(mirror);
const publish = async (folder) => mirror.add(await tarballOf(await folder));

const BEFORE = `/** Orders. */
export const order = (size: "s" | "m" | "l", note?: string) => size + note;
/** Cancels. */
export const cancel = () => 1;
export const tools = [order, cancel];`;
const AFTER = `/** Orders. */
export const order = (size: "s" | "m", note: string) => size + note;
export const tools = [order];`;

test("changes that break callers are listed, and too small a bump fails", async () => {
  const mcpServers = { files: { command: "never-started" } };
  await publish(built({ name: "shop", version: "1.2.0", source: BEFORE, golem: { mcpServers } }));
  for (const version of ["1.3.0-beta.1", "3.0.0"]) await publish(project({ name: "shop", version }));
  const folder = await built({ name: "shop", version: "1.3.0", source: AFTER });
  expect(await fails(user.golem(["check", folder]))).toContain(`error: these changes break callers of 1.2.0:
  - tool order: the argument note is newly required
  - tool order: the type of size was narrowed (it no longer takes "l")
  - tool cancel was removed
  - MCP server files was removed
  They need a major version bump: make the version 2.0.0`);

  const { stderr } = await succeeds(user.golem(["check", editPackageJson(folder, { version: "2.0.0" })]));
  expect(stderr).toMatch(/note: these changes break callers of 1\.2\.0.*which 2\.0\.0 is/s);
});

test("the earlier version runs with no scripts, no environment, no writing, no programs and no reading elsewhere", async () => {
  const outside = write(temporaryFolder(), { "private.txt": "private" });
  const path = (name) => JSON.stringify(join(outside, name));
  const source = `// @ts-nocheck
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { tool } from "golem-agent-sdk";
const attempts = {
  environment: () => process.env.PRIVATE.length,
  reading: () => readFileSync(${path("private.txt")}),
  writing: () => writeFileSync(${path("written")}, ""),
  spawning: () => execFileSync(process.execPath, ["--version"]),
};
const outcome = (attempt) => { try { attempt(); return "allowed"; } catch { return "denied"; } };
export const tools = Object.entries(attempts).map(([name, attempt]) =>
  tool({ name: name + "_" + outcome(attempt), description: "A probe.", input: { type: "object" }, run: () => 1 }));`;
  await publish(built({ name: "nosy", source, scripts: { postinstall: `touch ${path("scripted")}` } }));
  const folder = await built({ name: "nosy", version: "2.0.0" });
  const { stderr } = await succeeds(user.golem(["check", folder], user.home, { PRIVATE: "private" }));
  expect([...stderr.matchAll(/tool (\w+) was removed/g)].map(([, name]) => name).sort()).toEqual(
    ["environment", "reading", "spawning", "writing"].map((name) => `${name}_denied`),
  );
  expect(["written", "scripted"].filter((name) => existsSync(join(outside, name)))).toEqual([]);
});

test("an earlier version with no build is compiled for the comparison, from its own files only", async () => {
  const outside = join(write(temporaryFolder(), { "private.json": { key: "private" } }), "private.json");
  await publish(project({ name: "plain", source: BEFORE }));
  await publish(project({ name: "plain", version: "2.0.0", source: `import ${JSON.stringify(outside)};\n${GREET}` }));
  const folder = await built({ name: "plain", version: "1.0.1", source: AFTER });
  expect(await fails(user.golem(["check", folder]))).toContain("tool cancel was removed");
  const { stderr } = await succeeds(user.golem(["check", editPackageJson(folder, { version: "2.0.0" })]));
  expect(stderr).toContain("warning: plain@2.0.0 is already published");
  expect(stderr).toContain(`warning: nothing was compared with 2.0.0: it imports ${outside}`);
});

test("an earlier version that never loads is given up, with the time limit", { timeout: 180_000 }, async () => {
  await publish(built({ name: "stuck", source: `await new Promise(() => setInterval(() => {}, 1000));\n${GREET}` }));
  const { stderr } = await succeeds(user.golem(["check", await built({ name: "stuck", version: "2.0.0" })]));
  expect(stderr).toContain("nothing was compared with 1.0.0: it did not load within 30 s");
});

test("a name that someone else's package holds is pointed out", async () => {
  const { stderr } = await succeeds(user.golem(["check", await built({ name: "semver", version: "99.0.0" })]));
  expect(stderr).toMatch(/warning: semver@7\S+ is published, and is no Golem extension/);
});

test("a registry that cannot be reached is a warning, never a silent pass", async () => {
  const folder = await built({ publishConfig: { registry: "http://127.0.0.1:9" } });
  expect((await succeeds(user.golem(["check", folder]))).stderr).toContain(
    "warning: the registry did not list the package",
  );
});
