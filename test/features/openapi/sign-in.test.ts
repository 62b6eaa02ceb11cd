import { expect, onTestFinished, test } from "vitest";
import { browse, identityProvider, linkIn, SECRET, signsIn } from "../../support/identity.js";
import { hostHere, listHere } from "../../support/in-process.js";
import { mistakeOf } from "../../support/launch-here.js";
import { loginCommand, startLoginHere } from "../../support/mcp-login.js";
import { apiExtension, bodyOf, documentOf, JSON_TYPE, object, startApi, TEXT } from "../../support/openapi.js";
import { temporaryFolder } from "../../support/project.js";

const operations = {
  me: ["get", "/", { security: [{ login: ["calendar"] }] }],
  add: ["post", "/", { requestBody: bodyOf("application/json", object({ text: TEXT })), security: [{ login: [] }] }],
  mail: ["get", "/mail", { security: [{ login: ["mail"] }] }],
  moved: ["get", "/moved", { parameters: [{ name: "to", in: "query", schema: TEXT }] }],
};
const documentWith = (login, given = operations, more = {}) =>
  documentOf(given, { components: { securitySchemes: { login } }, ...more });
const flows = (name, details) => ({ type: "oauth2", flows: { [name]: { scopes: {}, ...details } } });
const byCode = (at) => flows("authorizationCode", { authorizationUrl: `${at}/auth`, tokenUrl: `${at}/token` });
const byDiscovery = (at) => ({ type: "openIdConnect", openIdConnectUrl: `${at}/.well-known/openid-configuration` });

async function api(answers) {
  const started = await startApi(answers);
  onTestFinished(started.close);
  return started;
}

test("the document gives the addresses and the included operations' scopes, and the token stays at the API", async () => {
  const [identity, other] = await Promise.all([identityProvider(), api()]);
  const settings = { baseUrl: identity.api, oauth: { clientId: "golem" }, exclude: ["mail"] };
  const host = await hostHere(apiExtension(documentWith(byDiscovery(identity.issuer)), settings));
  host.user.script(signsIn);
  expect(await host.callAsModel("api_me")).toBe("owner");
  expect(new URL(linkIn(host.user.messages[0])).searchParams.get("scope")).toBe("calendar offline_access");
  await identity.expire();
  expect(await host.callAsModel("api_add", { text: "a" })).toBe('owner{"text":"a"}');
  await host.callAsModel("api_moved", { to: other.url });
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  expect(host.output()).not.toContain("none is configured");
});

test.each([
  [["list"], "events.readonly offline_access"],
  [["list", "add"], "all offline_access"],
])("the operations %j ask for no more than they need: %s", async (include, scope) => {
  const anyOf = (...scopes) => ({ security: scopes.map((one) => ({ login: [one] })) });
  const given = { list: ["get", "/", anyOf("all", "events.readonly")], add: ["post", "/", anyOf("all")] };
  const login = flows("authorizationCode", {
    authorizationUrl: "/auth",
    tokenUrl: "/token",
    scopes: { offline_access: "" },
  });
  const host = await hostHere(apiExtension(documentWith(login, given), { include, oauth: { clientId: "golem" } }));
  await host.callAsModel("api_list");
  expect(new URL(linkIn(host.user.messages[0])).searchParams.get("scope")).toBe(scope);
});

test("golem login signs in to an API, and says so when its entry has no oauth", async () => {
  const identity = await identityProvider();
  const document = documentWith(byCode(identity.issuer));
  const env = { HOME: temporaryFolder(), GOLEM_STATE_DIR: temporaryFolder() };
  const cwd = apiExtension(document, { baseUrl: identity.api, oauth: { clientId: "golem" } });
  const { stdin, address, ended } = await startLoginHere({ cwd, env }, "api");
  stdin.write(`${await browse(address)}\n`);
  expect(await ended).toBe(0);
  expect(await (await hostHere(cwd, { env })).callAsModel("api_me")).toBe("owner");
  expect(await mistakeOf(loginCommand({ cwd: apiExtension(document), env }, "api").ended)).toContain('has "oauth"');
});

test("a document with only client credentials asks nobody, and a token parameter is filled from the login", async () => {
  const { url, requests } = await api({ "/oauth/token": [200, JSON_TYPE, '{"access_token":"issued-0001"}'] });
  const parameters = [{ name: "token", in: "query", required: true, schema: TEXT }];
  const document = documentWith(flows("clientCredentials", { tokenUrl: "/oauth/token" }), {
    me: ["get", "/me", { parameters }],
  });
  const host = await hostHere(
    apiExtension(document, { baseUrl: url, oauth: { clientId: "robot", clientSecret: SECRET } }),
  );
  await host.call("api_me");
  expect(requests.map((request) => request.url)).toEqual(["/oauth/token", "/me?token=issued-0001"]);
  expect(requests[1].headers.authorization).toBe("Bearer issued-0001");
});

test.each([
  ["the document's refreshUrl", "/refresh", {}, "/refresh"],
  ["tokenUrl, if the document's refreshUrl is at another origin", "http://localhost:1/refresh", {}, "/token"],
  ["a tokenUrl that replaces the document's", "/refresh", { tokenUrl: "/sandbox" }, "/sandbox"],
  ["the refreshUrl of the settings", "/refresh", { refreshUrl: "/own" }, "/own"],
])("a token is refreshed at %s", async (_, refreshUrl, paths, expected) => {
  const tokens = (access_token) => [200, JSON_TYPE, JSON.stringify({ access_token, refresh_token: "refresh-0001" })];
  let issued = 0;
  const issue = () => tokens(`issued-000${++issued}`);
  const { url, requests } = await api({
    ...Object.fromEntries(["/token", "/refresh", "/sandbox", "/own"].map((path) => [path, issue])),
    "/auth": ({ url }) => {
      const { redirect_uri, state } = Object.fromEntries(new URLSearchParams(url.split("?")[1]));
      return [302, { location: `${redirect_uri}?${new URLSearchParams({ code: "code-0001", state })}` }];
    },
    "/": ({ headers }) => [headers.authorization === "Bearer issued-0001" ? 401 : 200, JSON_TYPE, "{}"],
  });
  const login = flows("authorizationCode", { authorizationUrl: "/auth", tokenUrl: "/token", refreshUrl });
  const given = Object.fromEntries(Object.entries(paths).map(([key, path]) => [key, url + path]));
  const settings = { baseUrl: url, oauth: { clientId: "golem", ...given } };
  const host = await hostHere(apiExtension(documentWith(login), settings));
  host.user.script(signsIn);
  await host.callAsModel("api_me");
  const grants = requests.flatMap(({ url, body }) =>
    body ? [[new URLSearchParams(body).get("grant_type"), url]] : [],
  );
  expect(grants).toEqual([
    ["authorization_code", paths.tokenUrl ?? "/token"],
    ["refresh_token", expected],
  ]);
  expect(requests.at(-1).headers.authorization).toBe("Bearer issued-0002");
});

test("what cannot sign in safely stops the start with its fix", async () => {
  const foreign = "https://id.invalid";
  const documents = {
    "/servers": documentWith(byCode(""), operations, { servers: [{ url: foreign }] }),
    "/tokens": documentWith(flows("authorizationCode", { authorizationUrl: "/auth", tokenUrl: `${foreign}/token` })),
    "/secret": documentWith(flows("clientCredentials", { tokenUrl: `${foreign}/token` })),
    "/plain": documentWith(byCode("http://id.invalid")),
    "/implicit": documentWith(flows("implicit", { authorizationUrl: "/auth" })),
    "/seen": documentWith(byCode(foreign)),
  };
  const { url } = await api(
    Object.fromEntries(Object.entries(documents).map(([path, one]) => [path, [200, JSON_TYPE, JSON.stringify(one)]])),
  );
  const start = (path, more) =>
    listHere(apiExtension(undefined, { spec: url + path, baseUrl: undefined, oauth: { clientId: "golem" }, ...more }));
  await expect(start("/servers")).rejects.toThrow("would send your tokens to");
  await expect(start("/tokens")).rejects.toThrow(
    `would have tokens come from ${foreign}. If that is right, set "tokenUrl"`,
  );
  await expect(start("/secret")).rejects.toThrow("would have tokens come from");
  await expect(start("/plain")).rejects.toThrow("would have tokens come from http://id.invalid");
  await expect(start("/implicit")).rejects.toThrow("has no OAuth flow that can be used");
  await expect(start("/seen", { headers: { Authorization: "x" } })).rejects.toThrow("Keep one");
  expect((await start("/seen")).tools).toHaveProperty("api_me");
  expect((await start("/tokens", { oauth: { tokenUrl: `${foreign}/token` } })).tools).toHaveProperty("api_me");
});
