import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { commandHere } from "../../support/command-here.js";
import { hostHere, listHere } from "../../support/in-process.js";
import {
  apiExtension,
  bodyOf,
  documentOf,
  JSON_TYPE,
  object,
  startApi,
  TEXT,
  variable,
} from "../../support/openapi.js";

// Where requests go, and with which credentials.

const KEY = "open-sesame-7";
const [api, other] = [await startApi(), await startApi()];
afterAll(() => [api, other].map(({ close }) => close()));

const apiKey = (place, name, description) => ({ type: "apiKey", in: place, name, description });
const [BEARER, BASIC] = ["Bearer", "basic"].map((scheme) => ({ type: "http", scheme }));
const OAUTH = { type: "oauth2", flows: { clientCredentials: { tokenUrl: "/token", scopes: { read: "" } } } };

/** Any one of the schemes will do. */
function secured(schemes, operations = { get: ["get", "/get"] }) {
  const security = schemes.map((_, index) => ({ [index]: [] }));
  return documentOf(operations, { security, components: { securitySchemes: { ...schemes } } });
}

/** One extension with an API for each row, since each start reads its documents in new processes. */
function hostOf(rows, env = { SESAME: KEY }) {
  const files = Object.fromEntries(rows.map(([document], index) => [`${index}.json`, document]));
  const apis = rows.map(([, settings], index) => [
    `a${index}`,
    { spec: `${index}.json`, baseUrl: api.url, ...settings },
  ]);
  return hostHere(apiExtension(undefined, {}, { files, golem: { openapi: Object.fromEntries(apis) } }), { env });
}

async function requestsOf(rows, host) {
  const started = host ?? (await hostOf(rows));
  for (const index of rows.keys()) expect(await started.callAsModel(`a${index}_get`)).toBe("{}");
  return api.requests.slice(-rows.length);
}

describe("key", () => {
  const key = variable("SESAME");
  const authorized = (authorization) => ({ url: "/get", headers: { authorization } });

  test("fills the scheme that suits it best", async () => {
    const forge = [BASIC, apiKey("query", "token"), apiKey("header", "Sudo")];
    const rows = [
      [secured([BEARER], { get: ["get", "/get", { security: [] }] }), { key }, authorized(`Bearer ${KEY}`)],
      [secured([OAUTH]), { key: `Bearer ${key}` }, authorized(`Bearer ${KEY}`)],
      [secured([BEARER, BASIC]), { key: `ada:${key}` }, authorized(`Basic ${btoa(`ada:${KEY}`)}`)],
      [secured([BEARER, apiKey("header", "X-Api-Key")]), { key }, { headers: { "x-api-key": KEY } }],
      [
        secured([...forge, apiKey("header", "Authorization", 'Put "token" first.')]),
        { key },
        authorized(`token ${KEY}`),
      ],
      [secured(forge), { key }, { url: `/get?token=${KEY}` }],
      [secured([apiKey("cookie", "session")]), { key }, { headers: { cookie: `session=${KEY}` } }],
    ];
    expect(await requestsOf(rows)).toMatchObject(rows.map((row) => row[2]));
  });

  test("is hidden, and follows a redirect only within its origin", async () => {
    const operations = { go: ["get", "/go/{to}"] };
    const host = await hostOf([
      [secured([apiKey("query", "k")], operations), { key }],
      [secured([apiKey("header", "X-K")], operations), { key }],
    ]);
    Object.assign(api.answers, {
      "/go/near": [302, { location: "/echo" }],
      "/go/far": ({ url }) => [302, { location: `${other.url}${url}` }],
      "/echo": ({ url, headers }) => [200, {}, headers["x-k"] ?? url],
    });
    expect(await host.callAsModel("a0_go", { to: "near" })).toBe("/echo?k=[secret]");
    expect(await host.callAsModel("a1_go", { to: "near" })).toBe("[secret]");
    for (const name of ["a0_go", "a1_go"]) await host.callAsModel(name, { to: "far" });
    expect(other.requests).toHaveLength(2);
    expect(JSON.stringify(other.requests)).not.toContain(KEY);
  });

  test("does not go to a server that a downloaded document chooses, and needs a scheme", async () => {
    api.answers["/api.json"] = [
      200,
      JSON_TYPE,
      JSON.stringify({ ...secured([BEARER]), servers: [{ url: other.url }] }),
    ];
    const downloaded = apiExtension(undefined, { spec: `${api.url}/api.json`, baseUrl: undefined, key: KEY });
    await expect(listHere(downloaded)).rejects.toThrow(/would send your key to .*Set "baseUrl"/);
    await expect(listHere(apiExtension(secured([]), { key: KEY }))).rejects.toThrow('Put the key in "headers"');
  });
});

test("a missing credential is named at the start and with a 401, and stops nothing", async () => {
  const operations = { get: ["get", "/get"], locked: ["get", "/locked"] };
  api.answers["/locked"] = [401, {}];
  const host = await hostOf([
    [secured([BEARER], operations), { headers: { "Api-Version": "2" }, key: `${variable("UNSET:-")}` }],
    [secured([OAUTH])],
    [secured([BEARER]), { headers: { "X-Token": variable("SESAME") } }],
    [secured([BEARER], { get: ["get", "/get", { security: [{}, { 0: [] }] }] })],
  ]);
  expect(
    host
      .output()
      .match(/API "a\d.*/g)
      .sort(),
  ).toEqual([
    expect.stringMatching(/"a0".* Set "key": "\$\{API_KEY\}"\.$/),
    expect.stringMatching(/"a1".* Set "oauth" with a "clientId"\.$/),
  ]);
  expect(await host.callAsModel("a0_get")).toBe("{}");
  expect(await host.callAsModel("a0_locked")).toMatch(/401.*Set "key"/s);
});

test("a credential that every operation has as a parameter is filled, and not offered", async () => {
  const everywhere = (...parameters) =>
    documentOf({
      get: ["get", "/get", { parameters }],
      put: ["put", "/put", { parameters }],
      post: ["post", "/post", { requestBody: bodyOf("application/x-www-form-urlencoded", object({ token: TEXT })) }],
    });
  const query = (name, more) => ({ name, in: "query", schema: TEXT, ...more });
  const headers = { Authorization: `Bearer ${variable("SESAME")}` };
  const rows = [
    [everywhere(query("token", { required: true })), { headers }],
    [everywhere(query("api_key")), { key: variable("SESAME") }],
    [everywhere(query("oauth_token"), query("key"), query("token", { description: "The next page." })), { headers }],
    [everywhere(query("token"))],
  ];
  const host = await hostOf(rows);
  const urls = (await requestsOf(rows, host)).map(({ url }) => url);
  expect(urls).toEqual([`/get?token=${KEY}`, `/get?api_key=${KEY}`, "/get", "/get"]);
  const gets = host.registrations()[0].tools.filter(({ name }) => name.endsWith("_get"));
  expect(gets.map(({ parameters }) => Object.keys(parameters.properties))).toEqual([
    [],
    [],
    ["key", "token"],
    ["token"],
  ]);
  await host.callAsModel("a0_post");
  expect(api.requests.at(-1).body).toBe(`token=${KEY}`);
  expect(await host.callAsModel("a0_post", { token: "mine" })).toContain("token is not an argument");
});

test("a server's path is kept where the document leaves its host open", async () => {
  const served = (url, own) =>
    documentOf({ get: ["get", "/get", own && { servers: [{ url: own }] }] }, { servers: [{ url }] });
  const rows = [
    [served("/api/v1"), {}, "/api/v1/get"],
    [served("/api/v1"), { baseUrl: `${api.url}/other` }, "/other/get"],
    [served("/api/v1"), { baseUrl: `${api.url}/.` }, "/get"],
    [
      { ...served(), openapi: undefined, swagger: "2.0", basePath: "/v2" },
      { baseUrl: `${api.url}/?a=1` },
      "/v2/get?a=1",
    ],
    [served("{scheme}://{host}/api"), {}, "/api/get"],
    [served("https://shop.example/v1"), {}, "/get"],
    [served("/v1", "/files"), { baseUrl: `${api.url}/proxy/v1` }, "/proxy/files/get"],
    [served(`${api.url}/v1`, "/files"), { baseUrl: undefined }, "/files/get"],
  ];
  expect((await requestsOf(rows)).map(({ url }) => url)).toEqual(rows.map((row) => row[2]));
});

test("a build keeps the flows of Swagger 2 and of OpenAPI 3, and each operation's scopes", async () => {
  const code = { authorizationUrl: "https://id.example/auth", tokenUrl: "/token" };
  const device = { deviceAuthorizationUrl: "/device", tokenUrl: "/token", refreshUrl: "/refresh" };
  const operations = { get: ["get", "/get", { security: [{ 0: ["read"] }] }] };
  const oidc = { type: "openIdConnect", openIdConnectUrl: "/.well-known/openid-configuration" };
  async function built(document) {
    const folder = apiExtension(document);
    await commandHere("build", [folder]).ended;
    const [file] = readdirSync(join(folder, "dist/openapi"));
    return JSON.parse(readFileSync(join(folder, "dist/openapi", file), "utf8").split("\n")[0]);
  }
  const securityDefinitions = { 0: { type: "oauth2", flow: "accessCode", ...code, scopes: { read: "" } } };
  expect(
    await built(documentOf(operations, { openapi: undefined, swagger: "2.0", securityDefinitions })),
  ).toMatchObject({
    schemes: { 0: { type: "oauth2", flows: { authorizationCode: { ...code, scopes: ["read"] } } } },
    operations: [{ security: [{ 0: ["read"] }] }],
  });
  expect(await built(secured([{ type: "oauth2", flows: { deviceAuthorization: device } }, oidc]))).toMatchObject({
    schemes: { 0: { flows: { deviceAuthorization: device } }, 1: oidc },
    operations: [{ security: [{ 0: [] }, { 1: [] }] }],
  });
});
