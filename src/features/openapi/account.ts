import { SetupError } from "../../core/protocol/errors.js";
import { THIS_MACHINE } from "../../host/client/patient-fetch.js";
import { type Account, accountFor } from "../oauth/account.js";
import type { OAuthSettings } from "../oauth/settings.js";
import { isWebAddress } from "./config.js";
import type { Operation, Scheme } from "./operations.js";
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
  const { scheme, ...written } = offerIn(schemes, given.flow, base);
  const settings = { ...(given.issuer ? { flow: written.flow } : written), ...given };
  if (!settings.issuer && !settings.tokenUrl)
    throw new SetupError(`${label}: its document has no OAuth flow that can be used. Give "oauth" an "issuer".`);
  if (!given.issuer && !given.tokenUrl) refuseUnsafeTokenServer(label, settings, spec, base);

  const needed = operations.flatMap(
    ({ security = [] }) => security.find((one) => scheme && one[scheme])?.[scheme ?? ""] ?? [],
  );
  const oauth = { ...settings, scopes: given.scopes ?? [...new Set(needed)] };
  return accountFor(extension, { kind: "API", name, url: new URL(base).origin, oauth }, [...new Set(servers)]);
}

function offerIn(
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
      const { authorizationUrl, tokenUrl, deviceAuthorizationUrl } = details.flows[name] ?? {};
      const addresses = { authorizationUrl: full(authorizationUrl), deviceUrl: full(deviceAuthorizationUrl) };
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
