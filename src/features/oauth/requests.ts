import { createPrivateKey, webcrypto } from "node:crypto";
import * as oauth from "oauth4webapi";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { abortAfter } from "../../core/util/waiting.js";
import { patientFetch } from "../../host/client/patient-fetch.js";
import type { OAuthSettings } from "./settings.js";
import type { Grant, Party } from "./store.js";

// The requests that a client makes to an authorization server.

const REQUEST_MS = 30_000;
const NO_REFUSALS = ["server_error", "temporarily_unavailable"];
/** A server that gives one of these has accepted the client. */
const ABOUT_THE_GRANT = /^(invalid_(grant|scope|target)|authorization_pending|slow_down|access_denied|expired_token)$/;
const CURVES: Record<string, string> = { prime256v1: "P-256", secp384r1: "P-384", secp521r1: "P-521" };

/** The server has answered, and not with what was asked for. */
export class Refusal extends Error {
  readonly code: string;

  constructor(code: string, description: unknown) {
    super(`the service answered ${code}${description ? `: ${description}` : ""}`);
    this.code = code;
  }
}

/** For an authorization server, which gets none of the headers that are meant for the service. */
export async function oauthFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await patientFetch(url, { ...init, signal: abortAfter(REQUEST_MS) });
  const [{ status, statusText, headers }, body] = [response, await response.text()];
  // The libraries know only Node's own class of response.
  return new Response(body || null, { status, statusText, headers: [...headers] });
}

/** `discovery.ts` has judged which addresses may be plain HTTP. */
export const OPTIONS = { [oauth.customFetch]: oauthFetch as never, [oauth.allowInsecureRequests]: true };

export function metadataOf({ metadata, authorizationServer }: Omit<Party, "client">): oauth.AuthorizationServer {
  const at = (path: string): string => new URL(path, authorizationServer).href;
  return (
    metadata ?? {
      issuer: authorizationServer,
      authorization_endpoint: at("/authorize"),
      token_endpoint: at("/token"),
      registration_endpoint: at("/register"),
    }
  );
}

/** Asks for tokens, and gives the grant that they make. Some servers refuse the `resource` that MCP requires. */
export async function requestGrant(
  party: Party & Pick<Grant, "scope">,
  settings: OAuthSettings,
  type: string,
  parameters: Record<string, string>,
): Promise<Grant> {
  async function request(resource: string | undefined): Promise<Grant> {
    const [server, sentAt] = [{ ...metadataOf(party) }, Date.now()];
    if (type === "refresh_token" && server.refresh_endpoint) server.token_endpoint = String(server.refresh_endpoint);
    const all = { ...parameters, ...(resource && { resource }) };
    const answer = await asClient(party, settings, (authentication) =>
      oauth.genericTokenEndpointRequest(server, party.client, authentication, type, all, OPTIONS),
    );
    // The library refuses an answer for a fault in any member, and its tokens would be lost. So it gets only those we use.
    const { access_token, refresh_token, expires_in } = answer;
    const used = { access_token, refresh_token: refresh_token || undefined, expires_in: expires_in || undefined };
    const response = Response.json({ ...used, token_type: "bearer" });
    const tokens = await oauth.processGenericTokenEndpointResponse(server, party.client, response).catch(unusable);
    return { ...party, resource, tokens, expiresAt: tokens.expires_in && sentAt + tokens.expires_in * 1000 };
  }
  return request(party.resource).catch((error) => {
    if (!party.resource || !(error instanceof Refusal) || !/^(invalid_(?!client)|status)/.test(error.code)) throw error;
    return request(undefined).catch((next) => Promise.reject(next instanceof Refusal ? error : next));
  });
}

export async function requestDeviceCode(
  party: Party,
  settings: OAuthSettings,
  parameters: Record<string, string>,
): Promise<oauth.DeviceAuthorizationResponse> {
  const server = metadataOf(party);
  const answer = await asClient(party, settings, (authentication) =>
    oauth.deviceAuthorizationRequest(server, party.client, authentication, parameters, OPTIONS),
  );
  // Google has a name of its own for the address.
  const response = Response.json({ verification_uri: answer.verification_url, ...answer });
  return oauth.processDeviceAuthorizationResponse(server, party.client, response).catch(unusable);
}

/** The library's check of the answer wants a status and members that many MCP servers do not give. */
export async function registerClient(server: oauth.AuthorizationServer, wishes: object): Promise<Party["client"]> {
  const answer = await answerIn(await oauth.dynamicClientRegistrationRequest(server, wishes, OPTIONS));
  const { client_id, client_secret, token_endpoint_auth_method } = answer as Party["client"];
  if (typeof client_id !== "string") throw new Error("its answer has no client_id");
  return { client_id, client_secret: client_secret || undefined, token_endpoint_auth_method };
}

/** False when the server has no way to revoke. */
export async function revoke(grant: Grant, settings: OAuthSettings): Promise<boolean> {
  const server = metadataOf(grant);
  if (!server.revocation_endpoint) return false;
  const { access_token, refresh_token = access_token } = grant.tokens;
  await asClient(grant, settings, (authentication) =>
    oauth.revocationRequest(server, grant.client, authentication, refresh_token, OPTIONS),
  );
  return true;
}

/** The library's error has the whole answer as its cause, tokens and all. */
function unusable({ message }: Error): never {
  throw new Refusal("something unusable", message);
}

/** GitHub and Slack refuse with status 200. */
async function answerIn(response: Response): Promise<JsonObject> {
  const { status, ok } = response;
  const json = parseJson(await response.text());
  const answer = isObject(json) ? json : {};
  if (ok && !answer.error) return answer;
  const code = typeof answer.error === "string" ? answer.error : `status ${status}`;
  const refusal = new Refusal(code, answer.error_description);
  const isRefusal = ok || [400, 401, 403, 428].includes(status);
  throw isRefusal && !NO_REFUSALS.includes(code) ? refusal : new Error(refusal.message);
}

/** Nothing says which way of sending its secret a client was registered with, so each is tried until one is accepted. */
async function asClient(
  party: Party,
  settings: OAuthSettings,
  send: (authentication: oauth.ClientAuth) => Promise<Response>,
): Promise<JsonObject> {
  let refusal: Refusal | undefined;
  for (const authentication of await authenticationsOf(party, settings)) {
    try {
      return await answerIn(await send(authentication));
    } catch (error) {
      if (!(error instanceof Refusal) || ABOUT_THE_GRANT.test(error.code)) throw error;
      if (!refusal || /client/.test(error.code)) refusal = error;
    }
  }
  throw refusal;
}

async function authenticationsOf({ client, metadata }: Party, settings: OAuthSettings): Promise<oauth.ClientAuth[]> {
  const { client_id: id, token_endpoint_auth_method: registered } = client;
  // A configured client's secret may have been replaced since the login.
  const { privateKey, clientSecret } = settings.clientId === id ? settings : ({} as OAuthSettings);
  if (privateKey) return [oauth.PrivateKeyJwt(await importKey(privateKey))];
  const secret = clientSecret || client.client_secret;
  if (!secret) return [oauth.None()];
  // The library escapes even "-" and "_" in the header, and many servers do not unescape anything.
  const unescaped: oauth.ClientAuth = (_server, _client, _body, headers) =>
    headers.set("authorization", `Basic ${Buffer.from(`${id}:${secret}`).toString("base64")}`);
  const basic = /^[\w.~-]+$/.test(id + secret) ? [unescaped] : [oauth.ClientSecretBasic(secret), unescaped];
  const post = [oauth.ClientSecretPost(secret)];
  const methods = registered ? [registered] : (metadata?.token_endpoint_auth_methods_supported ?? []);
  const listed = [
    ...(methods.includes("client_secret_basic") ? basic : []),
    ...(methods.includes("client_secret_post") ? post : []),
  ];
  return listed.length > 0 ? listed : methods.includes("none") ? [oauth.None()] : [...basic, ...post];
}

async function importKey(pem: string): Promise<webcrypto.CryptoKey> {
  try {
    const key = createPrivateKey(pem);
    const namedCurve = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ""];
    const algorithm = namedCurve ? { name: "ECDSA", namedCurve } : { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
    const der = key.export({ type: "pkcs8", format: "der" });
    return await webcrypto.subtle.importKey("pkcs8", der, algorithm, false, ["sign"]);
  } catch {
    throw new SetupError("privateKey must be the text of an RSA or EC private key in PEM, with no passphrase.");
  }
}
