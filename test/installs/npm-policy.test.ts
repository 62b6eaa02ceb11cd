import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { extract } from "tar";
import { expect, test } from "vitest";
import { greeting } from "../support/packaging/host-launch.js";
import { library, publish, reached, versionOf } from "../support/packaging/libraries.js";
import { LEAN, leanTarball } from "../support/packaging/sdk.js";
import {
  built,
  editPackageJson,
  fails,
  GREET,
  gitUrlOf,
  mirrorForFile,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { temporaryFolder } from "../support/project.js";

const mirror = await mirrorForFile();
const isNpm12 = Number.parseInt((await execa("npm", ["--version"])).stdout, 10) >= 12;

const NATIVE = { scripts: { postinstall: "touch compiled.js" } };
for (const name of ["allowed", "denied", "forgotten", "personal"]) await publish(mirror, name, "1.0.0", NATIVE);
const isCompiled = (user, ...names) => existsSync(join(reached(user, ...names), "compiled.js"));
const addressOf = (name) => `${mirror.url}/${name}/-/${name}-1.0.0.tgz`;

test("the scripts of the named package, of its local ones and of those that its author allows are run", async () => {
  const folder = await built({
    ...NATIVE,
    dependencies: { allowed: "^1.0.0", denied: "^1.0.0", local: "file:./local" },
    allowScripts: { "allowed@1.0.0": true, denied: false },
  });
  library("local", "1.0.0", NATIVE, join(folder, "local"));
  const user = userOf(mirror);
  expect((await succeeds(user.golem(["install", folder]))).stderr).not.toContain("warning");
  expect([isCompiled(user), isCompiled(user, "allowed"), isCompiled(user, "local")]).toEqual([true, true, true]);
  if (isNpm12) expect(isCompiled(user, "denied")).toBe(false);
});

test.skipIf(isNpm12)("an earlier npm still runs a script that nobody has listed", async () => {
  const user = userOf(mirror);
  const tarball = await tarballOf(await built({ dependencies: { forgotten: "^1.0.0" } }));
  expect((await succeeds(user.golem(["install", tarball, "--no-trial"]))).stderr).not.toContain("warning");
  expect(isCompiled(user, "forgotten")).toBe(true);
});

test.runIf(isNpm12)(
  "a skipped script is named, with a command that allows it and keeps the person's list",
  async () => {
    const folder = await built({
      source: `// @ts-nocheck\nimport { createRequire } from "node:module";\ncreateRequire(import.meta.url)("forgotten/compiled.js");\n${GREET}`,
      dependencies: { forgotten: "^1.0.0", personal: "^1.0.0" },
    });
    const [user, tarball] = [userOf(mirror), await tarballOf(folder)];
    await succeeds(user.run("npm", ["config", "set", "allow-scripts=personal", "--location=user"]));
    const named = /did not run the install scripts of forgotten, so.*`(npm config [^`]*)`/;
    expect(await fails(user.golem(["install", tarball]))).toMatch(named);
    const [, fix] = named.exec((await succeeds(user.golem(["install", tarball, "--no-trial"]))).stderr);

    await succeeds(user.run("sh", ["-c", fix]));
    expect((await succeeds(user.golem(["install", tarball, "--force"]))).stderr).not.toContain("warning");
    expect(isCompiled(user, "personal")).toBe(true);
    expect(await greeting(user)).toBe("Hello, Ada");
    const { stdout, stderr } = await user.golem(["check", folder, "--no-trial"]);
    expect(stdout + stderr).toContain('Add "allowScripts": {"forgotten":true,"personal":true} to package.json');
  },
);

test("a named URL is installed, with its author's git and URL dependencies, this package among them", async () => {
  const cwd = temporaryFolder();
  await extract({ file: await leanTarball(), cwd, strip: 1 });
  const sdk = await gitUrlOf(editPackageJson(cwd, { scripts: {} }));
  const cloned = await gitUrlOf(library("cloned", "3.0.0", NATIVE));
  await publish(mirror, "linked", "1.0.0");
  const dependencies = { "golem-agent-sdk": sdk, cloned, linked: addressOf("linked") };
  mirror.add(await tarballOf(await built({ dependencies, allowScripts: { [cloned]: true } })));
  const user = userOf(mirror);
  expect((await succeeds(user.golem(["install", addressOf("greeter")]))).stderr).not.toContain("warning");
  expect(Object.keys(dependencies).map((name) => versionOf(user, name))).toEqual([LEAN, "3.0.0", "1.0.0"]);
  expect(await greeting(user)).toBe("Hello, Ada");

  const project = join(temporaryFolder(), "next");
  await succeeds(user.golem(["new", project, "--sdk", sdk, "--no-install"]));
  await succeeds(
    user.run("npm", ["install", "--package-lock-only"], editPackageJson(project, { devDependencies: {}, scripts: {} })),
  );
});

test.runIf(isNpm12)("a dependency's own git dependency is refused, unless the person allows those", async () => {
  await publish(mirror, "middle", "1.0.0", { dependencies: { deep: await gitUrlOf(library("deep", "1.0.0")) } });
  const direct = await gitUrlOf(library("direct", "1.0.0"));
  const install = ["install", await tarballOf(await built({ dependencies: { middle: "1.0.0", direct } }))];
  const user = userOf(mirror);
  expect(await fails(user.golem(install))).toMatch(/Refusing to fetch "deep@.*npm_config_allow_git=all/s);
  await succeeds(user.golem(install, user.home, { npm_config_allow_git: "all" }));
});
