import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test, vi } from "vitest";
import { extension, golem, temporaryFolder } from "./support/project.js";
import { background, envFor, eventually, hostFor } from "./support/running.js";

const SOURCE = `import { appendFileSync, readFileSync } from "node:fs";
import { dataDir, onStart, onStop } from "golem-agent-sdk";
console.error("data is in " + dataDir() + ".");
onStart(() => appendFileSync(dataDir("hooks.txt"), "start "));
onStart(() => console.error("the hooks ran"));
onStop(() => appendFileSync(dataDir("hooks.txt"), "stop "));
export const tools = {
  hooks: () => readFileSync(dataDir("hooks.txt"), "utf8"),
  path: (parts: string[]) => dataDir(...parts),
};`;

/** Runs a command until the extension has started, and gives what it left in the data folder within `root`. */
async function hooksOf(args, cwd, env, root) {
  const { child, printed } = background(args, { cwd, env: { ...envFor(await hostFor()), ...env }, stdin: "pipe" });
  await eventually(() => expect(printed()).toContain("the hooks ran"));
  if (args[0] !== "call") child.kill("SIGTERM");
  await child;
  return readFileSync(join(root, "sample/data/hooks.txt"), "utf8");
}

describe.for([
  { args: [], place: "home" },
  { args: ["start"], place: "home" },
  { args: ["mcp"], place: "home" },
  { args: ["dev"], place: "project" },
  { args: ["call", "hooks"], place: "project" },
])("golem $args", ({ args, place }) => {
  test(`runs the hooks, and keeps its state in the ${place}, for the user alone`, async () => {
    const [cwd, HOME] = [extension(SOURCE), temporaryFolder()];
    const roots = [join(HOME, ".golem/extension-state"), join(cwd, ".golem")];
    const [root, other] = place === "home" ? roots : roots.toReversed();
    expect(await hooksOf(args, cwd, { HOME }, root)).toBe("start stop ");
    expect(existsSync(other)).toBe(false);
    for (const folder of ["sample", "sample/data"]) expect(statSync(join(root, folder)).mode & 0o777).toBe(0o700);
  });

  test("takes GOLEM_STATE_DIR", async () => {
    const [cwd, HOME] = [extension(SOURCE), temporaryFolder()];
    const env = { HOME, GOLEM_STATE_DIR: "~/my state" };
    expect(await hooksOf(args, cwd, env, join(HOME, "my state"))).toBe("start stop ");
    expect([HOME, cwd].filter((folder) => existsSync(join(folder, ".golem")))).toEqual([]);
  });
});

test.for([["list"], ["generate", ".", "--out", "client.ts"]])(
  "golem %s skips the hooks, and leaves no state",
  async (args) => {
    const [cwd, HOME] = [extension(SOURCE), temporaryFolder()];
    const { exitCode, stderr } = await golem(args, { cwd, env: { HOME } });
    expect([exitCode, stderr.includes("the hooks ran")]).toEqual([0, false]);
    const [, data] = /data is in (.*)\./.exec(stderr);
    expect([data, join(HOME, ".golem"), join(cwd, ".golem")].filter(existsSync)).toEqual([]);
  },
);

test("git ignores a project's state, though its .gitignore does not name it", async () => {
  const cwd = extension(SOURCE);
  await execa("git", ["init"], { cwd });
  await golem(["call", "hooks"], { cwd });
  expect((await golem(["call", "hooks"], { cwd })).stdout).toBe("start stop start ");
  expect((await execa("git", ["status", "--porcelain"], { cwd })).stdout).not.toContain(".golem");
});

test("each host of the kit has an empty state folder, which lasts across restarts and until it closes", async () => {
  const folder = extension(SOURCE);
  const [first, second] = [await hostFor(folder), await hostFor(folder)];
  await first.restart();
  await first.restart({ kill: true });
  expect([await first.call("hooks"), await second.call("hooks")]).toEqual(["start stop start start ", "start "]);
  await first.close();
  expect([first.stateDir, second.stateDir].map(existsSync)).toEqual([false, true]);
});

test("the kit keeps away from the state folder that the shell names", async ({ onTestFinished }) => {
  const live = temporaryFolder();
  vi.stubEnv("GOLEM_STATE_DIR", live);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await (await hostFor(extension(SOURCE))).call("hooks")).toBe("start ");
  expect(readdirSync(live)).toEqual([]);
});

test("the kit leaves a state folder that it was given", async () => {
  const GOLEM_STATE_DIR = temporaryFolder();
  await (await hostFor(extension(SOURCE), { env: { GOLEM_STATE_DIR } })).close();
  expect(readdirSync(join(GOLEM_STATE_DIR, "sample/data"))).toEqual(["hooks.txt"]);
});

test("dataDir makes the folders that lead to a path, and refuses one outside", async () => {
  const host = await hostFor(extension(SOURCE));
  const data = join(host.stateDir, "sample/data");
  expect(await host.call("path", { parts: ["a b", "..c", "d.txt"] })).toBe(join(data, "a b/..c/d.txt"));
  expect(readdirSync(join(data, "a b/..c"))).toEqual([]);
  for (const parts of [[".."], ["a", "../../settings.env"], [temporaryFolder()]]) {
    expect(await host.callAsModel("path", { parts })).toContain("is outside the data folder");
  }
});

test("a state folder that cannot be made stops the start, with the fix", async () => {
  const cwd = extension(SOURCE);
  const { exitCode, stderr } = await golem(["call", "hooks"], { cwd, env: { GOLEM_STATE_DIR: join(cwd, "index.ts") } });
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("Point GOLEM_STATE_DIR at a writable folder.")]);
});
