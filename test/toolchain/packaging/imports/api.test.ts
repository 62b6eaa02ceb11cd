import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { prepareApi } from "../../../../src/toolchain/packaging/imports/api.js";
import webhook from "../../../../templates/webhook/package.json" with { type: "json" };
import { documentOf, JSON_TYPE, startApi, variable } from "../../../support/openapi.js";
import { temporaryFolder, write } from "../../../support/project.js";

const HEADER = { type: "apiKey", in: "header", name: "X-Key" };
const BASIC = { type: "http", scheme: "basic" };
const oauth = (flow, tokenUrl = "https://id.example/token") => ({
  type: "oauth2",
  flows: { [flow]: { authorizationUrl: "https://id.example/auth", tokenUrl, scopes: {} } },
});

function shop(securitySchemes = {}, more = {}) {
  const security = Object.keys(securitySchemes).map((name) => ({ [name]: [] }));
  const common = { info: { title: "Shop REST API v2" }, servers: [{ url: "https://shop.example/v2" }] };
  return documentOf({ list: ["get", "/orders"] }, { ...common, components: { securitySchemes }, security, ...more });
}

const prepare = (spec, request) => prepareApi(spec, request).then((one) => ({ ...one, ...one.source }));
const fromFile = (document, request = {}) =>
  prepare(join(write(temporaryFolder(), { "api.json": document }), "api.json"), request);
const asked = ({ imported, settings }) =>
  Object.entries(imported.env)
    .filter(([name]) => !settings.has(name))
    .map(([name, { required, secret }]) => `${name}${required ? "" : "?"}${secret ? "*" : ""}`);

test.each([
  ["no scheme", shop(), []],
  ["a key", shop({ key: HEADER }), ["SHOP_API_KEY*"]],
  ["a key that no operation needs", shop({ key: HEADER }, { security: [] }), ["SHOP_API_KEY?*"]],
  [
    "a key beside a password and a sign-in",
    shop({ a: BASIC, b: oauth("authorizationCode"), c: HEADER }),
    ["SHOP_API_KEY*"],
  ],
  ["a password", shop({ basic: BASIC }), ["SHOP_USER", "SHOP_PASSWORD*"]],
  ["a sign-in", shop({ id: oauth("authorizationCode") }), ["SHOP_CLIENT_ID", "SHOP_CLIENT_SECRET?*"]],
  ["a client's own sign-in", shop({ id: oauth("clientCredentials") }), ["SHOP_CLIENT_ID", "SHOP_CLIENT_SECRET*"]],
  ["a flow that only a browser can use", shop({ id: oauth("implicit") }), ["SHOP_API_KEY*"]],
  ["a relative server", shop({}, { servers: [{ url: "/api" }] }), ["SHOP_URL"]],
  ["a generator's localhost", shop({}, { servers: [{ url: "http://localhost" }] }), ["SHOP_URL"]],
  [
    "a relative server and sign-in",
    shop({ id: oauth("authorizationCode", "/token") }, { servers: [{ url: "/api" }] }),
    ["SHOP_CLIENT_ID", "SHOP_CLIENT_SECRET?*", "SHOP_URL"],
  ],
])("a document with %s", async (_what, document, settings) => {
  const prepared = await fromFile(document);
  expect([prepared.imported.name, ...asked(prepared)]).toEqual(["shop", ...settings]);
});

test("a sign-in does not come back to the port that the webhook template listens on", async () => {
  const { imported } = await fromFile(shop({ id: oauth("authorizationCode") }));
  expect(imported.env.SHOP_CLIENT_ID.description).toContain("http://127.0.0.1:8744/callback");
  expect(webhook.golem.env.WEBHOOK_PORT.default).toBe("8745");
});

test("a credential in the address or a header is a secret, and no other is asked for", async () => {
  const baseUrl = "https://home.example/?api_key=abc";
  const inAddress = await fromFile(shop({ key: HEADER }), { baseUrl, name: "home" });
  expect([asked(inAddress), [...inAddress.settings.values()]]).toEqual([[], [baseUrl]]);
  expect(inAddress.imported.env.HOME_URL.secret).toBe(true);
  const inHeader = await fromFile(shop({ key: HEADER }), { headers: { "X-Key": undefined } });
  expect([asked(inHeader), inHeader.imported.api.headers]).toEqual([["SHOP_KEY*"], { "X-Key": variable("SHOP_KEY") }]);
});

test("a document's server is shown and kept, so that a later one cannot take the key elsewhere", async () => {
  const site = await startApi({ "/api.json": [200, JSON_TYPE, JSON.stringify(shop({ key: HEADER }))] });
  onTestFinished(site.close);
  for (const { imported, settings } of [
    await prepare(`${site.url}/api.json`, {}),
    await fromFile(shop({ key: HEADER })),
  ]) {
    expect(imported.env.SHOP_API_KEY.description).toContain("It is sent to https://shop.example.");
    expect([imported.api.baseUrl, settings.get("SHOP_URL")]).toEqual([variable("SHOP_URL"), "https://shop.example/v2"]);
  }
});

test("an address with a password is refused, and not shown", async () => {
  const site = await startApi();
  onTestFinished(site.close);
  const { message } = await prepare(`${site.url.replace("//", "//me:hunter2@")}/api.json`, {}).catch((error) => error);
  expect(message).toContain("cannot hold a user or a password");
  expect(message).not.toContain("hunter2");
});

test.each([
  [shop(), { baseUrl: "home.example" }, "--base-url must be an address"],
  [shop(), { baseUrl: "https:/v1" }, "--base-url must be an address"],
  [shop(), { name: "My Shop" }, "the host refuses the name"],
  [shop({}, { info: { title: "API" } }), {}, "Give one with --name"],
  [shop({}, { paths: {} }), {}, "has no operation"],
])("mistake %# is refused", async (document, request, message) => {
  await expect(fromFile(document, request)).rejects.toThrow(message);
});
