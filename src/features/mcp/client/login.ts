import {
  checkResourceAllowed,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  type FetchLike,
} from "@modelcontextprotocol/client";
import type { AuthorizationServer } from "oauth4webapi";
import type { Extension } from "../../../core/extension/extension.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { patientFetch } from "../../../host/client/patient-fetch.js";
import type { Authority } from "../../oauth/discovery.js";
import { Login } from "../../oauth/login.js";
import type { Wanted } from "../../oauth/store.js";
import type { McpHttpServer } from "../config.js";
import { connect } from "./handshake.js";

/** The login of a server, which says by itself whether it wants one. One with an `Authorization` header has none. */
export function loginFor(extension: Extension, name: string, server: McpHttpServer): Login | undefined {
  const { url, headers = {}, oauth = {} } = server;
  if (Object.keys(headers).some((header) => header.toLowerCase() === "authorization")) return undefined;
  return new Login(
    extension,
    { name, url, oauth },
    { wantedBy: (response) => wantedBy(server, response), offer: (wanted) => offerOf(extension, name, server, wanted) },
  );
}

function wantedBy({ headers = {}, oauth, type }: McpHttpServer, response: Response): Wanted | undefined {
  if (response.status !== 401 && response.status !== 403) return undefined;
  const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  // A bare 401 to a key in a header means that the key is wrong.
  const usesKey = Object.keys(headers).length > 0 && !oauth && !response.headers.has("www-authenticate");
  if (response.status === 401 ? usesKey : error !== "insufficient_scope") return undefined;
  return { type, scope, resourceMetadataUrl: resourceMetadataUrl?.href };
}

async function offerOf(extension: Extension, name: string, server: McpHttpServer, wanted?: Wanted): Promise<Authority> {
  const { oauthFetch } = await import("../../oauth/requests.js");
  const challenge = await challengeOf(extension, name, server);
  const address = challenge?.resourceMetadataUrl ?? wanted?.resourceMetadataUrl;
  const options = { resourceMetadataUrl: address ? new URL(address) : undefined, fetchFn: oauthFetch };
  const found = await discoverOAuthServerInfo(server.url, options);
  const { authorizationServerUrl, authorizationServerMetadata, resourceMetadata } = found;
  if (!challenge && !wanted && !authorizationServerMetadata)
    throw new SetupError("it asks for no login, and offers none.");
  const { resource, scopes_supported: scopes } = resourceMetadata ?? {};
  if (resource && !checkResourceAllowed({ requestedResource: server.url, configuredResource: resource }))
    throw new Error(`its metadata is for another resource, ${resource}`);
  return {
    authorizationServer: authorizationServerUrl,
    metadata: authorizationServerMetadata as AuthorizationServer | undefined,
    resource,
    scope: challenge?.scope ?? wanted?.scope ?? scopes?.join(" "),
  };
}

/** What the server says to a caller with no token. Some let such a caller list the tools, and then there is nothing. */
async function challengeOf(extension: Extension, name: string, server: McpHttpServer): Promise<Wanted | undefined> {
  let challenge: Wanted | undefined;
  const fetch: FetchLike = async (url, init) => {
    const response = await patientFetch(url, init);
    challenge = wantedBy({ ...server, headers: {} }, response) ?? challenge;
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
