import { SetupError } from "../../core/protocol/errors.js";
import { THIS_MACHINE } from "../../host/client/patient-fetch.js";
import { type Account, accountFor } from "../oauth/account.js";
import type { OAuthSettings } from "../oauth/settings.js";
import { isWebAddress } from "./config.js";
import { type Flow, isSafe, type Operation, type Scheme } from "./operations.js";
import type { Service } from "./service.js";

/** OpenAPI's names, the preferred first. */
const FLOWS = { code: "authorizationCode", device: "deviceAuthorization", client: "clientCredentials" };
const WELL_KNOWN = /\/\.well-known\/(openid-configuration|oauth-authorization-server)/;

interface Described {
  spec: string;
  schemes: Record<string, Scheme>;
  /** Those that are included. */
  operations: Operation[];
}

/** The login of an API with `oauth`. The document gives the addresses and the scopes that the settings leave out. */
export function accountOf(name: string, service: Service, given: OAuthSettings, described: Described): Account {
  const { extension, label, baseUrl } = service;
  const { spec, schemes, operations } = described;
  const servers = baseUrl ? [baseUrl.href] : operations.flatMap(({ server }) => server ?? []);
  const [base] = servers;
  if (!base) throw new SetupError(`${label}: its document does not say where the API is. Set "baseUrl".`);
  const { scheme = "", refreshUrl, ...written } = offerIn(schemes, given.flow, base);
  const settings = { ...(given.issuer ? { flow: written.flow } : written), ...given };
  if (!settings.issuer && !settings.tokenUrl)
    throw new SetupError(`${label}: its document has no OAuth flow that can be used. Give "oauth" an "issuer".`);
  if (!given.issuer && !given.tokenUrl) refuseUnsafeTokenServer(label, settings, spec, base);
  // The document's address for refreshes belongs to its own token address, and is trusted only as far as that one is.
  const isOwn = settings.tokenUrl === written.tokenUrl;
  if (refreshUrl && isOwn && new URL(refreshUrl).origin === URL.parse(settings.tokenUrl ?? "")?.origin)
    settings.refreshUrl ??= refreshUrl;

  const { flows = {} } = (schemes[scheme] ?? {}) as { flows?: Record<string, Flow> };
  // Without this scope, a service that knows it gives no refresh token.
  const offline =
    settings.flow === "client"
      ? []
      : Object.values(flows).flatMap(({ scopes }) => scopes.filter((one) => one === "offline_access"));
  const oauth = { ...settings, scopes: [...new Set([...(given.scopes ?? scopesFor(operations, scheme)), ...offline])] };
  return accountFor(extension, { kind: "API", name, url: new URL(base).origin, oauth }, [...new Set(servers)]);
}

/** An operation may take any of several sets. One that only reads adds a set for reading, and only if none is there yet. */
function scopesFor(operations: Operation[], scheme: string): Set<string> {
  const scopes = new Set<string>();
  for (const { method, security = [] } of operations.toSorted(
    (a, b) => Number(isSafe(a.method)) - Number(isSafe(b.method)),
  )) {
    const sets = security.flatMap((requirement) => (requirement[scheme] ? [requirement[scheme]] : []));
    if (sets.some((set) => set.every((scope) => scopes.has(scope)))) continue;
    const forReading = isSafe(method) && sets.find((set) => set.every((scope) => /read(?!.?write)/i.test(scope)));
    for (const scope of forReading || sets[0] || []) scopes.add(scope);
  }
  return scopes;
}

export function offerIn(
  schemes: Described["schemes"],
  wanted: OAuthSettings["flow"],
  base: string,
): OAuthSettings & { scheme?: string } {
  const full = (address: string | undefined): string | undefined => address && URL.parse(address, base)?.href;
  const offers = Object.entries(schemes).flatMap(([scheme, details]): (OAuthSettings & { scheme: string })[] => {
    if (details.type === "openIdConnect")
      return [{ scheme, issuer: full(details.openIdConnectUrl)?.replace(WELL_KNOWN, "") }];
    if (details.type !== "oauth2") return [];
    return Object.entries(FLOWS).flatMap(([flow, name]) => {
      const { authorizationUrl, tokenUrl, refreshUrl, deviceAuthorizationUrl } = details.flows[name] ?? {};
      const addresses = {
        authorizationUrl: full(authorizationUrl),
        deviceUrl: full(deviceAuthorizationUrl),
        refreshUrl: full(refreshUrl),
      };
      return tokenUrl ? [{ scheme, flow: flow as keyof typeof FLOWS, tokenUrl: full(tokenUrl), ...addresses }] : [];
    });
  });
  const first = Object.entries(schemes).find(([, { type }]) => type === "oauth2")?.[0];
  return offers.find(({ flow }) => (flow ?? wanted) === (wanted ?? "code")) ?? offers[0] ?? { scheme: first };
}

/**
 * Whoever serves a document can change it, so codes and secrets go only to a host that the author or the person has seen.
 * No document may have them go in plain HTTP to another host than the API's.
 */
function refuseUnsafeTokenServer(label: string, settings: OAuthSettings, spec: string, base: string): void {
  const { flow = "code", issuer, authorizationUrl = issuer, tokenUrl } = settings;
  const { origin, protocol, hostname } = new URL((tokenUrl ?? issuer) as string);
  const seen = [spec, base, flow === "code" && authorizationUrl].map((address) => URL.parse(address || "")?.origin);
  const isPlain = protocol === "http:" && !THIS_MACHINE.test(hostname) && hostname !== new URL(base).hostname;
  if (!isPlain && (!isWebAddress(spec) || seen.includes(origin))) return;
  throw new SetupError(
    `${label}: its document would have tokens come from ${origin}. If that is right, set "${tokenUrl ? "tokenUrl" : "issuer"}" under "oauth".`,
  );
}
