import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { oauth } from "golem-agent-sdk";
import { expect, onTestFinished, test } from "vitest";
import {
  ACCOUNT_TOOLS,
  browse,
  identityProvider,
  linkIn,
  ROBOT_KEY,
  SECRET,
  settingsFor,
  signsIn,
} from "../../support/identity.js";
import { hostHere, unchanging } from "../../support/in-process.js";
import { listen } from "../../support/mcp-imports.js";
import { extension, ROOT, temporaryFolder, withPackages, write } from "../../support/project.js";

const project = unchanging(withPackages(extension(ACCOUNT_TOOLS), ["golem-agent-sdk"]));

async function setUp(options = {}) {
  const identity = await identityProvider();
  const GOLEM_STATE_DIR = temporaryFolder();
  const start = (given) => hostHere(project, { env: { ...settingsFor(identity, given), GOLEM_STATE_DIR } });
  const host = await start(typeof options === "function" ? options(identity) : options);
  host.user.script(signsIn);
  const folder = join(GOLEM_STATE_DIR, "sample/logins");
  return { identity, host, start, folder, file: () => join(folder, readdirSync(folder)[0]) };
}

const questionsTo = (host) => host.user.messages.filter(({ kind }) => kind === "ask");

test.each([
  ["a public client", {}],
  ["a client whose secret needs escaping", { clientId: "private", clientSecret: SECRET }],
  ["the device flow", { flow: "device" }],
  [
    "addresses in place of an issuer, with an ID token",
    ({ issuer }) => ({
      ...{ issuer: undefined, authorizationUrl: `${issuer}/auth`, tokenUrl: `${issuer}/token` },
      scopes: ["openid", "offline_access"],
    }),
  ],
])("%s signs in, the call goes on, and a refused token is refreshed with the body sent again", async (_, options) => {
  const { identity, host } = await setUp(options);
  expect(await host.callAsModel("get")).toBe("owner");
  for (const round of ["1", "2"]) {
    await identity.expire();
    expect(await host.callAsModel("put", { body: round })).toBe(`owner${round}`);
  }
  expect(identity.granted.slice(1)).toEqual(["refresh_token", "refresh_token"]);
  expect(questionsTo(host)).toHaveLength(1);
});

test.each([
  ["robot", { clientSecret: SECRET }],
  ["signer", { privateKey: ROBOT_KEY.privateKey.export({ type: "sec1", format: "pem" }) }],
])("the client flow of %s asks nobody, and gets a token only when it has none", async (clientId, credential) => {
  const { identity, host } = await setUp({ flow: "client", clientId, ...credential });
  expect(await Promise.all([host.callAsModel("get"), host.callAsModel("get")])).toEqual([clientId, clientId]);
  await identity.expire();
  expect(await host.callAsModel("get")).toBe(clientId);
  expect([identity.granted, host.user.messages]).toEqual([["client_credentials", "client_credentials"], []]);
});

test("a token goes only to the origins, also after a redirect, and is hidden wherever it turns up", async () => {
  const { identity, host } = await setUp();
  const seen = [];
  const other = await listen(({ url, headers }, response) => {
    seen.push(headers.authorization);
    response.writeHead(url === "/closed" ? 401 : 200).end("other");
  });
  expect(await host.callAsModel("get", { path: `/moved?to=${other}` })).toBe("other");
  expect(await host.callAsModel("get", { path: other })).toBe("other");
  expect(await host.callAsModel("get", { path: `${other}/closed` })).toContain("is not among the origins");
  expect(await host.callAsModel("get", { path: `/moved?to=${other}/closed` })).toContain("status 401");
  expect([seen, identity.granted]).toEqual([Array(4).fill(undefined), ["authorization_code"]]);

  await identity.expire();
  expect(await host.callAsModel("get", { path: "/echo" })).toBe("Bearer [secret]");
  expect(await host.callAsModel("token")).toBe("[secret]");
  for (const token of identity.tokens) expect(host.output()).not.toContain(token);
});

test("token() refreshes one that is about to expire, and a 401 to a new token asks for no sign-in", async () => {
  const { identity, host, file } = await setUp();
  await host.call("tokenLength");
  const stored = JSON.parse(readFileSync(file(), "utf8"));
  writeFileSync(file(), JSON.stringify({ ...stored, grant: { ...stored.grant, expiresAt: Date.now() + 30_000 } }));
  await host.call("tokenLength");
  await host.call("tokenLength");
  expect(identity.granted).toEqual(["authorization_code", "refresh_token"]);
  expect(await host.callAsModel("get", { path: "/never" })).toContain("status 401");
  expect(questionsTo(host)).toHaveLength(1);
});

test("an outage does not fail a call whose token is only about to expire", async () => {
  const { identity, host, file } = await setUp();
  await host.call("tokenLength");
  const stored = JSON.parse(readFileSync(file(), "utf8"));
  writeFileSync(file(), JSON.stringify({ ...stored, grant: { ...stored.grant, expiresAt: Date.now() + 59_000 } }));
  identity.beforeAnswer = (context) => Object.assign(context, { status: 503, body: "" });
  expect(await host.callAsModel("get")).toBe("owner");
  expect(identity.granted).toHaveLength(2);
});

test("Microsoft's issuer for all tenants is taken, and a prompt in the address is kept", async () => {
  const origin = await listen((_request, response) =>
    response.end(JSON.stringify({ issuer: `${origin}/{tenantid}/v2.0`, token_endpoint: `${origin}/token` })),
  );
  const options = { authorizationUrl: `${origin}/auth?prompt=select_account`, scopes: ["offline_access"] };
  const host = await hostHere(project, { env: settingsFor({ issuer: `${origin}/common/v2.0`, api: origin }, options) });
  await host.callAsModel("get");
  expect(new URL(linkIn(host.user.messages[0])).searchParams.get("prompt")).toBe("select_account");
});

test("a write that was redirected is not sent again, whatever its last page answers", async () => {
  const { identity, host } = await setUp();
  await host.call("tokenLength");
  expect(await host.callAsModel("order")).toContain("status 401");
  expect(identity.orders).toBe(1);
});

test("with no refresh token, a request that a new login does not help gets its own answer and asks no more", async () => {
  const { host } = await setUp(({ issuer }) => ({
    issuer: undefined,
    authorizationUrl: `${issuer}/auth`,
    tokenUrl: `${issuer}/token`,
  }));
  for (const _ of [1, 2])
    expect(await host.callAsModel("get", { path: "/never" })).toContain("status 401 Unauthorized: no");
  expect(questionsTo(host)).toHaveLength(1);
});

test.each([
  [503, { error: "temporarily_unavailable" }, true],
  [401, { error: "unauthorized_client" }, true],
  [200, { token_type: "bearer" }, true],
  [200, { error: "bad_refresh_token" }, false],
])("after a refresh that is answered %i %j, the login is kept: %s", async (status, body, isKept) => {
  const { identity, host, file } = await setUp();
  await host.call("tokenLength");
  await identity.expire();
  identity.beforeAnswer = (context) => Object.assign(context, { status, body });
  expect(await host.callAsModel("get")).toContain(isKept ? "could not refresh its login" : "needs a login");
  expect("grant" in JSON.parse(readFileSync(file(), "utf8"))).toBe(isKept);
});

test("a copy with another client or scope does not use the login, nor mark it as needed", async () => {
  const { host, start, file } = await setUp();
  await host.call("tokenLength");
  await host.close();
  const stored = readFileSync(file(), "utf8");
  for (const options of [{ scopes: ["mail"] }, { clientId: "private" }]) {
    const other = await start(options);
    expect(await other.callAsModel("get")).toContain("needs a login");
    await other.close();
  }
  expect(readFileSync(file(), "utf8")).toBe(stored);
});

test("an address that is pasted too late stays out of the local chat's turn", async () => {
  const { host } = await setUp();
  host.script((messages) => messages.at(-1).content);
  expect((await host.send("http://127.0.0.1:5000/callback?code=c&state=s")).reply).toBe("[the address of a sign-in]");
});

test("a mistyped secret keeps the login, and a scope that is added asks for a new one", async () => {
  const client = { clientId: "private", clientSecret: SECRET };
  const { identity, host, start } = await setUp(client);
  await host.call("tokenLength");
  await host.close();
  await identity.expire();
  const mistyped = await start({ ...client, clientSecret: "mistyped-secret" });
  expect(await mistyped.callAsModel("get")).toContain(
    "could not refresh its login: the service answered invalid_client",
  );
  await mistyped.close();
  const mended = await start(client);
  expect(await mended.callAsModel("get")).toBe("owner");
  await mended.close();

  const wider = await start({ ...client, scopes: ["mail"] });
  wider.user.script(signsIn);
  expect(await wider.callAsModel("get")).toBe("owner");
  expect(linkIn(wider.user.messages[0])).toContain("scope=mail+calendar+offline_access");
});

test("a browser on this machine needs no pasting, and a port that is taken leaves pasting", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  await once(taken, "listening");
  onTestFinished(() => void taken.close());
  const busy = await setUp({ redirectUri: `http://127.0.0.1:${taken.address().port}/callback` });
  expect(await busy.host.callAsModel("get")).toBe("owner");
  await busy.host.close();

  const here = await hostHere(project, { env: settingsFor(busy.identity) });
  here.user.script(async (question) => {
    await fetch(await browse(linkIn(question)));
    return new Promise(() => {});
  });
  expect(await here.callAsModel("get")).toBe("owner");
});

test("a service with GitHub's and Google's habits: errors with status 200, a secret only in the body, no expiry", async () => {
  let polls = 0;
  const origin = await listen(async (request, response) => {
    const body = new URLSearchParams(await text(request));
    const answer = (json) => response.end(JSON.stringify(json));
    if (request.url === "/")
      return response.writeHead(request.headers.authorization === "Bearer gho_1" ? 200 : 401).end("in");
    if (body.get("client_secret") !== "hunter-two") return answer({ error: "incorrect_client_credentials" });
    if (request.url === "/device")
      return answer({
        device_code: "d-1",
        user_code: "AB_CD",
        verification_url: origin,
        expires_in: 60,
        interval: 0.01,
      });
    if (polls++ === 0) return answer({ error: "authorization_pending" });
    return answer({ access_token: "gho_1", token_type: "user", refresh_token: null, expires_in: 0, scope: ["a"] });
  });
  const options = {
    flow: "device",
    tokenUrl: `${origin}/token`,
    deviceUrl: `${origin}/device`,
    clientSecret: "hunter-two",
  };
  const host = await hostHere(project, { env: settingsFor({ api: origin }, options) });
  expect(await host.callAsModel("get")).toBe("in");
  expect(host.user.messages[0].text).toContain("The code for that page is AB\\_CD");
});

test.each([
  [{ issuer: undefined }, 'Account "calendar" needs "issuer"'],
  [{ issuer: "id.example" }, "its issuer is no web address"],
  [({ api }) => ({ issuer: api }), "publishes no OAuth metadata"],
  [({ issuer }) => ({ issuer: issuer.replace("127.0.0.1", "localhost") }), 'calls itself "http://127.0.0.1'],
  [({ issuer }) => ({ issuer: undefined, tokenUrl: `${issuer}/token` }), 'needs "authorizationUrl" or "issuer"'],
  [{ deviceUrl: "http://id.invalid/device" }, "would send secrets to id.invalid in plain HTTP"],
  [{ flow: "client" }, 'needs "clientId", and "clientSecret" or "privateKey"'],
  [{ flow: "client", privateKey: "./key.pem" }, "privateKey must be the text of"],
  [{ origins: ["cal.example"] }, "each of its origins must be an address"],
])("a mistake in the options names its fix: %$", async (options, message) => {
  const { host } = await setUp(options);
  expect(await host.callAsModel("get")).toContain(message);
  expect(host.user.messages).toEqual([]);
});

test("options that cannot work are refused at once", () => {
  expect(() => oauth("mail", { issuer: "https://id.example" })).toThrow("options.origins must be a list");
  expect(() => oauth("mail", { origins: [], scope: [] })).toThrow('Did you mean "scopes"?');
});

test("an account's login in format 1 opens", async () => {
  const GOLEM_STATE_DIR = write(temporaryFolder(), {
    "sample/logins/97baa45c5c5fba95.json": readFileSync(join(ROOT, "test/fixtures/login-format-1.json"), "utf8"),
  });
  const api = await listen(({ headers }, response) =>
    response.end(String(headers.authorization === "Bearer access-0001")),
  );
  const host = await hostHere(project, {
    env: { ...settingsFor({ issuer: "https://id.invalid", api }), GOLEM_STATE_DIR },
  });
  expect(await host.callAsModel("get")).toBe("true");
});
