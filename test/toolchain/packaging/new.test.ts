import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { freePort } from "../../support/free-port.js";
import { fails, offlineUser, snapshot, succeeds, userOf } from "../../support/packaging/user.js";
import { ROOT, write } from "../../support/project.js";

const TEMPLATES = readdirSync(join(ROOT, "templates")).filter((name) => !name.startsWith("_"));
const packageJsonIn = (...path) => JSON.parse(readFileSync(join(...path, "package.json"), "utf8"));

test.each(TEMPLATES)("the %s template makes a whole project", async (template) => {
  const user = offlineUser();
  const { stdout, stderr } = await succeeds(
    user.golemHere(["new", "My folder", "--template", template, "--name", "@acme/thing", "--no-install"]),
  );
  expect(stdout).toBe("");
  expect(stderr).toContain("cd -- 'My folder'\n  npm install\n");
  const files = snapshot(join(user.home, "My folder"));
  expect(JSON.parse(files["package.json"])).toMatchObject({
    name: "@acme/thing",
    keywords: expect.arrayContaining(["golem-extension"]),
    golem: packageJsonIn(ROOT, "templates", template).golem,
    scripts: { dev: expect.stringMatching(/^golem dev/), test: "vitest run", build: "golem build" },
    dependencies: { "golem-agent-sdk": `file:${resolve(ROOT)}` },
  });
  expect(files["README.md"]).toMatch(/^# @acme\/thing\n/);
  expect(files[".gitignore"]).toContain(".env");
  expect(Object.keys(files).filter((file) => file.endsWith("npmrc"))).toEqual(
    template === "embeddings" ? [".npmrc"] : [],
  );
  expect(files["vitest.config.ts"]).toContain("plugins: [golem()]");
  const { compounds, configurations } = JSON.parse(files[".vscode/launch.json"]);
  expect(configurations.map(({ name }) => name)).toEqual(expect.arrayContaining(compounds[0].configurations));
  expect(files[".github/workflows/publish.yml"]).toContain("golem publish");
  expect(Object.keys(files).filter((file) => file.endsWith(".test.ts"))).not.toEqual([]);
});

test("a project that is named like its dependency has no `exports`, by which it would import itself", async () => {
  const user = offlineUser();
  await succeeds(user.golemHere(["new", "openai", "--template", "openai", "--no-install"]));
  const { main, exports, dependencies } = packageJsonIn(user.home, "openai");
  expect([main, exports, "openai" in dependencies]).toEqual(["./dist/index.js", undefined, true]);
});

test("the help, and the answer to a wrong template, offer every template", async () => {
  const user = offlineUser();
  const refusal = await fails(user.golemHere(["new", "a", "--template", "tols"]), 2);
  expect(refusal).toContain('Did you mean "tools"?');
  const { stdout: help } = await user.golemHere(["new", "--help"]);
  const offered = (text) => /(?:are|one of)\s+([\w,\s-]+?)\s*[.(]/.exec(text)[1].split(/,\s+/).sort();
  expect([offered(refusal), offered(help)]).toEqual([TEMPLATES, TEMPLATES]);
  expect(readdirSync(user.home)).toEqual([]);
});

test.each([
  [["new"], "name the folder"],
  [["new", "My Tools"], /npm refuses the name "My Tools".*--name/],
  [["new", "a", "--name", "http"], "npm refuses"],
  [["new", "a", "--name", "x".repeat(65)], "the host refuses"],
  [["new", "a", "--name", "golem-agent-sdk"], "since it depends on that package"],
])("%j is wrong usage, and makes nothing", async (args, message) => {
  const user = offlineUser();
  expect(await fails(user.golemHere(args), 2)).toMatch(message);
  expect(readdirSync(user.home)).toEqual([]);
});

test("refuses a folder that has files, and takes one that has only .git", async () => {
  const user = offlineUser();
  write(user.home, { "full/notes.txt": "mine", "repository/.git/HEAD": "ref", file: "mine" });
  for (const taken of ["full", "file"])
    expect(await fails(user.golemHere(["new", taken]))).toContain("is not an empty folder");
  expect(snapshot(join(user.home, "full"))).toEqual({ "notes.txt": "mine" });
  await succeeds(user.golemHere(["new", ".", "--no-install"], join(user.home, "repository")));
  expect(packageJsonIn(user.home, "repository").name).toBe("repository");
});

test.each([
  ["^2.0.0", "^2.0.0"],
  ["golem-agent-sdk@next", "next"],
  ["golem-agent-sdk", "latest"],
  ["git+ssh://git@localhost/sdk.git#main", "git+ssh://git@localhost/sdk.git#main"],
  ["sdk.tgz", "file:HOME/sdk.tgz"],
  ["golem-agent-sdk@file:sdk.tgz", "file:HOME/sdk.tgz"],
  ["~/checkout", "file:HOME/checkout"],
  ["./copy #2/sdk.tgz", "file:vendor/golem-agent-sdk.tgz"],
])("--sdk %s is written as %s", async (given, written) => {
  const user = offlineUser();
  write(user.home, { "sdk.tgz": "", "copy #2/sdk.tgz": "", "checkout/package.json": {} });
  await succeeds(user.golemHere(["new", "a", "--no-install", "--sdk", given]));
  expect(packageJsonIn(user.home, "a").dependencies["golem-agent-sdk"]).toBe(written.replace("HOME", user.home));
});

test("a --sdk path that is not there leaves nothing behind", async () => {
  const user = offlineUser();
  expect(await fails(user.golemHere(["new", "deep/er", "--sdk", "./missing.tgz"]))).toContain(
    "missing.tgz, which is not there",
  );
  expect(readdirSync(user.home)).toEqual([]);
});

test("when npm fails, the project stays, with npm's reason and the next step", async () => {
  const user = userOf({ url: `http://127.0.0.1:${await freePort()}` });
  expect(await fails(user.golemHere(["new", "a", "--sdk", "1.0.0"]))).toMatch(/ECONNREFUSED.*Run `npm install` there/s);
  expect(existsSync(join(user.home, "a/src/index.ts"))).toBe(true);
});
