import * as oauth from "oauth4webapi";
import { SetupError } from "../../core/protocol/errors.js";
import { webUrl } from "../../core/util/web-url.js";
import { THIS_MACHINE } from "../../host/client/patient-fetch.js";
import { metadataOf, OPTIONS } from "./requests.js";
import type { OAuthSettings, Service } from "./settings.js";
import type { Party } from "./store.js";

/** Where to sign in, and the scopes that the service itself asks for. */
export interface Authority extends Omit<Party, "client"> {
  scope?: string;
}

const ENDPOINTS = {
  authorizationUrl: "authorization_endpoint",
  tokenUrl: "token_endpoint",
  deviceUrl: "device_authorization_endpoint",
  // This member is ours, and no server's. It is in the metadata so that a login keeps the address that it was made with.
  refreshUrl: "refresh_endpoint",
} as const;

const NEEDED = { code: ["authorizationUrl", "tokenUrl"], device: ["deviceUrl", "tokenUrl"], client: ["tokenUrl"] };

/** Joins the settings with what an MCP server has `offered`, and checks that the flow has the addresses it needs. */
export async function findAuthority({ url, oauth: settings }: Service, offered?: Authority): Promise<Authority> {
  const { issuer, flow = "code" } = settings;
  const published = issuer ? await discover(addressOf("issuer", issuer)) : offered && metadataOf(offered);
  const metadata = { issuer: url, ...published, refresh_endpoint: undefined };
  for (const [key, endpoint] of Object.entries(ENDPOINTS)) {
    const address = settings[key as keyof typeof ENDPOINTS] ?? metadata[endpoint];
    if (address) Object.assign(metadata, { [endpoint]: addressOf(key, address).href });
    else if (NEEDED[flow].includes(key))
      throw new SetupError(
        `the flow "${flow}" needs "${key}"${published ? ", which the service does not name" : ' or "issuer"'}.`,
      );
  }
  refusePlainHttp(metadata, url, settings);
  return { ...offered, authorizationServer: metadata.issuer, metadata };
}

function addressOf(key: string, text: string): URL {
  const url = webUrl(text);
  if (url) return url;
  throw new SetupError(`its ${key} is no web address. It must start with https://.`);
}

async function discover(issuer: URL): Promise<oauth.AuthorizationServer> {
  let response = await oauth.discoveryRequest(issuer, { ...OPTIONS, algorithm: "oidc" });
  if (!response.ok) response = await oauth.discoveryRequest(issuer, { ...OPTIONS, algorithm: "oauth2" });
  if (response.status >= 500) throw new Error(`${issuer.href} answered status ${response.status}`);
  return oauth.processDiscoveryResponse(issuer, response).catch(({ cause }) => {
    const named = cause?.body?.issuer;
    // Microsoft's issuer for all tenants has a placeholder in its name.
    if (String(named).includes("{tenantid}") && URL.parse(named)?.origin === issuer.origin) return cause.body;
    const problem = named ? `calls itself ${JSON.stringify(named)}` : "publishes no OAuth metadata";
    throw new SetupError(`${issuer.href} ${problem}. Correct "issuer", or give "authorizationUrl" and "tokenUrl".`);
  });
}

/** A service on a home network may have no certificate, so plain HTTP is for the hosts that the settings name so. */
function refusePlainHttp(metadata: oauth.AuthorizationServer, url: string, { issuer, tokenUrl }: OAuthSettings): void {
  const plainHostOf = (address: string | undefined): string | undefined =>
    /^http:/i.test(address ?? "") ? URL.parse(address as string)?.hostname : undefined;
  const named = [url, issuer, tokenUrl].map(plainHostOf);
  const { token_endpoint, device_authorization_endpoint, registration_endpoint, revocation_endpoint } = metadata;
  for (const address of [token_endpoint, device_authorization_endpoint, registration_endpoint, revocation_endpoint]) {
    const host = plainHostOf(address);
    if (host && !THIS_MACHINE.test(host) && !named.includes(host))
      throw new SetupError(`it would send secrets to ${host} in plain HTTP. To allow that, set "tokenUrl" yourself.`);
  }
}
