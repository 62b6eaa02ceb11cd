import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { expandVariables } from "../sources/variables.js";
import { type Api, isWebAddress } from "./config.js";
import type { Parameter } from "./operations.js";

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Where an API's requests go, and what the author has fixed in them. */
export interface Service {
  extension: Extension;
  label: string;
  baseUrl: URL | undefined;
  /** By their names in lower case. */
  headers: Record<string, string>;
}

export function serviceOf(extension: Extension, name: string, api: Api): Service {
  const label = `API "${name}"`;
  const { baseUrl, headers = {} } = expandVariables(extension, label, { baseUrl: api.baseUrl, headers: api.headers });
  const checked = Object.entries(headers).map(([header, given]) => {
    const value = given.trim();
    if (!isHeaderName(header) || !isHeaderValue(value))
      throw new SetupError(`${label}: the header ${JSON.stringify(header)} has a character that HTTP cannot carry.`);
    return [header.toLowerCase(), value] as const;
  });
  const url = baseUrl ? readBaseUrl(label, baseUrl) : undefined;
  extension.secrets.addRequest(baseUrl, headers);
  return { extension, label, baseUrl: url, headers: Object.fromEntries(checked) };
}

/** The value is not shown, since it may hold a key. */
function readBaseUrl(label: string, text: string): URL {
  if (!isWebAddress(text.trim()) || !URL.canParse(text))
    throw new SetupError(`${label}: baseUrl must be an address that starts with https:// or http://.`);
  const url = new URL(text);
  if (url.username || url.password)
    throw new SetupError(
      `${label}: baseUrl cannot hold a user or a password. Put an Authorization header in "headers".`,
    );
  return url;
}

/** Whether the author has given the parameter its value, so that it is not the model's to give. */
export function isFixed({ baseUrl, headers }: Service, parameter: Pick<Parameter, "in" | "name">): boolean {
  if (parameter.in === "query") return baseUrl?.searchParams.has(parameter.name) ?? false;
  if (parameter.in === "path") return false;
  return Object.hasOwn(headers, parameter.in === "cookie" ? "cookie" : parameter.name.toLowerCase());
}

export function isHeaderName(name: string): boolean {
  return HEADER_NAME.test(name);
}

export function isHeaderValue(value: string): boolean {
  return /^[\t\x20-\x7e\xa0-\xff]*$/.test(value);
}
