import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { arrival, listen, onlyServers, script, variable } from "../../../support/mcp-imports.js";
import { login, oauthService, startLogin } from "../../../support/oauth-service.js";
import { extension, golem, ROOT, temporaryFolder } from "../../../support/project.js";
import { dev, eventually, hostFor } from "../../../support/running.js";

/** A user with a home of their own, and a project that uses a server which needs a login. */
async function setUp({ server = {}, ...options } = {}) {
  const service = await oauthService(options);
  const cwd = onlyServers({ wiki: { url: variable("WIKI"), ...server } });
  const env = { HOME: temporaryFolder(), WIKI: service.url };
  const root = join(env.HOME, ".golem/extension-state");
  const logins = join(root, "bridge/logins");
  async function running() {
    const host = await hostFor(cwd, { env: { ...env, GOLEM_STATE_DIR: root } });
    await arrival(host, "wiki_read");
    return host;
  }
  return {
    ...{ service, logins, running, user: { cwd, env } },
    file: () =>
      join(
        logins,
        readdirSync(logins).find((name) => name.endsWith(".json")),
      ),
    call: (tool, more = {}) => golem(["call", `wiki_${tool}`], { cwd, env: { ...env, ...more } }),
  };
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

test("with no browser here, the last address is pasted; one with another state counts for nothing", async () => {
  const { user, call } = await setUp();
  const { child, address, printed } = await startLogin(["wiki"], user);
  const back = (await fetch(address, { redirect: "manual" })).headers.get("location");
  const other = back.replace(/state=.*/, "state=other");
  expect((await fetch(other)).status).toBe(400);
  child.stdin.write(`${other}\n`);
  await eventually(() => expect(printed()).toContain("That is not the address of this login"));
  child.stdin.write(` ${back}\r\n`);
  expect((await child).exitCode).toBe(0);
  expect((await call("read")).stdout).toBe("read");
});

test("BROWSER opens the address, for a server that is given in code", async () => {
  const { url } = await oauthService();
  const source = `import { mcp } from "golem-agent-sdk";\nexport const tools = [mcp({ wiki: { url: "${url}" } })];`;
  const cwd = extension(source, { files: { "browser.js": "await fetch(process.argv[2]);" } });
  const env = { HOME: temporaryFolder(), BROWSER: `${process.execPath} ${join(cwd, "browser.js")}` };
  expect((await golem(["login", "wiki"], { cwd, env })).stderr).toContain("Signed in to wiki");
  expect((await golem(["call", "wiki_read"], { cwd, env })).stdout).toBe("read");
});

test("a refusal is shown as printable text, and stores nothing", async () => {
  const { user, logins } = await setUp();
  const { child, address } = await startLogin(["wiki"], user);
  const { state, redirect_uri } = Object.fromEntries(address.searchParams);
  await fetch(`${redirect_uri}?state=${state}&error=access_denied&error_description=No%1B[2J`);
  expect(await child).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("access_denied: No\\u001b[2J") });
  expect(existsSync(logins)).toBe(false);
});

test("calls in two processes that all find the token expired refresh it once", async () => {
  const { service, user, running } = await setUp();
  await login(["wiki"], user);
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
  await login(["wiki"], user);
  service.access.clear();
  const GOLEM_STATE_DIR = join(user.env.HOME, ".golem/extension-state");
  const NODE_OPTIONS = `--require ${JSON.stringify(join(ROOT, "test/support/full-disk.cjs"))}`;
  const { exitCode, stderr } = await call("read", { GOLEM_STATE_DIR, NODE_OPTIONS, DISK_FULL: user.cwd });
  expect([exitCode, stderr, service.refreshes]).toEqual([1, expect.stringContaining("ENOSPC"), 0]);
  expect((await call("read")).stdout).toBe("read");
});

test("an outage keeps the login; a revoked one asks for another, which the running extension takes", async () => {
  const { service, user, running } = await setUp();
  await login(["wiki"], user);
  const host = await running();
  service.access.clear();
  service.isDown = true;
  await expect(host.call("wiki_read")).rejects.toThrow("could not be refreshed: down for repairs");
  service.isDown = false;
  await eventually(async () => expect(await host.call("wiki_read")).toBe("read"));

  for (const tokens of [service.access, service.refresh]) tokens.clear();
  await eventually(() => expect(host.call("wiki_read")).rejects.toThrow("Run: golem login wiki"));
  await login(["wiki"], user);
  await eventually(async () => expect(await host.call("wiki_read")).toBe("read"));
});

test("a tool that needs a wider scope says so, and the next login asks for both", async () => {
  const { user, call } = await setUp();
  expect((await login(["wiki"], user)).address.searchParams.get("scope")).toBe("read");
  expect((await call("edit")).stderr).toContain("needs a login with more permissions. Run: golem login wiki");
  expect((await login(["wiki"], user)).address.searchParams.get("scope")).toBe("read write");
  expect((await call("edit")).stdout).toBe("edit");
});

test("tokens go to no other URL, and to no test that has not asked for them", async () => {
  const { user, call } = await setUp();
  await login(["wiki"], user);
  const other = await oauthService();
  expect((await call("read", { WIKI: other.url })).stderr).toContain("needs a login");
  expect(other.bearers).toEqual([]);
  const host = await hostFor(user.cwd, { env: user.env });
  await eventually(() => expect(host.output()).toContain("needs a login"));
});

test("a service that registers no clients says the fix, and takes one that is given", async () => {
  const oauth = { clientId: "mine", clientSecret: variable("WIKI_SECRET"), scopes: ["read", "write"] };
  const { service, user, call } = await setUp({ registers: false, server: { oauth } });
  const bare = { env: user.env, cwd: onlyServers({ wiki: { url: service.url } }) };
  expect((await golem(["login", "wiki", "--no-browser"], bare)).stderr).toContain('give its "clientId"');

  user.env.WIKI_SECRET = "open sesame";
  service.clients.set("mine", {
    client_id: "mine",
    client_secret: "open sesame",
    redirect_uris: ["http://127.0.0.1/callback"],
  });
  await login(["wiki"], user);
  service.access.clear();
  expect((await call("edit")).stdout).toBe("edit");
});

test("format 1 opens and is refreshed when it has expired; a newer format and a damaged file say what to do", async () => {
  const { service, user, file, call } = await setUp();
  await call("read");
  const { origin } = new URL(service.url);
  service.clients.set("old", { client_id: "old" });
  service.refresh.set("old-refresh", ["read"]);
  const grant = {
    tokens: { access_token: "old-access", refresh_token: "old-refresh", token_type: "Bearer" },
    ...{ expiresAt: 1, client: { client_id: "old" }, authorizationServer: origin, resource: service.url },
  };
  const name = createHash("sha256").update(`["wiki","${service.url}"]`).digest("hex").slice(0, 16);
  expect(file()).toBe(join(user.env.HOME, `.golem/extension-state/bridge/logins/${name}.json`));
  writeFileSync(file(), JSON.stringify({ format: 1, server: "wiki", url: service.url, grant }));
  expect((await call("read")).stdout).toBe("read");
  expect(service.bearers).not.toContain("old-access");
  expect(JSON.parse(readFileSync(file(), "utf8"))).toMatchObject({ format: 1, grant: { client: grant.client } });

  writeFileSync(file(), '{"format":2}');
  expect((await golem(["login", "wiki", "--no-browser"], user)).stderr).toContain("a newer release wrote");
  writeFileSync(file(), '{"form');
  expect((await call("read")).stderr).toContain("Run: golem login wiki");
});

test("what cannot be signed in to is refused with the reason", async () => {
  const { url } = await oauthService();
  const taken = createServer().listen(0, "127.0.0.1").unref();
  await once(taken, "listening");
  const odd = await listen((request, response) => {
    if (!request.url.includes("oauth-authorization-server")) return response.writeHead(401).end();
    const endpoints = { authorization_endpoint: "file:///tmp/page.html", token_endpoint: `${odd}/token` };
    response.end(JSON.stringify({ issuer: odd, response_types_supported: ["code"], ...endpoints }));
  });
  const cwd = onlyServers({
    local: script("plain-server.js"),
    keyed: { url, headers: { Authorization: "Bearer key" } },
    busy: { url, oauth: { callbackPort: taken.address().port } },
    odd: { url: odd, oauth: { clientId: "mine" } },
  });
  const problem = async (...args) => (await golem(["login", ...args, "--no-browser"], { cwd, env })).stderr;
  const env = { HOME: temporaryFolder() };
  expect(await problem("local")).toContain("is a program, and takes no login");
  expect(await problem("keyed")).toContain("has an Authorization header");
  expect(await problem("busy")).toContain("change oauth.callbackPort");
  expect(await problem("odd")).toContain("its sign-in page is no web address");
  expect(await problem("buzy")).toContain('has no MCP server "buzy". Did you mean "busy"?');
  expect(await problem("wiki", "--extension", "absent")).toContain("absent is not installed");
  taken.close();
});
