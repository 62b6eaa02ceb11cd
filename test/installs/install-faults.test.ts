import { readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import {
  canMount,
  canObeyModes,
  golemObeyingModes,
  golemOnSmallDisk,
  golemWithSmallFiles,
  killedAt,
  makeReadOnly,
} from "../support/packaging/disks.js";
import { greeting, listAsHost, serve } from "../support/packaging/host-launch.js";
import {
  built,
  fails,
  GREET,
  isSettled,
  mirrorForFile,
  releasesOf,
  snapshot,
  succeeds,
  tarballOf,
  userOf,
  usersWith,
} from "../support/packaging/user.js";
import { BIN, temporaryFolder, write } from "../support/project.js";
import { eventually } from "../support/running.js";

const mirror = await mirrorForFile();

const userWithVersionOne = await usersWith(mirror);
const earlier = snapshot(userWithVersionOne().extensions);
const next = await tarballOf(await built({ version: "2.0.0", source: GREET.replace("Hello", "Howdy") }));

// Nothing needs this file to start, so only npm can tell that it was cut short.
const ballast = { "package.json": { name: "ballast", version: "1.0.0" }, "zeros.bin": Buffer.alloc(3_000_000) };
mirror.add(await tarballOf(write(temporaryFolder(), ballast)));
const heavy = await tarballOf(await built({ dependencies: { ballast: "1.0.0" } }));

const tooOld = { "package.json": { name: "golem-agent-sdk", version: "0.0.1" }, "bin/golem.js": "" };
mirror.add(await tarballOf(write(temporaryFolder(), tooOld)));

test.each([
  [
    "depends on a release of this package that is too old",
    { dependencies: { "golem-agent-sdk": "0.0.1" } },
    "cannot work together",
  ],
  ["does not start", { source: `${GREET}throw new Error("broken at load");` }, "broken at load"],
  ["has a dependency that does not exist", { dependencies: { "no-such-dependency": "1.0.0" } }, "no-such-dependency"],
  [
    "needs a real setting to start",
    { source: `${GREET}throw new Error("bad key");`, golem: { env: { API_KEY: { required: true } } } },
    "It ran with a stand-in for API_KEY",
  ],
])("--force keeps the earlier install when the new one %s", async (_, options, reason) => {
  const user = userWithVersionOne();
  const message = await fails(user.golem(["install", await tarballOf(await built(options)), "--force"]));
  expect(message).toContain("greeter was not installed, and nothing was changed");
  expect(message).toContain(reason);
  expect([user.entries(), snapshot(user.extensions)]).toEqual([["greeter"], earlier]);
});

/** Signals the whole job, as a terminal does, while npm waits for the registry. */
async function interruptInstall(user, signal) {
  const child = execa(process.execPath, [BIN, "install", next], { env: user.env, detached: true, reject: false });
  mirror.gate = () => {
    mirror.gate = undefined;
    process.kill(-child.pid, signal);
  };
  onTestFinished(() => {
    mirror.gate = undefined;
  });
  return child;
}

test("an install killed halfway shows the host nothing, and the next one clears it away", async () => {
  const user = userOf(mirror);
  expect((await interruptInstall(user, "SIGKILL")).signal).toBe("SIGKILL");
  expect([listAsHost(user.extensions), user.entries().length]).toEqual([[], 1]);
  await succeeds(user.golem(["install", next]));
  expect(user.entries()).toEqual(["greeter"]);
});

test("Ctrl-C leaves nothing behind", async () => {
  const user = userOf(mirror);
  expect((await interruptInstall(user, "SIGINT")).exitCode).toBe(130);
  expect(user.entries()).toEqual([]);
  expect(readdirSync(user.env.TMPDIR).filter((name) => name.startsWith("golem-"))).toEqual([]);
});

test("killed before any step of a replacement, one whole version still serves", async () => {
  const seen = [];
  for (let step = 1, isKilled = true; isKilled; step++) {
    const user = userWithVersionOne();
    const folder = join(user.extensions, "greeter");
    isKilled = (await user.golem(["install", next, "--force"], user.home, killedAt(step, folder))).signal === "SIGKILL";
    seen.push(await greeting(user));
    await succeeds(user.golem(["install", next, "--force"]));
    expect(await (await serve(user.extensions)).host.call("greet", { name: "Ada" })).toBe("Howdy, Ada");
    expect(user.entries()).toEqual(["greeter"]);
    await eventually(() => expect([isSettled(user), releasesOf(user).length]).toEqual([true, 2]));
  }
  expect(seen.filter((greeted, at) => greeted !== seen[at - 1])).toEqual(["Hello, Ada", "Howdy, Ada"]);
});

test("an install that another one overtakes leaves that one alone", async () => {
  const user = userOf(mirror);
  mirror.gate = () => {
    mirror.gate = undefined;
    userWithVersionOne(user);
  };
  expect(await fails(user.golem(["install", next]))).toContain("greeter is already installed");
  expect([user.entries(), snapshot(user.extensions)]).toEqual([["greeter"], earlier]);
});

test.runIf(canObeyModes)(
  "a read-only folder is named by install and uninstall, and its extension still runs",
  async () => {
    const user = userWithVersionOne();
    await makeReadOnly(user.extensions);
    for (const args of [
      ["install", next, "--force"],
      ["uninstall", "greeter"],
    ])
      expect(await fails(golemObeyingModes(user, args))).toContain(`Make ${user.extensions} writable`);
    expect(snapshot(user.extensions)).toEqual(earlier);
    expect(await greeting(user)).toBe("Hello, Ada");
  },
);

test("a dependency's file that cannot be written whole fails the install", async () => {
  const user = userWithVersionOne();
  expect(await fails(golemWithSmallFiles(user, ["install", heavy, "--force"]))).toContain("nothing was changed");
  expect(snapshot(user.extensions)).toEqual(earlier);
});

test.runIf(canMount)("so does a disk that fills up, which is named", async () => {
  const user = userWithVersionOne();
  const result = await golemOnSmallDisk(user, user.extensions, ["install", heavy, "--force"]);
  expect(await fails(result)).toMatch(/ENOSPC.*Make room/s);
  expect([readdirSync(result.after), snapshot(result.after)]).toEqual([["greeter"], earlier]);
});
