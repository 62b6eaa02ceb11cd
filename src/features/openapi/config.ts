import { fields, mapOf, optional, type Reader, refuse, string, word } from "../../core/protocol/shape.js";
import { type OAuthSettings, oauthKeys } from "../oauth/settings.js";
import { type SourceOptions, sourceOptions } from "../sources/config.js";

/** An HTTP API. By default `maxResult` is 32,000, and `search` is on for more than 40 operations or 40 kB of them. */
export interface Api extends SourceOptions {
  /** The Swagger 2 or OpenAPI 3 document: a URL, or a path from the extension's folder. */
  spec: string;
  /** The address to send requests to. Default: the document's first server. `${VAR}` is read from the environment. */
  baseUrl?: string;
  /** Headers to send with every request. `${VAR}` is read from the environment. */
  headers?: Record<string, string>;
  /** A secret, to be sent as the document's API key, bearer or basic scheme says. `${VAR}` is read from the environment. */
  key?: string;
  /** Has the owner sign in, at the addresses that the document names. `${VAR}` is read from the environment. */
  oauth?: OAuthSettings;
}

/** HTTP APIs by name. Each name starts the names of that API's tools. */
export type Apis = Record<string, Api>;

const spec: Reader<string> = (value, place) =>
  word(value, place).includes("${")
    ? refuse(place, "a path or a URL with no variable, since a build reads it", value)
    : word(value, place);

export const readApis: Reader<Apis> = mapOf(
  fields<Api>({
    spec,
    baseUrl: optional(word),
    headers: optional(mapOf(string)),
    key: optional(word),
    oauth: optional(fields<OAuthSettings>(oauthKeys)),
    ...sourceOptions,
  }),
);

export function isWebAddress(spec: string): boolean {
  return /^https?:\/\//i.test(spec);
}

/** The settings that a `baseUrl` starts with, whose values are addresses whatever their names. */
export function addressSettings(apis: Apis = {}): string[] {
  return Object.values(apis).flatMap(({ baseUrl = "" }) => /^\$\{(?:env:)?(\w+)/.exec(baseUrl)?.[1] ?? []);
}

/** For a message, since the query of an address may hold a key. */
export function withoutQuery(spec: string): string {
  return isWebAddress(spec) ? spec.replace(/\?.*/s, "") : spec;
}
