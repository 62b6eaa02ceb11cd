import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { filesIn } from "../support/packaging/mirror.js";
import { buildableCopy, SDK, sdkTarball } from "../support/packaging/sdk.js";
import { GREET, gitUrlOf, mirrorForFile, succeeds, userOf } from "../support/packaging/user.js";
import { temporaryFolder, write } from "../support/project.js";
import { envFor, eventually, hostFor } from "../support/running.js";

const user = userOf(await mirrorForFile());
const sdkDependencyOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"))).dependencies[SDK.name];
const npx = (args, cwd) => succeeds(user.run("npx", ["--no-install", ...args], cwd));

async function installIntoEmptyFolder(spec) {
  const folder = temporaryFolder();
  await succeeds(user.run("npm", ["install", "--prefix", folder, spec], folder));
  return folder;
}

/** In a process group of its own, since npm stands between us and the program. */
function startThroughNpm(program, args, cwd, env) {
  const child = execa(program, args, { cwd, env: { ...user.env, ...env }, detached: true, all: true, reject: false });
  const running = { printed: "", stdin: child.stdin, ended: child };
  child.all.on("data", (chunk) => {
    running.printed += chunk;
  });
  onTestFinished(() => void (child.exitCode ?? process.kill(-child.pid, "SIGKILL")));
  return running;
}

async function expectToServeLooseFile(folder) {
  write(folder, { "mod.ts": GREET });
  const host = await hostFor();
  const args = ["--no-install", "golem", "--name", "pkg", "--tools", "mod:tools"];
  const running = startThroughNpm("npx", args, folder, envFor(host));
  await eventually(() => expect(host.registrations(), running.printed).toMatchObject([{ name: "pkg" }]), 120_000);
  expect((await host.send("greet name=Ada")).reply).toBe("Hello, Ada");
}

describe("installed from npm pack's tarball", () => {
  let folder = "";
  beforeAll(async () => {
    folder = await installIntoEmptyFolder(await sdkTarball());
  }, 600_000);

  test("npx golem --name pkg --tools mod:tools answers a turn", () => expectToServeLooseFile(folder));

  test("a new project type-checks, passes its tests, answers a call, and follows an edit under dev", async () => {
    const project = join(temporaryFolder(), "clock");
    await npx(["golem", "new", project], folder);
    expect(sdkDependencyOf(project)).toBe(`file:${await sdkTarball()}`);
    expect(readFileSync(join(project, ".gitignore"), "utf8")).toContain("node_modules/");
    expect(existsSync(join(project, "dist/golem.json"))).toBe(true);

    await npx(["tsc"], project);
    expect((await succeeds(user.run("npm", ["test"], project))).stdout).toMatch(/Tests +7 passed/);
    expect((await npx(["golem", "call", "convert", "value=10", "from=km", "to=m"], project)).stdout).toBe("10000 m");

    const dev = startThroughNpm("npm", ["run", "dev"], project);
    const printed = (text) => eventually(() => expect(dev.printed).toContain(text), 120_000);
    dev.stdin.write("convert value=100 from=c to=f\n");
    await printed("212 f");
    write(project, { "src/index.ts": GREET });
    await printed("added greet");
    dev.stdin.end("greet name=Ada\n");
    expect(await dev.ended).toMatchObject({ exitCode: 0, all: expect.stringContaining("Hello, Ada") });
  });

  test("with no record of its origin, as in a global install, it gives a new project a copy that git keeps", async () => {
    rmSync(join(folder, "node_modules/.package-lock.json"));
    const project = join(temporaryFolder(), "copy");
    await npx(["golem", "new", project, "--no-install"], folder);
    expect(sdkDependencyOf(project)).toBe("file:vendor/golem-agent-sdk.tgz");
    const copy = filesIn(join(project, "vendor/golem-agent-sdk.tgz"));
    expect(copy).toMatchObject(filesIn(await sdkTarball()));
    await gitUrlOf(project);
    expect((await user.run("git", ["ls-files"], project)).stdout).toContain("vendor/golem-agent-sdk.tgz");
  });
});

test("installed from a git+file:// URL, it builds itself, answers a turn, and names that URL in a new project", async () => {
  const url = await gitUrlOf(buildableCopy());
  const folder = await installIntoEmptyFolder(url);
  await expectToServeLooseFile(folder);
  await npx(["golem", "new", "next", "--no-install"], folder);
  expect(sdkDependencyOf(join(folder, "next")).split("#")).toEqual([url, expect.stringMatching(/^[0-9a-f]{40}$/)]);
});
