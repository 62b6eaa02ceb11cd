import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeTools } from "../../src/toolchain/cli/terminal/tools.js";
import { readInstalled } from "../../src/toolchain/packaging/install/installed.js";
import { findUselessRules } from "../../src/toolchain/packaging/status/rules.js";
import { namesIn, onlyServers, script, variable } from "../support/mcp-imports.js";
import { documentOf } from "../support/openapi.js";
import { greeting, serve } from "../support/packaging/host-launch.js";
import {
  built,
  editPackageJson,
  fails,
  mirrorForFile,
  problemsOf,
  succeeds,
  tarballOf,
  userOf,
  usersWith,
} from "../support/packaging/user.js";
import { write } from "../support/project.js";
import { eventually, post } from "../support/running.js";

const mirror = await mirrorForFile();
const operations = Array.from({ length: 500 }, (_, index) =>
  index % 10
    ? [`getThing${index}`, ["get", `/things/${index}`]]
    : [`dropThing${index}`, ["delete", `/things/${index}`]],
);
const options = (...names) => ({
  source: `import { tool } from "golem-agent-sdk";
const run = () => "ran";
export const tools = {
  notes: { ${names.map((name) => `${name}: tool({ run })`)} },
  admin: tool({ run }),
  pay: tool({ permission: () => "ask", run }),
};`,
  files: { "api.json": documentOf(Object.fromEntries(operations)) },
  golem: {
    permissions: { deny: ["admin"], ask: ["notes_write"] },
    openapi: { api: { spec: "api.json", baseUrl: "http://127.0.0.1:9" } },
  },
});
const newUser = await usersWith(mirror, options("read", "write", "erase"));

const permit = (user, ...args) => user.golemHere(["permit", "greeter", ...args]);
const reportOf = async (user) => JSON.parse((await succeeds(permit(user, "--json"))).stdout);
const fileOf = (user) => join(user.stateOf("greeter"), "permissions.json");

test("before any start, it shows what each tool needs and why, in few lines", async () => {
  const user = newUser();
  const { stdout } = await succeeds(permit(user));
  expect(stdout).toMatch(/^greeter has 507 tools: about \d{3} tokens in every request/);
  expect(stdout).toMatch(/admin +0 tokens +denied \(the author's deny list\)/);
  expect(stdout).toMatch(/notes_write +\d+ tokens +needs approval \(the author's ask list\)/);
  expect(stdout).toMatch(/pay +\d+ tokens +may ask or refuse/);
  expect(stdout).toMatch(/50 tools: needs approval \(.*destructive\).*api_dropThing490.*450 tools: runs freely/s);
  expect(stdout.split("\n").length).toBeLessThan(30);
  const { tools } = await reportOf(user);
  expect(tools).toContainEqual(
    expect.objectContaining({ name: "api_dropThing0", permission: "ask", search: "api", tokens: 0 }),
  );
  expect(existsSync(fileOf(user))).toBe(false);
});

test("a rule holds for the very next call, and outlasts an upgrade, after which one that guards nothing is named", async () => {
  const user = newUser();
  const { host, kill } = await serve(user.extensions);
  expect(await host.callAsModel("notes_write")).toContain("run `golem permit greeter --allow notes_write`");
  await succeeds(permit(user, "--allow", "notes_write", "--deny", "notes_erase", "--deny", "notes_read"));
  expect(await host.callAsModel("notes_write")).toBe("ran");
  expect(JSON.stringify(await post(host, "/v1/tools/notes_read", {}))).toContain("the owner has forbidden it");
  await eventually(() => expect(namesIn(host)).not.toContain("notes_read"));
  await succeeds(permit(user, "--clear", "notes_read"));
  await eventually(() => expect(namesIn(host)).toContain("notes_read"));
  await kill();

  const next = await tarballOf(await built({ ...options("read", "write", "eraser"), version: "2.0.0" }));
  await succeeds(user.golem(["install", "--force", next]));
  expect(await (await serve(user.extensions)).host.callAsModel("notes_write")).toBe("ran");
  expect((await reportOf(user)).problems).toEqual([
    {
      problem: 'Your rule --deny notes_erase matches no tool of greeter. Did you mean "notes_eraser"?',
      fix: expect.stringContaining("golem permit greeter --clear notes_erase"),
    },
  ]);
  expect(await problemsOf(user)).toContainEqual(expect.stringContaining("--deny notes_erase matches no tool"));
});

test("it says what came of a rule that others overlap", async () => {
  const user = newUser();
  await succeeds(permit(user, "--deny", "notes_erase", "--deny", "notes_read"));
  await succeeds(permit(user, "--allow", "notes_read"));
  const { stderr } = await succeeds(permit(user, "--allow", "*"));
  expect(stderr).toContain("Denied (your rule --deny notes_erase): notes_erase");
  expect(stderr).toContain("Denied (the author's deny list, which no rule of yours can loosen): admin");
  expect(stderr).toContain("though it is marked as destructive): api_dropThing0,");
  await succeeds(permit(user, "--clear", "notes_*", "--deny", "api_*"));
  const { rules, tools } = await reportOf(user);
  expect(rules.map(({ pattern }) => pattern)).toEqual(["*", "api_*"]);
  expect(tools).toContainEqual(expect.objectContaining({ name: "api_search", permission: "deny", tokens: 0 }));
});

test.each([
  [["--deny", "notes_raed"], 'Did you mean "notes_read"?'],
  [["--ask", "notes"], 'Did you mean "notes_*"?'],
  [["--allow", "dropThing0"], 'Did you mean "api_dropThing0"?'],
  [["--allow", "admin"], "--allow admin cannot take effect"],
  [["--clear", "notes_read"], "you have no rule for notes_read"],
  [["--allow", "pay"], "contradict each other", 2],
  [["--ask", " "], "takes a tool's name or a pattern", 2],
])("%j is refused, and changes nothing", async (flags, message, exitCode) => {
  const user = newUser();
  expect(await fails(permit(user, "--deny", "pay", ...flags), exitCode)).toContain(message);
  expect(existsSync(fileOf(user))).toBe(false);
});

test("several commands at once lose no rule", async () => {
  const user = newUser();
  const names = ["notes_erase", "notes_read", "notes_write", "pay"];
  await Promise.all(names.map((name) => succeeds(user.golem(["permit", "greeter", "--deny", name]))));
  expect((await reportOf(user)).rules.map(({ pattern }) => pattern).sort()).toEqual(names);
});

test("a damaged file is named with its fix, and is not written over", async () => {
  const user = newUser();
  write(user.stateOf("greeter"), { "permissions.json": "{" });
  for (const flags of [[], ["--allow", "pay"]])
    expect(await fails(permit(user, ...flags))).toContain(
      `${fileOf(user)} is damaged. Restore that file, or delete it`,
    );
  expect(readFileSync(fileOf(user), "utf8")).toBe("{");
});

test("a copy that is too old to read the rules never appears guarded", async () => {
  const user = newUser();
  await succeeds(permit(user, "--deny", "pay"));
  const copy = readdirSync(user.extensions, { recursive: true }).find((path) => path.endsWith("/golem-agent-sdk"));
  editPackageJson(join(user.extensions, copy), { golemReads: undefined });
  for (const flags of [[], ["--json"], ["--deny", "notes_read"]])
    expect(await fails(permit(user, ...flags))).toMatch(/too old.*golem upgrade greeter/);
  const installed = readInstalled(join(user.extensions, "greeter"));
  vi.stubEnv("HOME", user.home);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(findUselessRules(installed, undefined)).toMatchObject([{ fix: "Run: golem upgrade greeter" }]);
  expect(describeTools(installed)).not.toContain("denied");
  await succeeds(permit(user, "--clear", "pay"));
  expect(findUselessRules(installed, undefined)).toEqual([]);

  await succeeds(user.golem(["install", await tarballOf(await built()), "--force"]));
  expect(await fails(permit(user, "--ask", "greet"))).toMatch(/no rule was set: .*has not started.*Start Golem/);
  expect(await reportOf(user)).toMatchObject({ rules: [] });
  expect(await greeting(user)).toBe("Hello, Ada");
  await succeeds(permit(user, "--ask", "greet"));
  expect(await fails(user.golem(["rollback", "greeter"]))).toMatch(/nothing was changed.*--clear '\*'/);
  await succeeds(permit(user, "--clear", "*"));
  await succeeds(user.golem(["rollback", "greeter"]));
});

test("a pattern may be for a server that has not listed its tools, and an author's rule that misses them is named", async () => {
  const user = userOf(mirror);
  const servers = { disk: script("plain-server.js", [variable("HABIT")]) };
  const more = { env: { HABIT: { default: "refuses" } }, permissions: { deny: ["disk_format"] } };
  await succeeds(user.golem(["install", editPackageJson(onlyServers(servers, more), { name: "greeter" })]));
  expect((await succeeds(permit(user, "--ask", "disk_cwd"))).stderr).toContain("so the rule is kept");
  expect(await reportOf(user)).toMatchObject({ isWhole: false, problems: [] });
  const { host } = await serve(user.extensions, { env: { PATH: process.env.PATH, HABIT: "works" } });
  await eventually(async () => expect((await reportOf(user)).isWhole).toBe(true));
  expect(await host.callAsModel("disk_cwd")).toContain("needs approval by the owner's rule");
  const { tools, problems } = await reportOf(user);
  expect(tools).toContainEqual(expect.objectContaining({ name: "disk_wipe", cause: "destructive" }));
  expect(problems).toMatchObject([{ problem: expect.stringContaining('"disk_format" in golem.permissions.deny') }]);
});
