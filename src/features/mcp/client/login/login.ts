import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import {
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import type { Extension } from "../../../../core/extension/extension.js";
import { Queue } from "../../../../core/util/queue.js";
import { describeThrown } from "../../../../core/util/thrown.js";
import { patientFetch } from "../../../../host/client/patient-fetch.js";
import type { McpHttpServer } from "../../config.js";
import { loginCommand } from "./command.js";
import { expiryOf, type Grant, LoginFile, type Wanted } from "./store.js";

const REQUEST_MS = 30_000;
const POLL_MS = 500;
/** A server may also have refused by mistake, so it is tried again after this many polls. */
const POLLS = 120;
/** After any other answer, the refresh token may still be good. */
const FINAL_REFUSALS = ["invalid_grant", "invalid_client", "unauthorized_client", "invalid_request", "invalid_scope"];

/** A server wants a login. The message names the command to run. */
export class LoginNeeded extends Error {}

/** For an authorization server, which gets none of the headers that are meant for the MCP server. */
export const oauthFetch: FetchLike = async (url, init) => {
  const response = await patientFetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });
  const [{ status, statusText, headers }, body] = [response, await response.text()];
  // The library reads an OAuth error only from Node's own class of response.
  return new Response(body || null, { status, statusText, headers: [...headers] });
};

export function hasOwnAuthorization({ headers = {} }: McpHttpServer): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
}

/** Uses and refreshes the tokens that `golem login` has stored for a server. It never starts a login. */
export class Login {
  /** Set while the latest request was refused for want of a login. */
  lastRefusal: LoginNeeded | undefined;
  readonly #extension: Extension;
  readonly #name: string;
  readonly #server: McpHttpServer;
  readonly #file: LoginFile;
  readonly #updates = new Queue();
  readonly #folder = process.cwd();
  #refusedToken: string | undefined;

  constructor(extension: Extension, name: string, server: McpHttpServer) {
    this.#extension = extension;
    this.#name = name;
    this.#server = server;
    this.#file = new LoginFile(extension, name, server.url);
    extension.secrets.add(server.oauth?.clientSecret);
  }

  /**
   * The library's own handling of a 401 does not know which token was refused, so calls that fail together would each
   * spend the refresh token. A call may be silent for as long as its time limit, hence `patientFetch`.
   */
  readonly fetch: FetchLike = async (url, init) => {
    if (hasOwnAuthorization(this.#server)) return patientFetch(url, init);
    this.lastRefusal = undefined;
    const send = (grant: Grant | undefined): Promise<Response> => {
      const headers = new Headers(init?.headers);
      if (grant) headers.set("authorization", `Bearer ${grant.tokens.access_token}`);
      return patientFetch(url, { ...init, headers: Object.fromEntries(headers) });
    };
    let { grant } = this.#file.read();
    const hasExpired = grant?.expiresAt !== undefined && grant.expiresAt <= Date.now();
    if (grant && hasExpired) grant = await this.#refresh(grant);
    let response = await send(grant);
    if (response.status === 401 && grant && !hasExpired) {
      await response.body?.cancel();
      grant = await this.#refresh(grant);
      response = await send(grant);
    }
    if (!this.#asksForLogin(response)) return response;
    await response.body?.cancel();
    this.#refusedToken = grant?.tokens.access_token;
    this.lastRefusal = await this.#refusalOf(response);
    throw this.lastRefusal;
  };

  /** Resolves when there has been a new login, or else after a minute. */
  async changed(signal: AbortSignal): Promise<void> {
    for (let polls = 0; polls < POLLS; polls++) {
      await sleep(POLL_MS, undefined, { signal });
      const { grant, wanted } = this.#file.read();
      // Only a login clears `wanted`. Two refused processes must not wake each other with their refreshes.
      if (!wanted && grant?.tokens.access_token !== this.#refusedToken) return;
    }
  }

  /** To exit in the middle of a refresh would lose the only refresh token that is still good. */
  idle(): Promise<void> {
    return this.#updates.idle();
  }

  #asksForLogin(response: Response): boolean {
    if (response.status === 403) return extractWWWAuthenticateParams(response).error === "insufficient_scope";
    const { headers = {}, oauth } = this.#server;
    // A bare 401 to a key in a header means that the key is wrong.
    const usesKey = Object.keys(headers).length > 0 && !oauth && !response.headers.has("www-authenticate");
    return response.status === 401 && !usesKey;
  }

  async #refresh(used: Grant): Promise<Grant | undefined> {
    const { grant } = await this.#update(async ({ grant }) => {
      // Another call or process has been quicker.
      if (!grant || !isDeepStrictEqual(grant, used) || !grant.tokens.refresh_token) return undefined;
      try {
        const tokens = await refreshAuthorization(grant.authorizationServer, {
          metadata: grant.metadata,
          clientInformation: { ...grant.client, client_secret: this.#secretOf(grant) },
          refreshToken: grant.tokens.refresh_token,
          resource: grant.resource,
          fetchFn: oauthFetch,
        });
        // Through JSON, so that it equals what another call reads from the file.
        return JSON.parse(JSON.stringify({ grant: { ...grant, tokens, expiresAt: expiryOf(tokens) } }));
      } catch (error) {
        if (error instanceof OAuthError && FINAL_REFUSALS.includes(error.code)) return { grant: undefined };
        throw new Error(`its login could not be refreshed: ${describeThrown(error)}`);
      }
    });
    return grant;
  }

  /** A registered client's secret may have been replaced since the login. */
  #secretOf({ client }: Grant): string | undefined {
    const { clientId, clientSecret } = this.#server.oauth ?? {};
    return (clientId === client.client_id && clientSecret) || client.client_secret;
  }

  async #refusalOf(response: Response): Promise<LoginNeeded> {
    const { scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
    const { type, oauth } = this.#server;
    await this.#update(async (stored) => {
      if (stored.grant?.tokens.access_token !== this.#refusedToken) return undefined;
      const scopes = computeScopeUnion(stored.wanted?.scope, scope);
      const wanted: Wanted = { type, oauth, scope: scopes, resourceMetadataUrl: resourceMetadataUrl?.href };
      return JSON.stringify(wanted) === JSON.stringify(stored.wanted) ? undefined : { wanted };
    }).catch((error) => this.#extension.log.debug(`cannot write ${this.#file.path}`, error));
    const { installed, manifest } = this.#extension;
    const command = loginCommand(this.#name, installed ? { extension: manifest.name } : { dir: this.#folder });
    const need = response.status === 403 ? "a login with more permissions" : "a login";
    return new LoginNeeded(`MCP server "${this.#name}" needs ${need}. Run: ${command}`);
  }

  #update(change: Parameters<LoginFile["update"]>[0]): ReturnType<LoginFile["update"]> {
    return this.#updates.run(() => this.#file.update(change));
  }
}
