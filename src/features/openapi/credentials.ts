import { isSecretName } from "../../core/environment/settings.js";
import { SetupError } from "../../core/protocol/errors.js";
import { ownMember } from "../../core/protocol/natives.js";
import { requiredOf } from "../../core/schema/walk.js";
import type { Account } from "../oauth/account.js";
import type { Operation, Parameter, Scheme } from "./operations.js";
import { isFixed, isHeaderValue, type Service } from "./service.js";
import { encode } from "./styles.js";

/** In `filled`, it stands for the token that the login has at the time of a call. No key can hold this character. */
export const ACCESS_TOKEN = "\0";

type Schemes = Record<string, Scheme>;

/** How one operation's requests say who sends them. */
export interface Access {
  /** With the key in its place. */
  service: Service;
  /** The arguments that the configuration answers for. One that is `undefined` is neither offered nor sent. */
  filled: Record<string, string | undefined>;
  /** The login that the requests go through, if the API has one. */
  account?: Account;
  /** What the author has to set, if the operation needs a credential and has none. */
  lack?: string;
}

export function accessTo(operation: Operation, given: Service, schemes: Schemes = {}): Access {
  const { key, label } = given;
  const scheme = key === undefined ? undefined : schemeFor(operation, given, schemes);
  const service = key !== undefined && scheme ? withKey(given, key, scheme) : given;
  const filled = filledIn(operation, service, key !== undefined && !scheme);
  const lack = key === undefined && !given.oauth ? lackIn(operation, service, schemes) : undefined;
  if (Object.values(service.headers).every(isHeaderValue)) return { service, filled, lack };
  throw new SetupError(`${label}: its key has a character that HTTP cannot carry.`);
}

/** Documents often say that an operation is open when it is not, so the key goes with those too. */
function schemeFor({ security = [] }: Operation, service: Service, schemes: Schemes): Scheme | undefined {
  const named = security.map((requirement) => schemesOf(requirement, schemes)).filter((all) => all.length > 0);
  const choices = named.length > 0 ? named : Object.values(schemes).map((scheme) => [scheme]);
  const unmet = choices.flatMap((all) => {
    const open = all.filter((scheme) => !isFixed(service, placeOf(scheme)));
    return open.map((scheme) => ({ scheme, rank: open.length * 10 + rankOf(scheme, service.key ?? "") }));
  });
  return unmet.sort((a, b) => a.rank - b.rank)[0]?.scheme;
}

function schemesOf(requirement: object, schemes: Schemes): Scheme[] {
  return Object.keys(requirement).flatMap((name) => (ownMember(schemes, name) as Scheme | undefined) ?? []);
}

/**
 * Lower is better. Beside a header for keys, a bearer scheme is usually for sessions. A key in a query gets into
 * logs. Some schemes are for no key at all, such as a header that names a user.
 */
export function rankOf(scheme: Scheme, key: string): number {
  if (scheme.type === "basic") return key.includes(":") ? 0 : 7;
  if (scheme.type !== "apiKey") return scheme.type === "bearer" ? 2 : 6;
  if (scheme.in === "cookie") return 5;
  if (!isSecretName(scheme.name)) return 4;
  return scheme.in === "header" ? 1 : 3;
}

function placeOf(scheme: Scheme): Pick<Parameter, "in" | "name"> {
  return scheme.type === "apiKey" ? scheme : { in: "header", name: "authorization" };
}

function withKey(service: Service, key: string, scheme: Scheme): Service {
  const withHeader = (name: string, value: string): Service => ({
    ...service,
    headers: { ...service.headers, [name.toLowerCase()]: value },
  });
  const after = (word: string | undefined): string => (word && !key.includes(" ") ? `${word} ${key}` : key);
  if (scheme.type === "basic")
    return withHeader("authorization", `Basic ${Buffer.from(key.includes(":") ? key : `${key}:`).toString("base64")}`);
  if (scheme.type !== "apiKey") return withHeader("authorization", after("Bearer"));
  if (scheme.in === "header") return withHeader(scheme.name, after(scheme.prefix));
  if (scheme.in === "cookie") return withHeader("cookie", `${scheme.name}=${key}`);
  return { ...service, query: [service.query, `${encode(scheme.name)}=${encode(key)}`].filter(Boolean).join("&") };
}

/**
 * An optional parameter such as `oauth_token` is another way to send a credential, and services refuse two ways at
 * once. So it is filled only if the key has no other place.
 */
function filledIn(
  { credentials = [], parameters, input }: Operation,
  service: Service,
  isKeyUnplaced: boolean,
): Access["filled"] {
  const token = service.key ?? (service.oauth ? ACCESS_TOKEN : tokenIn(service.headers));
  const filled = credentials.flatMap((argument, index) => {
    const parameter = parameters.find((one) => one.argument === argument);
    if (parameter && isFixed(service, parameter)) return [];
    const name = parameter?.name ?? argument;
    const namesake = new URLSearchParams(service.query).get(name) ?? ownMember(service.headers, name.toLowerCase());
    const isSent = requiredOf(input).includes(argument) || name === "token" || (isKeyUnplaced && index === 0);
    const value = namesake ?? token;
    return value === undefined ? [] : [[argument, isSent ? value : undefined]];
  });
  return Object.fromEntries(filled);
}

/** The one credential among the author's headers. */
function tokenIn(headers: Service["headers"]): string | undefined {
  if (headers.authorization) return /^(?:(?:bearer|token) +)?(?!bearer$)(\S+)$/i.exec(headers.authorization)?.[1];
  const named = Object.entries(headers).filter(([name]) => name !== "cookie" && isSecretName(name));
  return named.length === 1 ? named[0]?.[1] : undefined;
}

export function needsCredential({ security = [] }: Operation): boolean {
  return security.length > 0 && security.every((requirement) => Object.keys(requirement).length > 0);
}

function lackIn(operation: Operation, service: Service, schemes: Schemes): string | undefined {
  if (!needsCredential(operation)) return undefined;
  const needed = (operation.security ?? []).flatMap((requirement) => schemesOf(requirement, schemes));
  const { extension, baseUrl, headers } = service;
  const fixed = [baseUrl?.href, ...Object.values(headers)].join(" ");
  const hasSecret = extension.secrets.redactData(fixed) !== fixed || Object.keys(headers).some(isSecretName);
  if (hasSecret || needed.length === 0 || needed.some((scheme) => isFixed(service, placeOf(scheme)))) return undefined;
  const isOauth = ({ type }: Scheme): boolean => type === "oauth2" || type === "openIdConnect";
  const form = needed.every(({ type }) => type === "basic") ? `\${API_USER}:\${API_PASSWORD}` : `\${API_KEY}`;
  const ways = [!needed.every(isOauth) && `"key": "${form}"`, needed.some(isOauth) && '"oauth" with a "clientId"'];
  return `its document asks for a credential, and none is configured. Set ${ways.filter(Boolean).join(", or ")}.`;
}
