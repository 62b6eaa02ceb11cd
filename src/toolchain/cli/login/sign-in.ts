import {
  auth,
  computeScopeUnion,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import type { Extension } from "../../../core/extension/extension.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { briefly } from "../../../features/mcp/client/failures.js";
import { connect } from "../../../features/mcp/client/handshake.js";
import { oauthFetch } from "../../../features/mcp/client/login/login.js";
import { expiryOf, type Grant, type StoredLogin } from "../../../features/mcp/client/login/store.js";
import type { McpHttpServer } from "../../../features/mcp/config.js";
import { patientFetch } from "../../../host/client/patient-fetch.js";
import type { Redirect } from "./redirect.js";

type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

/** What the official client learns on its way. Nothing is stored until the login has succeeded. */
interface Findings {
  client?: OAuthClientInformationMixed;
  discovery?: OAuthDiscoveryState;
  resource?: string;
  verifier?: string;
  address?: URL;
  tokens?: OAuthTokens;
}

const REGISTER_BY_HAND = 'Register a client with the service, and give its "clientId" under the server\'s "oauth".';

/** Runs the authorization code flow. `visit` sends the person to an address, and gives what they come back with. */
export async function signIn(
  extension: Extension,
  name: string,
  server: McpHttpServer,
  { grant: earlier, wanted }: StoredLogin,
  redirect: Redirect,
  visit: (address: URL) => Promise<URLSearchParams>,
): Promise<Grant> {
  const { clientId, clientSecret, scopes } = server.oauth ?? {};
  extension.secrets.add(clientSecret);
  const challenge = await challengeOf(extension, name, server);
  const found: Findings = {
    client: clientId ? { client_id: clientId, client_secret: clientSecret || undefined } : undefined,
  };
  // With a login in place, what is wanted is a step up, which must not lose what that login allows.
  const scope = earlier
    ? computeScopeUnion(scopes?.join(" ") ?? earlier.scope ?? challenge?.scope, wanted?.scope)
    : (scopes?.join(" ") ?? computeScopeUnion(challenge?.scope, wanted?.scope));
  const resourceMetadataUrl =
    challenge?.resourceMetadataUrl ?? (wanted?.resourceMetadataUrl ? new URL(wanted.resourceMetadataUrl) : undefined);
  const options = { serverUrl: server.url, scope, resourceMetadataUrl, fetchFn: oauthFetch };
  found.discovery = await discoverOAuthServerInfo(server.url, options);
  if (!challenge && !wanted && !found.discovery.authorizationServerMetadata)
    throw new SetupError(`MCP server "${name}" asks for no login, and offers none.`);

  const provider = providerFor(extension, found, redirect);
  await auth(provider, options).catch((error) => {
    if (found.client || !/regist/i.test(`${error.name} ${error.message}`)) throw error;
    throw new SetupError(`cannot sign in to ${name}: ${briefly(extension, error)}\n${REGISTER_BY_HAND}`);
  });
  const address = found.address as URL;
  if (!/^https?:$/.test(address.protocol))
    throw new Error(`its sign-in page is no web address, but ${address.protocol}`);

  const answer = await visit(address);
  const refusal = [answer.get("error"), answer.get("error_description")].filter(Boolean).join(": ");
  if (refusal) throw new Error(`the service answered ${refusal}`);
  await auth(provider, {
    ...options,
    authorizationCode: answer.get("code") ?? "",
    iss: answer.get("iss") ?? undefined,
  });
  const { tokens, client, discovery, resource } = found as Required<Findings>;
  return {
    ...{ tokens, expiresAt: expiryOf(tokens), scope: address.searchParams.get("scope") ?? undefined, client, resource },
    authorizationServer: discovery.authorizationServerUrl,
    metadata: discovery.authorizationServerMetadata,
  };
}

/** What the server says to a caller with no token. Some let such a caller list the tools, and then there is nothing. */
async function challengeOf(extension: Extension, name: string, server: McpHttpServer): Promise<Challenge | undefined> {
  let challenge: Challenge | undefined;
  const fetch: FetchLike = async (url, init) => {
    const response = await patientFetch(url, init);
    if (response.status === 401) challenge = extractWWWAuthenticateParams(response);
    return response;
  };
  try {
    const client = await connect({ extension, name, server, fetch });
    if (client.getServerCapabilities()?.tools) await client.listTools().catch(() => {});
    await client.close();
  } catch (error) {
    if (!challenge) throw error;
  }
  return challenge;
}

function providerFor({ secrets }: Extension, found: Findings, { url, state }: Redirect): OAuthClientProvider {
  const keep =
    <Key extends keyof Findings>(key: Key) =>
    (value: Findings[Key]): void => {
      found[key] = value;
    };
  // A program on the user's machine is a public client, where the service has those.
  const methods = found.discovery?.authorizationServerMetadata?.token_endpoint_auth_methods_supported;
  const isPublic = !methods || methods.includes("none");
  return {
    redirectUrl: url,
    clientMetadata: {
      client_name: "Golem",
      redirect_uris: [url],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: isPublic ? "none" : undefined,
    },
    state: () => state,
    clientInformation: () => found.client,
    saveClientInformation(client) {
      secrets.add(client.client_secret);
      found.client = client;
    },
    discoveryState: () => found.discovery,
    saveDiscoveryState: keep("discovery"),
    saveResourceUrl: keep("resource"),
    codeVerifier: () => found.verifier ?? "",
    saveCodeVerifier: keep("verifier"),
    redirectToAuthorization: keep("address"),
    tokens: () => undefined,
    saveTokens: keep("tokens"),
    sdkLogger: { warn: () => {} },
  };
}
