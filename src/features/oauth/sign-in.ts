import { setTimeout as sleep } from "node:timers/promises";
import * as oauth from "oauth4webapi";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { SetupError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { webUrl } from "../../core/util/web-url.js";
import { type Authority, findAuthority } from "./discovery.js";
import { Redirect } from "./redirect.js";
import { metadataOf, Refusal, registerClient, requestDeviceCode, requestGrant } from "./requests.js";
import { type OAuthSettings, type Service, scopesIn } from "./settings.js";
import { covers, type Grant, hideGrant, type Party, type StoredLogin } from "./store.js";

const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";
/** In seconds: the default pause between polls, and what `slow_down` adds to it. */
const POLL = 5;

/** What the person has to do: open an address, and then type a `code` there or bring back where the browser ends. */
export interface Visit {
  address: string;
  code?: string;
  /** Takes a text that the person has pasted, and says whether it ends this sign-in. */
  accept?(text: string): boolean;
}

/** The person's side of a sign-in. The client flow has none. */
export interface Visitor {
  show(visit: Visit): void;
  signal: AbortSignal;
}

interface Attempt {
  secrets: Secrets;
  settings: OAuthSettings;
  authority: Authority;
  visitor: Visitor;
  kind: Service["kind"];
}

/** Runs the service's flow, and gives the grant. It stores nothing. */
export async function signIn(
  secrets: Secrets,
  service: Service,
  { offered, stored, visitor }: { offered?: Authority; stored: StoredLogin; visitor?: Visitor },
): Promise<Grant> {
  const found = await findAuthority(service, offered);
  const { oauth: settings } = service;
  const authority = { ...found, scope: scopeOf(settings, found, stored) };
  const flow = { code: byCode, device: byDevice, client: byClient }[settings.flow ?? "code"];
  const grant = await flow({ secrets, settings, authority, visitor: visitor as Visitor, kind: service.kind });
  hideGrant(secrets, grant);
  return grant;
}

/** With a login in place, what is wanted is a step up, which must not lose what that login allows. */
function scopeOf({ scopes, flow }: OAuthSettings, authority: Authority, stored: StoredLogin): string | undefined {
  const given = scopes?.join(" ");
  const kept =
    given === undefined || (flow !== "client" && !covers(stored.grant, given)) ? stored.grant?.scope : undefined;
  const asked = scopesIn(given ?? kept ?? authority.scope, kept, stored.wanted?.scope).join(" ");
  // Without this scope, a server that knows it gives no refresh token.
  const isOffline = asked && flow !== "client" && authority.metadata?.scopes_supported?.includes("offline_access");
  return (isOffline ? scopesIn(asked, "offline_access").join(" ") : asked) || undefined;
}

async function byCode(attempt: Attempt): Promise<Grant> {
  const { secrets, settings, authority, visitor } = attempt;
  const server = metadataOf(authority);
  if (server.code_challenge_methods_supported?.includes("S256") === false)
    throw new Error("it does not support PKCE with S256");
  const redirect = await Redirect.open(settings);
  try {
    const { url, state, accept } = redirect;
    const wishes = { grant_types: ["authorization_code", "refresh_token"], response_types: ["code"] };
    const party = await partyOf(attempt, { ...wishes, redirect_uris: [url] });
    const verifier = oauth.generateRandomCodeVerifier();
    const address = new URL(server.authorization_endpoint as string);
    const parameters = {
      ...{ response_type: "code", client_id: party.client.client_id, redirect_uri: url, state, ...askedIn(authority) },
      // OpenID Connect ignores `offline_access` without it.
      ...(scopesIn(authority.scope).includes("offline_access") && {
        prompt: address.searchParams.get("prompt") ?? "consent",
      }),
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      // Last, since a chat would leave a final "_" out of the link.
      code_challenge_method: "S256",
    };
    for (const [name, value] of Object.entries(parameters)) address.searchParams.set(name, value);
    visitor.show({ address: address.href, accept });

    const answer = await redirect.wait(visitor.signal);
    // Only published metadata, of which this member is a required one, says what the issuer is.
    if (!server.response_types_supported) answer.delete("iss");
    if (answer.has("error")) throw new Refusal(answer.get("error") as string, answer.get("error_description"));
    const code = oauth.validateAuthResponse(server, party.client, answer, state).get("code") as string;
    secrets.add(code);
    return await requestGrant(party, settings, "authorization_code", {
      code,
      redirect_uri: url,
      code_verifier: verifier,
    });
  } finally {
    await redirect.close();
  }
}

async function byDevice(attempt: Attempt): Promise<Grant> {
  const { secrets, settings, authority, visitor } = attempt;
  const party = await partyOf(attempt, { grant_types: [DEVICE_GRANT, "refresh_token"], response_types: [] });
  const { device_code, user_code, ...device } = await requestDeviceCode(party, settings, askedIn(authority));
  secrets.add(device_code);
  const address = webUrl(device.verification_uri_complete ?? device.verification_uri);
  if (!address) throw new Error("its sign-in page is no web address");
  visitor.show({ address: address.href, code: user_code });

  const deadline = Date.now() + device.expires_in * 1000;
  for (let { interval = POLL } = device; Date.now() < deadline; ) {
    await sleep(interval * 1000, undefined, { signal: visitor.signal });
    try {
      return await requestGrant(party, settings, DEVICE_GRANT, { device_code });
    } catch (error) {
      // A poll that fails in another way, such as on the network, is no reason to give up on the person.
      if (!(error instanceof Refusal) || error.code === "slow_down") interval += POLL;
      else if (error.code !== "authorization_pending") throw error;
    }
  }
  throw new Error("its code has expired");
}

async function byClient(attempt: Attempt): Promise<Grant> {
  const { settings, authority } = attempt;
  if (!settings.clientId || !(settings.clientSecret || settings.privateKey))
    throw new SetupError('the flow "client" needs "clientId", and "clientSecret" or "privateKey".');
  const { scope } = authority;
  const grant = await requestGrant(await partyOf(attempt, {}), settings, "client_credentials", scope ? { scope } : {});
  return { ...grant, isClients: true };
}

function askedIn({ scope, resource }: Authority): Record<string, string> {
  return { ...(scope && { scope }), ...(resource && { resource }) };
}

/** The configured client, or else one that is registered now. */
async function partyOf({ secrets, settings, authority, kind }: Attempt, wishes: object): Promise<Party & Authority> {
  const { clientId, clientSecret } = settings;
  if (clientId) return { ...authority, client: { client_id: clientId, client_secret: clientSecret || undefined } };
  const server = metadataOf(authority);
  // A program on the user's machine is a public client, where the service has those.
  const isPublic = server.token_endpoint_auth_methods_supported?.includes("none") ?? true;
  try {
    if (!server.registration_endpoint) throw new Error("it registers no clients by itself");
    const client = await registerClient(server, {
      ...{ client_name: "Golem", application_type: "native", scope: authority.scope, ...wishes },
      token_endpoint_auth_method: isPublic ? "none" : undefined,
    });
    secrets.add(client.client_secret);
    return { ...authority, client };
  } catch (error) {
    // An MCP server that wants a fixed token refuses a caller just as one that wants a login does.
    const orToken = kind
      ? ""
      : " If it takes a fixed token instead, give it the header Authorization: `golem install --mcp` takes `--header Authorization`.";
    throw new SetupError(
      `${describeThrown(error)}. Register a client with the service, and give its "clientId".${orToken}`,
    );
  }
}
