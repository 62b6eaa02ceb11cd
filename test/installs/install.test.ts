import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { held } from "../support/chat-service.js";
import { greeting, listAsHost, serve, spawnAsHost } from "../support/packaging/host-launch.js";
import { leanTarball, SDK } from "../support/packaging/sdk.js";
import {
  built,
  fails,
  GREET,
  gitUrlOf,
  isSettled,
  mirrorForFile,
  project,
  releasesOf,
  snapshot,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { BIN, temporaryFolder, write } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";

const mirror = await mirrorForFile();

describe("an extension with awkward text, in an awkward home", () => {
  const description = `It's "quoted",\n[tool.golem]\ntools = '''$(touch injected)''' \\ \u007f \u001b[31m 😀`;
  const user = userOf(mirror, join(temporaryFolder(), `it's "a" $(touch injected) \`home\``));
  const node = join(temporaryFolder(), `node's "own" $(touch injected)\nfolder`, "bin", "node");
  const source = `// @ts-nocheck
import { execFileSync } from "node:child_process";
/** Says how it runs. */
export const probe = () => ({ pid: process.pid, node: process.execPath, setting: process.env.home });
/** Runs a program. */
export const run = (program: string) => String(execFileSync(program, ["--version"])).trim();
export const tools = [probe, run];
export class Echo { chat() { return { role: "assistant", content: "echo" }; } }
export class Quiet { run() {} }`;
  const env = { API_KEY: { description: "The key for the API.", required: true }, COLOUR: { default: "red" } };
  const settings = { API_KEY: "key", home: "Lisbon" };
  let installed = { stderr: "" };

  beforeAll(async () => {
    const provider = { id: 'say "$(echo)"', entrypoint: "./src/index.ts:Echo" };
    const channel = { id: "quiet", entrypoint: "./src/index.ts:Quiet" };
    const folder = await built({ name: "@acme/golem_probe", description, source, golem: { provider, channel, env } });
    for (const path of [user.home, dirname(node)]) mkdirSync(path, { recursive: true });
    copyFileSync(process.execPath, node);
    // Some builds of Node.js load their libraries from beside their own folder.
    symlinkSync(join(process.execPath, "../../lib"), join(node, "../../lib"));
    installed = await succeeds(user.run(node, [BIN, "install", folder], user.home, { API_KEY: "only in this shell" }));
    rmSync(folder, { recursive: true });
  }, 600_000);

  test("ends by naming the settings still needed, and says to restart", () => {
    expect(installed.stdout).toBe("");
    expect(installed.stderr).toContain(
      "\n  API_KEY  The key for the API.\nTo enter them: golem config acme-golem-probe API_KEY\n",
    );
    expect(installed.stderr).toContain(`extensions.acme-golem-probe.env in ${join(user.home, ".golem/conf.json")}.`);
    expect(installed.stderr).toMatch(/\nRestart `golem serve` to start it\..*$/);
    expect(installed.stderr).not.toContain("COLOUR");
    expect(readdirSync(user.env.TMPDIR).filter((name) => name.startsWith("golem-"))).toEqual([]);
  });

  test("names the host's settings that can select its provider, which has no embeddings", () => {
    expect(installed.stderr).toContain('set these to "say \\"$(echo)\\"" in');
    expect(installed.stderr.match(/^ {2}\S+provider/gm)).toEqual(["  default_model.provider", "  fast_model.provider"]);
  });

  test("the host reads its name, description and entrypoints unchanged", () => {
    const args = ["--provider", 'say "$(echo)"=./src/index.ts:Echo', "--channel", "quiet=./src/index.ts:Quiet"];
    expect(user.entries()).toEqual(["acme-golem-probe"]);
    expect(listAsHost(user.extensions)).toMatchObject([
      { description, version: "1.0.0", args: [...args, "--tools", "./src/index.ts:tools"] },
    ]);
  });

  test("the host's process is the extension, with no node on PATH and no compiler, and tools get the system's python", async () => {
    const system = write(temporaryFolder(), { python: "#!/bin/sh\necho the system python\n" });
    chmodSync(join(system, "python"), 0o755);
    const { host, pid } = await serve(user.extensions, { env: { ...settings, PATH: system } });
    expect(host.registrations()).toMatchObject([{ providers: [{ id: 'say "$(echo)"' }], channels: [{ id: "quiet" }] }]);
    expect(await host.call("probe")).toEqual({ pid, node, setting: "Lisbon" });
    expect(await host.call("run", { program: "python" })).toBe("the system python");
    expect(await host.call("run", { program: "node" })).toBe(process.version);
    expect(Object.keys(snapshot(user.home)).filter((file) => /injected$|esbuild|typescript/.test(file))).toEqual([]);
  });

  test("a missing setting is named on the host's standard error", async () => {
    const running = spawnAsHost(listAsHost(user.extensions)[0], await hostFor());
    expect(await running.closed).toEqual([1, null]);
    expect(running.printed).toContain("API_KEY");
  });

  test("after its Node.js and its home have moved, it takes the node on PATH, or says that there is none", async () => {
    expect((await succeeds(user.golem(["status"]))).stdout).not.toContain("which has gone");
    rmSync(node);
    expect((await succeeds(user.golem(["status"]))).stdout).toContain(
      `the Node.js at ${node.replace("\n", "\n  ")}, which has gone`,
    );
    const extensions = join(temporaryFolder(), "moved #2\n%41");
    renameSync(user.extensions, extensions);
    const bin = temporaryFolder();
    const stranded = spawnAsHost(listAsHost(extensions)[0], await hostFor(), { ...settings, PATH: bin });
    expect(await stranded.closed).toEqual([127, null]);
    expect(stranded.printed).toContain("acme-golem-probe: cannot find Node.js.");
    symlinkSync(process.execPath, join(bin, "node"));
    const { host, pid } = await serve(extensions, { env: { ...settings, PATH: bin } });
    expect(await host.call("probe")).toMatchObject({ pid, node: process.execPath });
  });
});

test("installs a tarball under any name, and --force replaces it", async () => {
  const user = userOf(mirror);
  renameSync(await tarballOf(await built()), join(user.home, "download #1"));
  await succeeds(user.golem(["install", "download #1"]));
  const next = await tarballOf(await built({ version: "2.0.0", source: GREET.replace("Hello", "Howdy") }));
  expect(await fails(user.golem(["install", next]))).toContain("greeter is already installed. Add --force");
  expect(await greeting(user)).toBe("Hello, Ada");

  expect((await succeeds(user.golem(["install", next, "--force"]))).stderr).toContain(
    "next start of it uses this version",
  );
  expect(listAsHost(user.extensions)).toMatchObject([{ version: "2.0.0" }]);
  expect(await (await serve(user.extensions)).host.call("greet", { name: "Ada" })).toBe("Howdy, Ada");
  // Only the version before is kept.
  await eventually(() => expect([isSettled(user), releasesOf(user).length]).toEqual([true, 2]));
});

test("a turn that was left unfinished before the host started the extension is not taken for the caller", async () => {
  const source = `import type { ToolContext } from "golem-agent-sdk";
/** Names the conversation. */
export const where = async (context: ToolContext) => (await context.conversation())?.id ?? "unknown";
export const tools = [where];`;
  const user = userOf(mirror);
  const tarball = await tarballOf(await built({ source, dependencies: { undici: SDK.dependencies.undici } }));
  const [host, dead] = [await hostFor(), held()];
  host.script(dead.step, { call: "where" }, "Done.");
  await host.client.postTurn("dead", "web", "Wait.");
  // The host's times count in whole seconds.
  await Promise.all([succeeds(user.golem(["install", tarball])), sleep(1100)]);
  await serve(user.extensions, { host });
  expect((await host.send("Where?", { conversation: "alive" })).calls).toMatchObject([{ result: "alive" }]);
  dead.release("Over.");
});

test("a .env that is packed with the extension is named, and only the user can read its copy", async () => {
  const user = userOf(mirror);
  const folder = await built({ files: { "dist/.env": "KEY=1", "dist/.env.example": "KEY=" } });
  const { stderr } = await succeeds(user.golem(["install", await tarballOf(folder)]));
  expect(stderr.match(/^warning: \S+/gm)).toEqual(["warning: dist/.env"]);
  const copy = Object.keys(snapshot(user.extensions)).find((file) => file.endsWith("/.env"));
  expect(statSync(join(user.extensions, copy)).mode & 0o777).toBe(0o600);
});

test("installs a git URL, which builds itself", async () => {
  const user = userOf(mirror);
  const url = await gitUrlOf(project({ scripts: { prepare: `"${process.execPath}" "${BIN}" build` } }));
  await succeeds(user.golem(["install", url]));
  expect(await greeting(user)).toBe("Hello, Ada");
});

test("copies a folder's local dependencies, leaves out those for development, and stands alone", async () => {
  const user = userOf(mirror);
  const root = write(temporaryFolder(), {
    "words/package.json": { name: "words", version: "1.0.0", type: "module", main: "index.js" },
    "words/index.js": 'export const hello = "Ahoy, ";',
  });
  const folder = project({
    folder: join(root, "greeter"),
    source: `import { hello } from "words";\n${GREET.replace('"Hello, "', "hello")}`,
    dependencies: { words: "file:../words", "golem-agent-sdk": "file:vendor/sdk.tgz" },
    devDependencies: { "not-in-the-registry": "1.0.0" },
    files: { "vendor/sdk.tgz": readFileSync(await leanTarball()), "node_modules/.keep": "" },
  });
  symlinkSync(join(root, "words"), join(folder, "node_modules/words"));
  await succeeds(user.golem(["build", folder]));
  await succeeds(user.golem(["install", "."], folder));
  const tarball = await tarballOf(folder);
  rmSync(root, { recursive: true });
  expect(await greeting(user)).toBe("Ahoy, Ada");
  expect(await fails(user.golem(["install", tarball, "--force"]))).toContain(
    'words is "file:../words", which is not there',
  );
});

test("source with no build, no dependency on this package and a byte order mark installs and runs", async () => {
  const user = userOf(mirror);
  const packageJson = { name: "loose", version: "0.0.1", golem: { tools: "mod:tools" } };
  const text = `\ufeff${JSON.stringify(packageJson, null, "\t").replaceAll("\n", "\r\n")}`;
  await succeeds(user.golem(["install", write(temporaryFolder(), { "package.json": text, "mod.ts": GREET })]));
  expect(await greeting(user)).toBe("Hello, Ada");
});

test.each([
  ["a name that the registry lacks", "no-such-extension", "E404"],
  ["a package that is no extension", "semver", "semver is not a Golem extension"],
])("refuses %s, and makes no folder", async (_, spec, message) => {
  const user = userOf(mirror);
  expect(await fails(user.golem(["install", spec]))).toContain(message);
  expect(readdirSync(user.home)).toEqual([]);
});
