import { cpSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { beforeAll, expect, test } from "vitest";
import { greeting } from "../support/packaging/host-launch.js";
import { library, publish, reached, versionOf } from "../support/packaging/libraries.js";
import { LEAN, leanTarball } from "../support/packaging/sdk.js";
import {
  built,
  editPackageJson,
  gitUrlOf,
  mirrorForFile,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";

const mirror = await mirrorForFile();
const SDK = "golem-agent-sdk";
const DEPENDENCIES = { [SDK]: `^${LEAN}`, top: "^1.0.0", leaf: "^2.0.0", alias: "npm:leaf@^1.0.0" };
const TESTED = {
  [SDK]: LEAN,
  top: "1.0.0",
  leaf: "2.0.0",
  alias: "1.0.0",
  "top leaf": "1.0.0",
  "top forced": "2.0.0",
  "top plugin leaf": "1.0.0",
};
const TOP = { dependencies: { leaf: "^1.0.0", forced: "^1.0.0", plugin: "^1.0.0" } };
const OVERRIDES = { forced: "^2.0.0" };
const projects = {};

const author = userOf(mirror);
const npmInstall = (folder, ...flags) => succeeds(author.run("npm", ["install", ...flags], folder));

async function workspace(packageJson, sibling) {
  const root = write(temporaryFolder(), { "package.json": { private: true, ...packageJson } });
  library("sibling", "1.0.0", { dependencies: { own: "^1.0.0" } }, join(root, "sibling"));
  await built({ folder: join(root, "greeter"), dependencies: { ...DEPENDENCIES, sibling } });
  return root;
}

// Every project is locked, and only then do newer versions come out.
beforeAll(async () => {
  for (const name of ["leaf", "forced", "own"]) for (const major of [1, 2]) await publish(mirror, name, `${major}.0.0`);
  await publish(mirror, "top", "1.0.0", TOP);
  await publish(mirror, "plugin", "1.0.0", { peerDependencies: { leaf: "^1.0.0" } });
  projects.plain = await built({ dependencies: DEPENDENCIES, overrides: OVERRIDES });
  projects.npm = await workspace(
    { workspaces: ["*"], overrides: OVERRIDES, dependencies: { leaf: "^1.0.0", top: "^1.0.0" } },
    "^1.0.0",
  );
  projects.pnpm = write(await workspace({ pnpm: { overrides: OVERRIDES } }, "workspace:*"), {
    "pnpm-workspace.yaml": 'packages: ["*"]\n',
  });
  await Promise.all([
    npmInstall(projects.plain, "--package-lock-only"),
    npmInstall(projects.npm),
    succeeds(author.run(join(ROOT, "node_modules/.bin/pnpm"), ["install", "--no-frozen-lockfile"], projects.pnpm)),
  ]);

  for (const name of ["leaf", "forced", "own"]) for (const major of [1, 2]) await publish(mirror, name, `${major}.1.0`);
  await publish(mirror, "top", "1.1.0", TOP);
  await publish(mirror, "top", "2.0.0", TOP);
  const cwd = temporaryFolder();
  await extract({ file: await leanTarball(), cwd, strip: 1 });
  mirror.add(await tarballOf(editPackageJson(cwd, { version: "0.0.0" })));
}, 600_000);

function copyOfPlain() {
  const folder = temporaryFolder();
  cpSync(projects.plain, folder, { recursive: true });
  return folder;
}

async function expectInstalled(source, versions) {
  const user = userOf(mirror);
  const { stderr } = await succeeds(user.golem(["install", source, "--no-trial"]));
  const got = Object.keys(versions).map((path) => [path, versionOf(user, ...path.split(" "))]);
  expect(Object.fromEntries(got)).toEqual(versions);
  return { user, warnings: stderr.match(/warning: .*/g) ?? [] };
}

test("a folder gets what its lock file lists: at any depth, under an alias, overridden, and this package", async () => {
  const { user, warnings } = await expectInstalled(projects.plain, TESTED);
  expect(warnings).toEqual([]);
  expect(await greeting(user)).toBe("Hello, Ada");
});

test.each(["npm", "pnpm"])("a member of a workspace of %s gets what was tested, and its sibling", async (manager) => {
  const versions = { ...TESTED, sibling: "1.0.0", "sibling own": "1.0.0" };
  expect((await expectInstalled(join(projects[manager], "greeter"), versions)).warnings).toEqual([]);
});

test("a git URL gets the lock file of the commit that it names", async () => {
  const folder = copyOfPlain();
  const url = await gitUrlOf(folder);
  await author.run("git", ["tag", "tested"], folder);
  rmSync(join(folder, "package-lock.json"));
  await gitUrlOf(folder);
  await expectInstalled(`${url}#tested`, TESTED);
});

test("a tarball gets its own npm-shrinkwrap.json, and not the lock file that lies beside it", async () => {
  const folder = copyOfPlain();
  const beside = join(copyOfPlain(), "greeter.tgz");
  renameSync(await tarballOf(folder), beside);
  await expectInstalled(beside, { [SDK]: "0.0.0", leaf: "2.1.0", "top forced": "1.1.0" });
  renameSync(join(folder, "package-lock.json"), join(folder, "npm-shrinkwrap.json"));
  await expectInstalled(await tarballOf(folder), TESTED);
});

test("of a lock file that is out of date, what still fits is kept, and the rest is named", async () => {
  const folder = editPackageJson(copyOfPlain(), { dependencies: { ...DEPENDENCIES, top: "^2.0.0", own: "^1.0.0" } });
  const versions = { [SDK]: LEAN, leaf: "2.0.0", top: "2.0.0", own: "1.1.0", "top forced": "2.1.0" };
  const { warnings } = await expectInstalled(folder, versions);
  expect(warnings).toEqual([expect.stringMatching(/out of date: top 2.0.0 in place of 1.0.0, own 1.1.0\./)]);
});

test("a library shares the project's own tarball of this package", async () => {
  await publish(mirror, "helper", "1.0.0", { dependencies: { [SDK]: `^${LEAN}` } });
  const folder = await built({ dependencies: { [SDK]: `file:${await leanTarball()}`, helper: "^1.0.0" } });
  await npmInstall(folder, "--package-lock-only");
  const { user } = await expectInstalled(folder, { [SDK]: LEAN });
  expect(reached(user, "helper", SDK)).toBe(reached(user, SDK));
});

test("a locked package whose contents have changed is refused", async () => {
  const folder = copyOfPlain();
  const lock = JSON.parse(readFileSync(join(folder, "package-lock.json"), "utf8"));
  lock.packages["node_modules/leaf"].integrity = `sha512-${Buffer.alloc(64).toString("base64")}`;
  const { stderr } = await userOf(mirror).golem(["install", write(folder, { "package-lock.json": lock })]);
  expect(stderr).toMatch(/nothing was changed.*EINTEGRITY/s);
});

test("check gets the newest versions, as users of the published package do", async () => {
  mirror.requests.length = 0;
  await succeeds(
    author.golem(["check", projects.plain, "--no-trial"], author.home, { npm_config_cache: temporaryFolder() }),
  );
  expect(mirror.requests.filter((request) => request.includes("/top-"))).toEqual(["GET /top/-/top-1.1.0.tgz"]);
});
