import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { KEEPS_DATA, notesOf, withHooks } from "../support/hooks.js";
import { precompiled } from "../support/in-process.js";
import { extension, golem, temporaryFolder } from "../support/project.js";
import { background, envFor, eventually, hostFor } from "../support/running.js";

const cwd = await precompiled(extension(KEEPS_DATA));

/** A new home and a project without state. The cache stays where it is. */
function freshHome() {
  rmSync(join(cwd, ".golem"), { recursive: true, force: true });
  return { HOME: temporaryFolder(), XDG_CACHE_HOME: join(process.env.HOME, ".cache") };
}

/** Runs a command until the extension has started, and gives what it left in the data folder within `root`. */
async function hooksOf(args, env, root) {
  const { child, printed } = background(args, { cwd, env: { ...envFor(await hostFor()), ...env }, stdin: "pipe" });
  await eventually(() => expect(printed()).toContain("the hooks ran"));
  if (args[0] !== "call") child.kill("SIGTERM");
  await child;
  return readFileSync(join(root, "sample/data/hooks.txt"), "utf8");
}

test.for([
  { args: [], place: "home" },
  { args: ["start"], place: "home" },
  { args: ["mcp"], place: "home" },
  { args: ["dev"], place: "project" },
  { args: ["call", "hooks"], place: "project" },
])("golem $args runs the hooks, with private state in the $place or in GOLEM_STATE_DIR", async ({ args, place }) => {
  const env = freshHome();
  const roots = [join(env.HOME, ".golem/extension-state"), join(cwd, ".golem")];
  const [root, other] = place === "home" ? roots : roots.toReversed();
  expect(await hooksOf(args, env, root)).toBe("start stop ");
  expect(existsSync(other)).toBe(false);
  for (const folder of ["sample", "sample/data"]) expect(statSync(join(root, folder)).mode & 0o777).toBe(0o700);

  const given = { ...freshHome(), GOLEM_STATE_DIR: "~/my state" };
  expect(await hooksOf(args, given, join(given.HOME, "my state"))).toBe("start stop ");
  expect([given.HOME, cwd].filter((folder) => existsSync(join(folder, ".golem")))).toEqual([]);
});

test("golem list and golem generate skip the hooks, and leave no state", async () => {
  for (const args of [["list"], ["generate", ".", "--out", "client.ts"]]) {
    const env = freshHome();
    const { exitCode, stderr } = await golem(args, { cwd, env });
    expect([exitCode, stderr.includes("the hooks ran")], args[0]).toEqual([0, false]);
    const [, data] = /data is in (.*)\./.exec(stderr);
    expect([data, join(env.HOME, ".golem"), join(cwd, ".golem")].filter(existsSync), args[0]).toEqual([]);
  }
});

test("git ignores a project's state, though its .gitignore does not name it", async () => {
  const cwd = await precompiled(extension(KEEPS_DATA));
  await execa("git", ["init"], { cwd });
  await golem(["call", "hooks"], { cwd });
  expect((await golem(["call", "hooks"], { cwd })).stdout).toBe("start stop start ");
  expect((await execa("git", ["status", "--porcelain"], { cwd })).stdout).not.toContain(".golem");
});

test("each host of the kit has an empty state folder, which lasts across restarts and until it closes", async () => {
  const [first, second] = [await hostFor(cwd), await hostFor(cwd)];
  await first.restart();
  await first.restart({ kill: true });
  expect([await first.call("hooks"), await second.call("hooks")]).toEqual(["start stop start start ", "start "]);
  await first.close();
  expect([first.stateDir, second.stateDir].map(existsSync)).toEqual([false, true]);
});

test("a state folder that cannot be made stops the start, with the fix", async () => {
  const { exitCode, stderr } = await golem(["call", "hooks"], { cwd, env: { GOLEM_STATE_DIR: join(cwd, "index.ts") } });
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("Point GOLEM_STATE_DIR at a writable folder.")]);
});

test("the kit restarts an extension gently, or with SIGKILL, which runs no stop hook", async () => {
  const source = withHooks(`onStart(() => note("start")); onStop(() => note("stop"));
export const tools = { pid: () => process.pid };`);
  const [folder, other] = [extension(source), extension(source.replace("pid:", "otherPid:"), { name: "other" })];
  await Promise.all([folder, other].map(precompiled));
  const host = await hostFor(folder, other);
  const pids = [await host.call("pid")];
  for (const kill of [false, true]) {
    await host.restart({ extension: "sample", kill });
    pids.push(await host.call("pid"));
  }
  expect(new Set(pids).size).toBe(3);
  expect([notesOf(folder), notesOf(other)]).toEqual([["start", "stop", "start", "start"], ["start"]]);
  await expect(host.restart({ extension: "smaple" })).rejects.toThrow("It has: sample, other.");
});
