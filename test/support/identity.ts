import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";
import { vi } from "vitest";
import { listen } from "./mcp-imports.js";

export const SECRET = "a+b/c= %secret";
export const ROBOT_KEY = generateKeyPairSync("ec", { namedCurve: "P-256" });

const SIGNING_KEY = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
const DEVICE = "urn:ietf:params:oauth:grant-type:device_code";
const native = { application_type: "native", redirect_uris: ["http://127.0.0.1/callback"] };
const robot = { grant_types: ["client_credentials"], response_types: [] };
const CLIENTS = [
  {
    ...native,
    client_id: "golem",
    token_endpoint_auth_method: "none",
    grant_types: ["authorization_code", "refresh_token", DEVICE],
  },
  { ...native, client_id: "private", client_secret: SECRET, grant_types: ["authorization_code", "refresh_token"] },
  { ...robot, client_id: "robot", client_secret: SECRET },
  {
    ...robot,
    client_id: "signer",
    token_endpoint_auth_method: "private_key_jwt",
    jwks: { keys: [ROBOT_KEY.publicKey.export({ format: "jwk" })] },
  },
];

/**
 * `oidc-provider` on loopback, which rotates refresh tokens and revokes a grant when one is used twice. `api` is a
 * resource behind it, which answers with the account that a token belongs to.
 */
export async function identityProvider() {
  const issuer = await listen((request, response) => provider.callback()(request, response));
  // It warns that it is set up for development.
  const warnings = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(issuer, {
    clients: CLIENTS,
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    jwks: { keys: [SIGNING_KEY] },
    cookies: { keys: ["cookies"] },
    scopes: ["openid", "offline_access", "calendar", "mail"],
    rotateRefreshToken: true,
    features: Object.fromEntries(
      ["deviceFlow", "clientCredentials", "revocation", "registration"].map((name) => [name, { enabled: true }]),
    ),
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    renderError: (context, error) => Object.assign(context, { body: JSON.stringify(error) }),
    ttl: Object.fromEntries(
      "AccessToken ClientCredentials DeviceCode Grant IdToken Interaction RefreshToken Session"
        .split(" ")
        .map((kind) => [kind, 3600]),
    ),
  });
  warnings.mockRestore();
  const identity = {
    issuer,
    /** The grant type of each request that got tokens. */
    granted: [],
    tokens: [],
    orders: 0,
    /** Runs when the provider has dealt with a request for tokens, and before it answers. */
    beforeAnswer: (_context) => {},
    async userOf({ headers: { authorization = "" } }) {
      const value = authorization.replace("Bearer ", "");
      const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
      return token && (token.accountId ?? token.clientId);
    },
    expire: () => forget(provider.AccessToken, provider.ClientCredentials),
    revoke: () => forget(provider.AccessToken, provider.RefreshToken),
    isGood: async (token) => Boolean(await provider.RefreshToken.find(token)),
  };
  const forget = (...models) =>
    Promise.all(models.flatMap(({ adapter }) => identity.tokens.map((token) => adapter.destroy(token))));
  provider.use(async (context, next) => {
    await next();
    const { body, path, oidc } = context;
    if (body?.device_code) body.interval = 0.05;
    if (path !== "/token") return;
    if (body.access_token) identity.granted.push(oidc.params.grant_type);
    identity.tokens.push(...[body.access_token, body.refresh_token].filter(Boolean));
    await identity.beforeAnswer(context);
  });
  identity.api = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    const user = await identity.userOf(request);
    if (!user || pathname === "/never") return response.writeHead(401).end("no");
    if (pathname === "/moved") return response.writeHead(302, { location: searchParams.get("to") }).end();
    if (pathname === "/order") return response.writeHead(303, { location: `/never?${++identity.orders}` }).end();
    if (pathname === "/echo") return response.end(request.headers.authorization);
    response.write(user);
    return request.pipe(response);
  });
  return identity;
}

/** Plays a person who signs in as "owner" and consents. Gives the address outside the provider at which that ends. */
export async function browse(address) {
  const { origin } = new URL(address);
  const cookies = new Map();
  let [url, body] = [new URL(address), undefined];
  while (url.origin === origin) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const [pair] of response.headers.getSetCookie().map((line) => line.split(";")))
      cookies.set(pair.split("=")[0], pair);
    const page = await response.text();
    if (response.status >= 400) throw new Error(page);
    const action = /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
    const next = response.headers.get("location") ?? action;
    if (!next) return undefined;
    const hidden = [...page.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map(([, ...pair]) => pair);
    body = action && new URLSearchParams([...hidden, ["login", "owner"], ["password", "any"]]);
    url = new URL(next, url);
  }
  return url.href;
}

export const linkIn = ({ text }) => /^http\S+$/m.exec(text)[0];

/** For `host.user.script`: signs in at the question's link, and pastes where the browser ends. */
export const signsIn = (question) => browse(linkIn(question));

/** An extension with one account. `ACCOUNT` holds its options, and `API` the address that it calls. */
export const ACCOUNT_TOOLS = `
import { oauth, toolset } from "golem-agent-sdk";

const fromOutside = new (process.getBuiltinModule("node:async_hooks").AsyncResource)("later");
const { ACCOUNT = "", API = "" } = process.env;
const account = oauth("calendar", { clientId: "golem", scopes: ["calendar"], origins: [API], ...JSON.parse(ACCOUNT) });
export const tools = toolset({
  order: () => account.fetch(API + "/order", { method: "POST" }),
  get: (path = "/") => account.fetch(new URL(path, API)),
  put: (body: string) => account.fetch(new Request(API, { method: "PUT", body })),
  token: () => account.token(),
  tokenLength: async () => (await account.token()).length,
  later: (): void => void fromOutside.runInAsyncScope(() => tools.call("token", {}).catch((error) => console.log("later: " + error.message))),
});`;

export const settingsFor = ({ issuer, api }, options) => ({
  ACCOUNT: JSON.stringify({ issuer, ...options }),
  API: api,
});
