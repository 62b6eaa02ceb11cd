import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { arrival } from "../../support/mcp-imports.js";
import { loginHere, wikiUser } from "../../support/mcp-login.js";
import { login, oauthService, startLogin } from "../../support/oauth-service.js";
import { extension, golem, ROOT, temporaryFolder } from "../../support/project.js";
import { dev, hostFor } from "../../support/running.js";

async function setUp() {
  const wiki = await wikiUser();
  const { cwd, env } = wiki.user;
  async function running() {
    const host = await hostFor(cwd, { env: { ...env, GOLEM_STATE_DIR: wiki.root } });
    await arrival(host, "wiki_read");
    return host;
  }
  return { ...wiki, running, call: (tool, more) => golem(["call", `wiki_${tool}`], { cwd, env: { ...env, ...more } }) };
}

test("dev names the command, the tools join after it, and call and list use the same private file", async () => {
  const { service, user, file, call } = await setUp();
  const session = await dev(user.cwd, [], { env: user.env });
  await session.shows(`MCP server "wiki" needs a login. Run: golem login wiki --dir ${user.cwd}\n`);
  const { printed } = await login(["wiki", "--dir", user.cwd], { env: user.env });
  await session.shows(/tools: .*wiki_read/);
  expect(session.printed().match(/golem login/g)).toHaveLength(1);

  expect((await call("read")).stdout).toBe("read");
  expect((await golem(["list"], user)).stdout).toContain("wiki_read");
  expect(statSync(file()).mode & 0o777).toBe(0o600);
  expect(existsSync(join(user.cwd, ".golem/bridge/logins"))).toBe(false);
  expect((await call("leak")).stderr).toContain("bad token [secret]");
  for (const token of [...service.access.keys(), ...service.refresh.keys()]) expect(printed).not.toContain(token);
});

test("BROWSER opens the address, for a server that is given in code", async () => {
  const { url } = await oauthService();
  const source = `import { mcp } from "golem-agent-sdk";\nexport const tools = [mcp({ wiki: { url: "${url}" } })];`;
  const cwd = extension(source, { files: { "browser.js": "await fetch(process.argv[2]);" } });
  const env = { HOME: temporaryFolder(), BROWSER: `${process.execPath} ${join(cwd, "browser.js")}` };
  expect((await golem(["login", "wiki"], { cwd, env })).stderr).toContain("Signed in to wiki");
  expect((await golem(["call", "wiki_read"], { cwd, env })).stdout).toBe("read");
});

test("a refusal that is pasted is shown as printable text, and the command fails", async () => {
  const { child, address } = await startLogin(["wiki"], (await wikiUser()).user);
  const { state, redirect_uri } = Object.fromEntries(address.searchParams);
  child.stdin.write(`${redirect_uri}?state=${state}&error=access_denied&error_description=No%1B[2J\n`);
  expect(await child).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("access_denied: No\\u001b[2J") });
});

test("calls in two processes that all find the token expired refresh it once", async () => {
  const { service, user, running } = await setUp();
  await loginHere(user);
  const hosts = await Promise.all([running(), running()]);
  for (const round of [1, 2]) {
    service.access.clear();
    const calls = hosts.flatMap((host) => [1, 2, 3].map(() => host.call("wiki_read")));
    expect(await Promise.all(calls)).toEqual(Array(6).fill("read"));
    expect(service.refreshes).toBe(round);
  }
});

test("on a full disk no refresh is begun, so the login is still good when there is room", async () => {
  const { service, user, call } = await setUp();
  await loginHere(user);
  service.access.clear();
  const GOLEM_STATE_DIR = join(user.env.HOME, ".golem/extension-state");
  const NODE_OPTIONS = `--require ${JSON.stringify(join(ROOT, "test/support/full-disk.cjs"))}`;
  const { exitCode, stderr } = await call("read", { GOLEM_STATE_DIR, NODE_OPTIONS, DISK_FULL: user.cwd });
  expect([exitCode, stderr, service.refreshes]).toEqual([1, expect.stringContaining("ENOSPC"), 0]);
  expect((await call("read")).stdout).toBe("read");
});
