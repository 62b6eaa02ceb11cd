import { listOf, oneOf, optional, type Reader, refuse, string, word } from "../../core/protocol/shape.js";

/** How to sign in to a service. An MCP server and an API's document supply most of it themselves. */
export interface OAuthSettings {
  /** The id of the client that you have registered with the service. Without one, a login registers its own. */
  clientId?: string;
  /** That client's secret, if it has one. */
  clientSecret?: string;
  /** That client's private key in PEM, for a service that takes a signed assertion in place of a secret. */
  privateKey?: string;
  /** The scopes to ask for. */
  scopes?: string[];
  /**
   * `"code"`, the default, sends the person to the service and back, with PKCE. `"device"` has them type a code there.
   * `"client"` signs in as the client itself, with no person.
   */
  flow?: "code" | "device" | "client";
  /** The authorization server, whose published metadata has the three addresses below. */
  issuer?: string;
  /** The page on which the person signs in. It may have a query of its own. */
  authorizationUrl?: string;
  /** Where tokens are got. */
  tokenUrl?: string;
  /** Where the device flow gets its code. */
  deviceUrl?: string;
  /** Where tokens are refreshed, for a service that does not do that at `tokenUrl`. */
  refreshUrl?: string;
  /** The redirect address that the client is registered with. Default: `http://127.0.0.1:<a free port>/callback`. */
  redirectUri?: string;
  /** Short for the `redirectUri` `http://localhost:<port>/callback`. */
  callbackPort?: number;
}

/** Something that an extension signs in to. */
export interface Service {
  /** An MCP server has none. */
  kind?: "Account" | "API";
  name: string;
  /** A login belongs to a name and this address, so that a changed address does not get the old one's tokens. */
  url: string;
  oauth: OAuthSettings;
}

declare module "../../core/extension/events.js" {
  interface Events {
    /** The code or the manifest has named an account, or an API with a sign-in. It may hold secrets. */
    account: [service: Service];
  }
}

export function labelOf({ kind, name }: Pick<Service, "kind" | "name">): string {
  return `${kind ?? "MCP server"} "${name}"`;
}

const port: Reader<number> = (value, place) =>
  Number.isInteger(value) && Number(value) > 0 && Number(value) < 65_536
    ? Number(value)
    : refuse(place, "a port's number", value);

/** Addresses are checked when they are used, since `golem list` loads an extension with placeholders for its settings. */
export const oauthKeys = {
  clientId: optional(word),
  clientSecret: optional(string),
  privateKey: optional(string),
  scopes: optional(listOf(word)),
  flow: optional(oneOf("code", "device", "client")),
  issuer: optional(word),
  authorizationUrl: optional(word),
  tokenUrl: optional(word),
  deviceUrl: optional(word),
  refreshUrl: optional(word),
  redirectUri: optional(word),
  callbackPort: optional(port),
};

/** The distinct scopes of some lists, each of which is written with spaces. */
export function scopesIn(...lists: (string | undefined)[]): string[] {
  return [...new Set(lists.flatMap((list) => list?.match(/\S+/g) ?? []))];
}
