import { resolve } from "node:path";
import { SetupError } from "../../../core/protocol/errors.js";
import { offerIn } from "../../../features/openapi/account.js";
import { type Api, isWebAddress, withoutQuery } from "../../../features/openapi/config.js";
import { needsCredential, rankOf } from "../../../features/openapi/credentials.js";
import { isRead, type Operation, type Scheme } from "../../../features/openapi/operations.js";
import { readBaseUrl } from "../../../features/openapi/service.js";
import { THIS_MACHINE } from "../../../host/client/patient-fetch.js";
import { readWhole } from "./document.js";
import { addressHoldsKey, EntrySettings } from "./entry-settings.js";
import { labelsOf, nameFrom, type Prepared } from "./import.js";
import type { Pairs } from "./server.js";

/** Most services take only a redirect address that was registered, port and all. */
const REDIRECT_URI = "http://127.0.0.1:8744/callback";

interface ApiRequest {
  name?: string;
  baseUrl?: string;
  headers?: Pairs;
}

/** Reads the document to learn what has to be asked for: the address, and a key or the client for a sign-in. */
export async function prepareApi(given: string, request: ApiRequest): Promise<Prepared> {
  if (request.baseUrl !== undefined) readBaseUrl("--base-url", request.baseUrl);
  const spec = isWebAddress(given) ? given : resolve(given);
  const { title, reading } = await readWhole(spec);
  const operations = reading.operations.filter(isRead);
  if (operations.length === 0) throw new SetupError(`${withoutQuery(spec)} has no operation that can be a tool.`);
  const place = isWebAddress(spec) ? new URL(spec) : undefined;
  const name = nameFrom(request.name, [title, ...(place ? labelsOf(place) : [])]);
  const settings = new EntrySettings(name);

  const written = serverIn(operations, place);
  const address = request.baseUrl ?? written;
  const origin = address && new URL(address).origin;
  const headers = Object.entries(request.headers ?? {}).map(([key, value]) => [key, settings.header(key, value)]);
  const hasCredential = settings.values.size > 0 || headers.some(([, value]) => value?.includes("${"));
  const isKeyInAddress = addressHoldsKey(request.baseUrl ?? "");
  const access = hasCredential || isKeyInAddress ? {} : accessFor(settings, operations, reading.schemes ?? {}, address);
  // The document may name another server tomorrow, so credentials go only to the one that it names today.
  const isPinned = place?.origin !== origin && (headers.length > 0 || access.key || access.oauth);
  const setting = { description: "The service's address, such as https://home.example.", secret: isKeyInAddress };
  const isSet = request.baseUrl || !written || isPinned;
  const baseUrl = isSet ? settings.addOwn("url", { ...setting, required: true }, address) : undefined;
  const api = { spec, baseUrl, headers: headers.length > 0 ? Object.fromEntries(headers) : undefined, ...access };
  const imported = { name, env: settings.declared, api, subject: origin ?? title };
  return { source: { imported }, settings: settings.values, warnings: [] };
}

/** Generators write a bare `http://localhost` where they know no address. */
function serverIn(operations: Operation[], place: URL | undefined): string | undefined {
  const { server } = operations.find(({ usualPath }) => usualPath === undefined) ?? {};
  const url = server === undefined ? null : URL.parse(server);
  if (!url || !THIS_MACHINE.test(url.hostname) || url.origin === place?.origin) return url ? server : undefined;
  return url.port && (!place || THIS_MACHINE.test(place.hostname)) ? server : undefined;
}

/** Where a document offers both, a key is less work for the person than a client of their own. */
function accessFor(
  settings: EntrySettings,
  operations: Operation[],
  schemes: Record<string, Scheme>,
  address: string | undefined,
): Pick<Api, "key" | "oauth"> {
  const named = new Set(operations.flatMap(({ security = [] }) => security.flatMap(Object.keys)));
  const offered = Object.entries(schemes).flatMap(([name, scheme]) =>
    named.size === 0 || named.has(name) ? [scheme] : [],
  );
  const isParameter = operations.some(({ credentials }) => credentials?.length);
  if (offered.length === 0 && !isParameter) return {};
  const required = operations.some(needsCredential) || isParameter;
  const keys = offered.filter(({ type }) => type !== "oauth2" && type !== "openIdConnect");
  const [scheme] = keys.toSorted((a, b) => rankOf(a, "") - rankOf(b, ""));
  const { issuer, tokenUrl, flow = "code" } = offerIn(schemes, undefined, address ?? "");
  const goesTo = (url: string | undefined): string => (url ? ` It is sent to ${new URL(url).origin}.` : "");
  const secret = (word: string, what: string, isRequired = required, url = address): string =>
    settings.addOwn(word, { description: what + goesTo(url), required: isRequired, secret: true });
  const plain = (word: string, description: string): string =>
    settings.addOwn(word, { description, required: true, secret: false });

  if (scheme?.type === "basic" && required)
    return { key: `${plain("user", "Your user name.")}:${secret("password", "Your password.")}` };
  const hasFlow = issuer || tokenUrl || (!address && offered.length > 0);
  if (scheme || !hasFlow || !required) return { key: secret("api key", describeKey(scheme)) };
  const redirect = flow === "code" ? `, with the redirect address ${REDIRECT_URI}` : "";
  const clientId = plain("client id", `The id of a client that you register with the service${redirect}.`);
  const clientSecret = secret(
    "client secret",
    "That client's secret, if it has one.",
    flow === "client",
    tokenUrl ?? issuer,
  );
  // The person is shown this address, and a later document must not change it.
  const isPinned = tokenUrl?.startsWith("https:") && new URL(tokenUrl).origin !== URL.parse(address ?? "")?.origin;
  return {
    oauth: {
      clientId,
      clientSecret,
      flow: flow === "code" ? undefined : flow,
      redirectUri: redirect ? REDIRECT_URI : undefined,
      tokenUrl: isPinned ? tokenUrl : undefined,
    },
  };
}

function describeKey(scheme: Scheme | undefined): string {
  if (scheme?.type === "basic") return "Your user name and password, with a colon between.";
  if (scheme?.type !== "apiKey") return "Your API key or access token.";
  const isWhole = scheme.name.toLowerCase() === "authorization" && !scheme.prefix;
  return isWhole
    ? "The whole Authorization header, with your key in it as the service describes."
    : `Your API key, for the ${scheme.in === "query" ? "parameter" : scheme.in} ${scheme.name}.`;
}
