import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ACCOUNT_TOOLS, browse, identityProvider, linkIn, settingsFor, signsIn } from "../../support/identity.js";
import { hostHere, precompiled } from "../../support/in-process.js";
import { startLogin } from "../../support/oauth-service.js";
import { extension, golem, temporaryFolder, withPackages } from "../../support/project.js";
import { background, eventually, hostFor } from "../../support/running.js";

const cwd = await precompiled(withPackages(extension(ACCOUNT_TOOLS), ["golem-agent-sdk"]));

async function setUp(options) {
  const identity = await identityProvider();
  const env = { ...settingsFor(identity, options), HOME: temporaryFolder(), GOLEM_STATE_DIR: temporaryFolder() };
  async function signIn() {
    const host = await hostHere(cwd, { env });
    host.user.script(signsIn);
    await host.call("tokenLength");
    await host.close();
  }
  return { identity, env, signIn, run: (...args) => golem(args, { cwd, env }) };
}

test("a call names the command; login, --status and --out then begin, show and end the login", async () => {
  const { identity, env, run } = await setUp();
  expect((await run("call", "get")).stderr).toContain('Account "calendar" needs a login. Run: golem login calendar');
  expect((await run("login", "--status")).stdout).toMatch(/^Account "calendar", at 127.0.0.1:\d+: needs a login/);
  const { child, address } = await startLogin(["calendar"], { cwd, env });
  await fetch(await browse(address));
  expect((await child).stderr).toContain("Signed in to calendar");
  expect((await run("login", "--status")).stdout).toMatch(/: signed in, for calendar offline_access$/);

  expect(await identity.isGood(identity.tokens[1])).toBe(true);
  expect((await run("login", "calendar", "--out")).stderr).toBe("Signed out of calendar.");
  expect(await identity.isGood(identity.tokens[1])).toBe(false);
  expect(readdirSync(join(env.GOLEM_STATE_DIR, "sample/logins"))).toEqual([]);
});

test("the device flow at the terminal also ends the question that a running extension has open", async () => {
  const { env } = await setUp({ flow: "device" });
  const host = await hostHere(cwd, { env });
  const calling = host.callAsModel("get");
  const { child, address } = await startLogin(["calendar"], { cwd, env });
  await browse(address);
  expect((await child).stderr).toMatch(/The code for that page is [A-Z-]{9}\nSigned in/);
  expect(await calling).toBe("owner");
});

test("two processes race through three refreshes without spending a token twice", async () => {
  const { identity, env, signIn } = await setUp();
  await signIn();
  const hosts = await Promise.all([hostFor(cwd, { env }), hostFor(cwd, { env })]);
  const calls = () => Promise.all(hosts.flatMap((host) => [1, 2, 3].map(() => host.callAsModel("get"))));
  for (const round of [1, 2, 3, 4]) {
    expect(await calls()).toEqual(Array(6).fill("owner"));
    expect(identity.granted).toHaveLength(round);
    await identity.expire();
  }
});

test("a replay uses the real login, and leaves it good", async () => {
  const { identity, env, signIn, run } = await setUp();
  await signIn();
  const file = join(temporaryFolder(), "get.json");
  expect((await golem(["dev", "--record", file], { cwd, env, input: "get\n" })).stdout).toContain("owner");
  await identity.expire();
  expect((await run("replay", file)).exitCode).toBe(0);
  await identity.expire();
  expect((await run("call", "get")).stdout).toBe("owner");
});

test("a process that is killed after its refresh token was spent, and before the answer, loses no login", async () => {
  const { identity, env, signIn, run } = await setUp();
  await signIn();
  await identity.expire();
  const { child } = background(["call", "get"], { cwd, env });
  identity.beforeAnswer = async () => {
    identity.beforeAnswer = () => {};
    child.kill("SIGKILL");
    await child;
  };
  expect((await child).signal).toBe("SIGKILL");
  expect((await run("call", "get")).stdout).toBe("owner");
  await identity.expire();
  expect((await run("call", "get")).stdout).toBe("owner");
  expect(identity.granted).toEqual(["authorization_code", "refresh_token", "refresh_token"]);
});

test("a process that is killed while it asks leaves the next one free to ask", async () => {
  const { env } = await setUp();
  const first = await hostFor(cwd, { env });
  first.user.script(() => new Promise(() => {}));
  void first.callAsModel("get").catch(() => {});
  await eventually(() => linkIn(first.user.messages[0]));
  first.user.script(signsIn);
  await first.restart({ kill: true });
  expect(await first.callAsModel("get")).toBe("owner");
});
