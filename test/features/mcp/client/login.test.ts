import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { linkIn } from "../../../support/identity.js";
import { hostHere } from "../../../support/in-process.js";
import { mistakeOf } from "../../../support/launch-here.js";
import { listen, namesIn, onlyServers, script, variable } from "../../../support/mcp-imports.js";
import { loginCommand, loginHere, startLoginHere, wikiUser } from "../../../support/mcp-login.js";
import { oauthService } from "../../../support/oauth-service.js";
import { temporaryFolder } from "../../../support/project.js";
import { eventually } from "../../../support/running.js";

async function setUp(options) {
  const wiki = await wikiUser(options);
  const { cwd, env } = wiki.user;
  const hostWith = (more) => hostHere(cwd, { env: { ...env, GOLEM_STATE_DIR: wiki.root, ...more } });
  /** Calls a tool of a newly started extension. */
  async function call(tool, more) {
    const host = await hostWith(more);
    const result = await host.callAsModel(`wiki_${tool}`);
    await host.close();
    return { result, output: host.output() };
  }
  return { ...wiki, call, running: hostWith };
}

test("with no browser here, the last address is pasted; one with another state counts for nothing", async () => {
  const { user, call } = await setUp();
  const { stdin, ended, address, printed } = await startLoginHere(user);
  const back = (await fetch(address, { redirect: "manual" })).headers.get("location");
  const other = back.replace(/state=.*/, "state=other");
  expect((await fetch(other)).status).toBe(400);
  stdin.write(`${other}\n`);
  await eventually(() => expect(printed()).toContain("That is not the address of this login"));
  stdin.write(` ${back}\r\n`);
  expect(await ended).toBe(0);
  expect((await call("read")).result).toBe("read");
});

test("a refusal is shown, and stores nothing", async () => {
  const { user, logins } = await setUp();
  const { ended, address } = await startLoginHere(user);
  const { state, redirect_uri } = Object.fromEntries(address.searchParams);
  await fetch(`${redirect_uri}?state=${state}&error=access_denied&error_description=No`);
  expect(await mistakeOf(ended)).toContain("access_denied: No");
  expect(existsSync(logins)).toBe(false);
});

test("an outage keeps the login; a revoked one asks for another, which the running extension takes", async () => {
  const { service, user, running } = await setUp();
  await loginHere(user);
  const host = await running();
  service.access.clear();
  service.isDown = true;
  await expect(host.call("wiki_read")).rejects.toThrow(/could not refresh its login: .*down for repairs/);
  service.isDown = false;
  await eventually(async () => expect(await host.call("wiki_read")).toBe("read"));

  for (const tokens of [service.access, service.refresh]) tokens.clear();
  await eventually(() => expect(host.call("wiki_read")).rejects.toThrow("Run: golem login wiki"));
  await loginHere(user);
  await eventually(async () => expect(await host.call("wiki_read")).toBe("read"));
});

test("a token server that refuses the resource on a refresh is asked once more without, and then always without", async () => {
  const { service, user, running } = await setUp();
  await loginHere(user);
  const host = await running();
  service.refusesResource = true;
  for (const _ of [1, 2]) {
    service.access.clear();
    expect(await host.call("wiki_read")).toBe("read");
  }
  expect(service.resources).toEqual([service.url, undefined, undefined]);
});

test("a server that lists nothing without a login offers a tool for that, and later calls sign in and go on", async () => {
  const { service, running } = await setUp();
  const host = await running();
  const signsIn = async (question) => (await fetch(linkIn(question), { redirect: "manual" })).headers.get("location");
  host.user.script(signsIn, signsIn, signsIn);
  expect(namesIn(host)).toEqual(["wiki_login"]);
  expect(await host.callAsModel("wiki_login")).toContain("The user has signed in");
  expect(namesIn(host).sort()).toEqual(["wiki_edit", "wiki_leak", "wiki_read"]);

  for (const tokens of [service.access, service.refresh]) tokens.clear();
  expect(await host.call("wiki_read")).toBe("read");
  expect(await host.call("wiki_edit")).toBe("edit");
  const links = host.user.messages.filter(({ kind }) => kind === "ask").map((question) => new URL(linkIn(question)));
  expect(links.map(({ searchParams }) => searchParams.get("scope"))).toEqual(["read", "read", "read write"]);
});

test("a tool that is refused even after a login does not ask at each call", async () => {
  const { service, user, running } = await setUp();
  await loginHere(user);
  const host = await running();
  service.access.set = (token) => Map.prototype.set.call(service.access, token, ["read"]);
  host.user.script(async (question) => (await fetch(linkIn(question), { redirect: "manual" })).headers.get("location"));
  for (const _ of [1, 2]) expect(await host.callAsModel("wiki_edit")).toContain("a login with more permissions");
  expect(host.user.messages.filter(({ kind }) => kind === "ask")).toHaveLength(1);
});

test("a tool that needs a wider scope says so, and the next login asks for both", async () => {
  const { user, call } = await setUp();
  expect((await loginHere(user)).searchParams.get("scope")).toBe("read");
  expect((await call("edit")).result).toContain("needs a login with more permissions. Run: golem login wiki");
  expect((await loginHere(user)).searchParams.get("scope")).toBe("read write");
  expect((await call("edit")).result).toBe("edit");
});

test("tokens go to no other URL, and to no test that has not asked for them", async () => {
  const { user, call } = await setUp();
  await loginHere(user);
  const other = await oauthService();
  expect((await call("read", { WIKI: other.url })).output).toContain("needs a login");
  expect(other.bearers).toEqual([]);
  const host = await hostHere(user.cwd, { env: user.env });
  await eventually(() => expect(host.output()).toContain("needs a login"));
});

test("a service that registers no clients says the fix, and takes one that is given", async () => {
  const oauth = { clientId: "mine", clientSecret: variable("WIKI_SECRET"), scopes: ["read", "write"] };
  const { service, user, call } = await setUp({ registers: false, server: { oauth } });
  const bare = { env: user.env, cwd: onlyServers({ wiki: { url: service.url } }) };
  expect(await mistakeOf(loginCommand(bare).ended)).toMatch(/give its "clientId".*--header Authorization`\.$/);

  user.env.WIKI_SECRET = "open sesame";
  service.clients.set("mine", {
    client_id: "mine",
    client_secret: "open sesame",
    redirect_uris: ["http://127.0.0.1/callback"],
  });
  await loginHere(user);
  service.access.clear();
  expect((await call("edit")).result).toBe("edit");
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
  expect((await call("read")).result).toBe("read");
  expect(service.bearers).not.toContain("old-access");
  expect(JSON.parse(readFileSync(file(), "utf8"))).toMatchObject({ format: 1, grant: { client: grant.client } });

  writeFileSync(file(), '{"format":2}');
  expect(await mistakeOf(loginCommand(user).ended)).toContain("a newer release wrote");
  writeFileSync(file(), '{"form');
  expect((await call("read")).output).toContain("Run: golem login wiki");
});

test("what cannot be signed in to is refused with the reason", async () => {
  const { url } = await oauthService();
  const odd = await listen((request, response) => {
    if (!request.url.includes("oauth-authorization-server")) return response.writeHead(401).end();
    const endpoints = { authorization_endpoint: "file:///tmp/page.html", token_endpoint: `${odd}/token` };
    response.end(JSON.stringify({ issuer: odd, response_types_supported: ["code"], ...endpoints }));
  });
  const cwd = onlyServers({
    local: script("plain-server.js"),
    keyed: { url, headers: { Authorization: "Bearer key" } },
    odd: { url: odd, oauth: { clientId: "mine" } },
  });
  const problem = (...args) => mistakeOf(loginCommand({ cwd, env }, ...args).ended);
  const env = { HOME: temporaryFolder() };
  expect(await problem("local")).toContain("is a program, and takes no login");
  expect(await problem("keyed")).toContain("has an Authorization header");
  expect(await problem("odd")).toContain("its authorizationUrl is no web address");
  expect(await problem("keyd")).toContain('has no account, API or MCP server "keyd". Did you mean "keyed"?');
  expect(await problem("wiki", { extension: "absent" })).toContain("absent is not installed");
});
