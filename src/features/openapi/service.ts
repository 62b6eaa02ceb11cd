import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import type { OAuthSettings } from "../oauth/settings.js";
import { expandVariables } from "../sources/variables.js";
import { type Api, isWebAddress } from "./config.js";
import type { Parameter } from "./operations.js";

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Where an API's requests go, and what the author has fixed in them. */
export interface Service {
  extension: Extension;
  label: string;
  baseUrl: URL | undefined;
  /** Whether `baseUrl` has no path, and so says only where the host is. `/.` is a path: the root. */
  isOriginOnly: boolean;
  /** The query of `baseUrl`, as it is written. */
  query: string;
  /** By their names in lower case. */
  headers: Record<string, string>;
  key: string | undefined;
  oauth: OAuthSettings | undefined;
}

export function serviceOf(extension: Extension, name: string, api: Api): Service {
  const label = `API "${name}"`;
  const settings = expandVariables(extension, label, {
    baseUrl: api.baseUrl,
    headers: api.headers,
    key: api.key,
    oauth: api.oauth,
  });
  const { baseUrl, headers = {}, oauth } = settings;
  const key = settings.key?.trim() || undefined;
  // The second is the password of a key for the basic scheme.
  for (const secret of [key, key?.match(/:(.{8,})/)?.[1]]) extension.secrets.add(secret);
  if (key && /\p{Cc}/u.test(key)) throw new SetupError(`${label}: its key must be one line of text.`);
  const checked = Object.entries(headers).map(([header, given]) => {
    const value = given.trim();
    if (!isHeaderName(header) || !isHeaderValue(value))
      throw new SetupError(`${label}: the header ${JSON.stringify(header)} has a character that HTTP cannot carry.`);
    return [header.toLowerCase(), value] as const;
  });
  if (oauth && checked.some(([header]) => header === "authorization"))
    throw new SetupError(`${label} has "oauth" and an Authorization header. Keep one.`);
  const url = baseUrl ? readBaseUrl(`${label}: baseUrl`, baseUrl) : undefined;
  extension.secrets.addRequest(baseUrl, headers);
  const isOriginOnly = /^\s*\w+:\/\/[^/?#]+\/?([?#]|\s*$)/.test(baseUrl ?? "");
  const query = url?.search.slice(1) ?? "";
  return { extension, label, baseUrl: url, isOriginOnly, query, headers: Object.fromEntries(checked), key, oauth };
}

/** The value is not shown, since it may hold a key. */
export function readBaseUrl(subject: string, text: string): URL {
  if (!isWebAddress(text.trim()) || !URL.parse(text))
    throw new SetupError(`${subject} must be an address that starts with https:// or http://.`);
  const url = new URL(text);
  if (url.username || url.password)
    throw new SetupError(
      `${subject} cannot hold a user or a password. Put an Authorization header in "headers", or set "key".`,
    );
  return url;
}

/** Whether the author has given the parameter its value, so that it is not the model's to give. */
export function isFixed({ query, headers, oauth }: Service, parameter: Pick<Parameter, "in" | "name">): boolean {
  if (parameter.in === "query") return query !== "" && new URLSearchParams(query).has(parameter.name);
  if (parameter.in === "path") return false;
  if (oauth && parameter.in === "header" && parameter.name.toLowerCase() === "authorization") return true;
  return Object.hasOwn(headers, parameter.in === "cookie" ? "cookie" : parameter.name.toLowerCase());
}

export function isHeaderName(name: string): boolean {
  return HEADER_NAME.test(name);
}

export function isHeaderValue(value: string): boolean {
  return /^[\t\x20-\x7e\xa0-\xff]*$/.test(value);
}
