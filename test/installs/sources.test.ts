import { copyFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { expect, test } from "vitest";
import { greeting } from "../support/packaging/host-launch.js";
import { startMirror, tarFolder } from "../support/packaging/mirror.js";
import { LEAN, leanTarball, SDK } from "../support/packaging/sdk.js";
import {
  built,
  editPackageJson,
  fails,
  GREET,
  gitUrlOf,
  mirrorForFile,
  releasesOf,
  snapshot,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { temporaryFolder, write } from "../support/project.js";

// `golem upgrade` with each kind of source.

const mirror = await mirrorForFile();
const WAVE = `${GREET.replace("Hello", "Howdy").replace("[greet]", "[greet, wave]")}/** Waves. */\nexport function wave() {}`;
const first = await built({ source: GREET.replace("[greet]", "{ greet, bow: greet }"), golem: { env: { CITY: {} } } });
const second = await built({ version: "2.0.0", source: WAVE, golem: { env: { HAND: {} } } });

async function results(user, args, cwd) {
  const { stdout, exitCode } = await user.golem(["upgrade", ...args, "--json"], cwd);
  return { exitCode, ...Object.fromEntries(JSON.parse(stdout).extensions.map((result) => [result.name, result])) };
}

test("an npm name is upgraded from its own registry, once, and a version that was rolled back is not taken unasked", async () => {
  const own = await startMirror();
  for (const tarball of [await leanTarball(), await tarballOf(first)]) own.add(tarball);
  const user = userOf(mirror);
  const printed = [
    await succeeds(user.golem(["install", "greeter", "--registry", own.url.replace("//", "//me:hunter2@")])),
  ];
  const release = join(user.extensions, "greeter", releasesOf(user)[0]);
  expect([release, join(release, "golem-source.json")].map((path) => statSync(path).mode & 0o77)).toEqual([0, 0]);
  own.add(await tarballOf(second));

  const before = snapshot(join(user.home, ".golem"));
  // A folder that is named like the package is not taken for it.
  const elsewhere = write(temporaryFolder(), { "greeter/package.json": {} });
  printed.push(await succeeds(user.golem(["upgrade", "--check"], elsewhere)));
  expect(printed.at(-1).stdout).toContain("greeter 1.0.0 is out of date: 1.0.0 → 2.0.0.");
  expect(printed.at(-1).stdout).toContain(`Its own dependency, "${LEAN}", holds golem-agent-sdk at ${LEAN}`);
  expect(snapshot(join(user.home, ".golem"))).toEqual(before);

  printed.push(await succeeds(user.golem(["upgrade"])));
  expect(printed.at(-1).stderr).toContain(
    "Tools added: wave\nTools removed: bow\nSettings added: HAND\nSettings removed: CITY",
  );
  expect(await greeting(user)).toBe("Howdy, Ada");
  const releases = releasesOf(user);
  expect([(await results(user, [])).greeter.state, releasesOf(user)]).toEqual(["current", releases]);

  await succeeds(user.golem(["rollback", "greeter"]));
  expect(await results(user, [])).toMatchObject({ exitCode: 0, greeter: { state: "held" } });
  expect((await results(user, ["greeter", "--check"])).greeter.state).toBe("outdated");
  own.add(await tarballOf(editPackageJson(write(temporaryFolder(), snapshot(second)), { version: "2.0.1" })));
  expect((await results(user, ["--check"])).greeter).toMatchObject({
    state: "outdated",
    available: { version: "2.0.1" },
  });
  own.close();
  printed.push(await user.golem(["upgrade"]));
  expect(printed.at(-1).exitCode).toBe(1);
  expect(printed.map(({ stdout, stderr }) => stdout + stderr).join()).not.toContain("hunter2");
});

test("a range is kept to, with the project's registry, and a newer SDK that the extension allows is an upgrade", async () => {
  const own = await startMirror();
  const ranged = editPackageJson(write(temporaryFolder(), snapshot(first)), {
    dependencies: { [SDK.name]: `>=${LEAN}` },
  });
  for (const tarball of [await leanTarball(), await tarballOf(ranged), await tarballOf(second)]) own.add(tarball);
  const user = userOf(mirror);
  delete user.env.npm_config_registry;
  write(user.home, { ".npmrc": `registry=${mirror.url}` });
  const project = write(temporaryFolder(), { "package.json": {}, ".npmrc": `registry=${own.url}` });
  await succeeds(user.golem(["install", "greeter@^1", "--no-trial"], project));
  expect((await results(user, [])).greeter).toMatchObject({
    state: "current",
    notes: expect.arrayContaining([expect.stringContaining("greeter@^1, which leaves out 2.0.0")]),
  });

  const cwd = temporaryFolder();
  await extract({ file: await leanTarball(), cwd, strip: 1 });
  own.add(await tarFolder(editPackageJson(cwd, { version: SDK.version }), join(temporaryFolder(), "sdk.tgz")));
  expect((await results(user, [])).greeter).toMatchObject({
    state: "upgraded",
    reasons: [`golem-agent-sdk ${LEAN} → ${SDK.version}`],
    upgrade: { version: "1.0.0", changes: { tools: null } },
  });
  expect((await results(user, [])).greeter).toMatchObject({ state: "current", installed: { sdk: SDK.version } });
  expect((await results(user, ["--force"])).greeter).toMatchObject({ state: "upgraded", reasons: [] });
  own.close();
});

test("a folder and a git URL are judged by their files, and one that fails does not stop the others", async () => {
  const user = userOf(mirror);
  const copyNamed = (name, fields) => editPackageJson(write(temporaryFolder(), snapshot(first)), { name, ...fields });
  const library = write(temporaryFolder(), { "package.json": { name: "library", version: "1.0.0" }, "index.js": "" });
  const folder = copyNamed("folder", { dependencies: { [SDK.name]: LEAN, library: `file:${library}` } });
  const [repository, tarball] = [copyNamed("git"), await tarballOf(copyNamed("a-tarball"))];
  const specs = [".", await gitUrlOf(repository), tarball];
  await Promise.all(specs.map((spec) => succeeds(user.golem(["install", spec, "--no-trial"], folder))));
  write(user.extensions, { "python/pyproject.toml": "" });
  const current = { state: "current" };
  expect(await results(user, [])).toMatchObject({ exitCode: 0, folder: current, git: current, "a-tarball": current });

  write(library, { "index.js": "// changed" });
  await gitUrlOf(write(repository, { "README.md": "changed" }));
  rmSync(tarball);
  const upgraded = { state: "upgraded", reasons: ["its files have changed"] };
  expect(await results(user, [])).toMatchObject({
    exitCode: 1,
    "a-tarball": { state: "failed", message: expect.stringContaining(`${tarball}, which has gone`) },
    folder: upgraded,
    git: upgraded,
    python: { state: "skipped", message: expect.stringContaining("the host's") },
  });

  copyFileSync(await tarballOf(second), tarball);
  expect(await results(user, ["a-tarball", "python", "nothing"])).toMatchObject({
    exitCode: 1,
    "a-tarball": { state: "failed", message: expect.stringContaining("is now another package, greeter") },
    nothing: { state: "failed", message: expect.stringContaining("is not installed") },
  });
  expect(await fails(user.golem(["rollback", "python"]))).toContain("the host's");
  expect(readdirSync(user.extensions)).toHaveLength(4);
});
