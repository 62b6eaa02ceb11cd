import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { serve } from "../support/packaging/host-launch.js";
import { leanTarball, SDK, sdkTarball } from "../support/packaging/sdk.js";
import {
  built,
  builtWithDependencies,
  editPackageJson,
  fails,
  GREET,
  mirrorForFile,
  project,
  succeeds,
  userOf,
} from "../support/packaging/user.js";
import { ROOT, temporaryFolder, withPackages, write } from "../support/project.js";

const mirror = await mirrorForFile();
const user = userOf(mirror);

test("a sound package passes in silence, with no real settings, and leaves nothing behind", async () => {
  const files = { "dist/.env.example": "API_KEY=", ".env": "OTHER=not-packed" };
  const folder = await built({ files, golem: { env: { API_KEY: { required: true, secret: true } } } });
  const before = readdirSync(folder);
  const { stdout, stderr } = await succeeds(user.golem(["check"], folder, { npm_config_dry_run: "true" }));
  expect([stdout, ...stderr.split("\n").filter((line) => !line.endsWith("…"))]).toEqual([
    "",
    "greeter@1.0.0 passed the check.",
  ]);
  expect(readdirSync(folder)).toEqual(before);
  expect(readdirSync(user.env.TMPDIR).filter((name) => name.startsWith("golem-"))).toEqual([]);
});

describe("one run reports every fault", () => {
  const source = `import { existsSync, readFileSync } from "node:fs";
import { tool } from "golem-agent-sdk";
export const bare = (): string => readFileSync(new URL("../data.txt", import.meta.url), "utf8");
/** Uses a package only when it is called. */
export const late = async (): Promise<unknown> => (await import("smol-toml")).parse("");
/** Is there only beside a file. */
export const extra = (): number => 1;
const either = tool({
  description: "Takes either.",
  input: { type: "object", anyOf: [{ required: ["a"] }, { required: ["b"] }], properties: { a: {}, b: {}, "c d": {} } },
  run: () => 1,
});
export const tools = { bare, late, either, ...(existsSync("flag") ? { extra } : {}) };
`;
  const key = ["-----BEGIN", "PRIVATE", "KEY-----\n"].join(" ") + "A".repeat(64);
  const files = {
    "data.txt": "",
    flag: "",
    ".env": "API_KEY=correct-horse-battery\r\n",
    ".env-staging": "A=1",
    "config/.env.local": "A=1",
    "config/account.json": { key },
    "config/notes.md": "Try correct-horse-battery.",
    "config/request.txt": `Authorization: Basic ${btoa("ada:correct-horse-battery")}`,
    "config/words/package.json": { name: "words", version: "1.0.0" },
  };
  let report = "";
  beforeAll(async () => {
    const golem = { env: { API_KEY: { secret: true } } };
    const folder = await builtWithDependencies({ source, files, golem, dependencies: { words: "file:config/words" } });
    editPackageJson(folder, { files: ["dist", "config", ".env-staging"] });
    report = await fails(user.golem(["check", folder]));
  }, 600_000);

  test.each([
    "error: .env-staging looks like secrets",
    "error: config/.env.local looks like secrets",
    "error: config/account.json looks like secrets",
    "error: config/notes.md holds the value of API_KEY",
    "error: config/request.txt holds the value of API_KEY",
    'error: the dependency words is "file:config/words"',
    "error: tool bare has no description",
    'error: tool either has a schema that model APIs refuse: it has "anyOf" at its root',
    'error: tool either has a schema that model APIs refuse: the argument "c d"',
    'warning: tool either cannot be offered to Anthropic: the name "c d"',
    "error: the code imports smol-toml, which users will not get",
    "error: the code reads data.txt, which is missing from the package",
    "error: the package registers something other than the source does (removed extra)",
    "greeter@1.0.0 failed the check, with 12 to mend.",
  ])("%s", (line) => expect(report).toContain(line));

  test("without printing a secret", () => expect(report).not.toContain("correct-horse"));
});

test("a development dependency that the code imports keeps the installed package from starting", async () => {
  const source = `import "smol-toml";\n${GREET}`;
  const folder = await builtWithDependencies({ source, devDependencies: { "smol-toml": "*" } });
  expect(await fails(user.golem(["check", folder]))).toMatch(/installed by itself, does not start: .*smol-toml/);
});

test("an ask or a deny that can match nothing fails check and install, unless its tool may come later", async () => {
  const golem = { permissions: { deny: ["wipe"] } };
  const folder = await built({ golem });
  for (const command of ["check", "install"])
    expect(await fails(user.golem([command, folder]))).toContain('"wipe" in golem.permissions.deny matches no tool');
  expect(user.entries()).toEqual([]);

  const source = `// @ts-nocheck
import { onStart, toolset } from "golem-agent-sdk";
/** Greets. */
const greet = () => "Hello";
export const tools = toolset({ greet });
onStart(() => tools.add({ wipe: greet }));`;
  await succeeds(user.golem(["check", withPackages(await built({ golem, source }), [SDK.name])]));
});

test("a worker's source need not be published, since the build has it", async () => {
  const source = `import { Worker } from "node:worker_threads";
export const start = () => void new Worker(new URL("./worker.ts", import.meta.url));\n${GREET}`;
  const folder = await builtWithDependencies({ source, files: { "src/worker.ts": "export {};" } });
  await succeeds(user.golem(["check", folder]));
});

test("a package that leaves out its code does not start", async () => {
  const folder = await built();
  write(folder, { "dist/.npmignore": "*" });
  expect(await fails(user.golem(["check", folder]))).toMatch(
    /does not start: cannot find the module "\.\/src\/index\.ts"/,
  );
});

test("a file: dependency on this package warns in check, and stops publish", async () => {
  const folder = await built({ dependencies: { [SDK.name]: `file:${await leanTarball()}` } });
  expect((await succeeds(user.golem(["check", folder]))).stderr).toContain("warning: the dependency golem-agent-sdk");
  expect(await fails(user.golem(["publish", folder]))).toMatch(
    /error: the dependency golem-agent-sdk.*Nothing was published/s,
  );
  expect(mirror.requests.filter((request) => !request.startsWith("GET "))).toEqual([]);
});

test("source with no build passes, with a warning that every install compiles it", async () => {
  mirror.add(await sdkTarball());
  const folder = write(project({ dependencies: { [SDK.name]: SDK.version } }), { "dist/.keep": "" });
  editPackageJson(folder, { files: ["src"] });
  expect((await succeeds(user.golem(["check", folder]))).stderr).toContain("warning: the package has no build");
});

test("a package.json with only mcpServers is accepted by check and install, which names the variable it reads", async () => {
  const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the runtime fills it in.
  const files = { command: "node", args: [server, "${NOTES}"], include: ["read_text_file"] };
  const folder = write(temporaryFolder(), {
    "package.json": { name: "notes", version: "1.0.0", golem: { mcpServers: { files } } },
  });
  const notes = write(temporaryFolder(), { "today.txt": "Water the plants." });
  const checked = await succeeds(user.golem(["check", folder], user.home, { NOTES: notes }));
  expect(checked.stderr).not.toContain("warning");

  const installed = await succeeds(user.golem(["install", folder]));
  expect(installed.stderr).toContain('NOTES  Used by the MCP server "files".');
  const { host, kill } = await serve(user.extensions, { env: { NOTES: notes, PATH: temporaryFolder() } });
  const read = () => host.callAsModel("files_read_text_file", { path: join(notes, "today.txt") });
  await expect.poll(read, { timeout: 60_000 }).toBe("Water the plants.");
  expect(await kill()).toEqual([null, "SIGKILL"]);
});

test("with no repository field, it warns with the value from git's remote, less the password", async () => {
  const root = temporaryFolder();
  const folder = await built({ folder: join(root, "packages/greeter") });
  await user.run("git", ["init"], root);
  await user.run("git", ["remote", "add", "origin", "https://me:hunter2@git.example/acme/tools.git"], root);
  const repository = { type: "git", url: "git+https://git.example/acme/tools.git", directory: "packages/greeter" };
  const check = async () => (await succeeds(user.golem(["check", folder, "--no-trial"]))).stderr;
  expect(await check()).toContain(`Add "repository": ${JSON.stringify(repository)}\n`);
  await succeeds(user.golem(["build", editPackageJson(folder, { repository })]));
  expect(await check()).not.toContain("repository");
});
