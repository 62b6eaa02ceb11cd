import { SetupError } from "../../core/protocol/errors.js";
import { isObject, type JsonObject } from "../../core/protocol/json.js";
import {
  boolean,
  fields,
  listOf,
  mapOf,
  oneOf,
  optional,
  type Reader,
  refuse,
  string,
  word,
} from "../../core/protocol/shape.js";
import { editDistance } from "../../core/util/nearest.js";
import { type OAuthSettings, oauthKeys } from "../oauth/settings.js";
import { type SourceOptions, sourceOptions } from "../sources/config.js";

interface ServerOptions extends SourceOptions {
  /** Turns the server off. It is not started, and its variables need not be set. */
  disabled?: boolean;
  /**
   * The time limit of a call. MCP clients differ on the unit, so a number up to 3600 is read as seconds, and a larger
   * one as milliseconds.
   */
  timeout?: number;
  /** The keys of another MCP client's configuration that mean nothing here. The SDK fills this in. */
  ignoredKeys?: string[];
}

/** An MCP server that runs as a child process. */
export interface McpStdioServer extends ServerOptions {
  /** The transport, which may be left out. */
  type?: "stdio";
  /** The program to start. */
  command: string;
  /** The program's arguments. */
  args?: string[];
  /** Environment variables for the program. */
  env?: Record<string, string>;
  /** A file of more environment variables. A variable in `env` wins over one in the file. */
  envFile?: string;
  /** The folder in which the program runs. Default: the extension's folder. */
  cwd?: string;
}

/** An MCP server that is reached over HTTP. */
export interface McpHttpServer extends ServerOptions {
  /** The transport. `"sse"` is the older one, and the other two both mean Streamable HTTP. */
  type?: "http" | "streamable-http" | "sse";
  /** The server's address. */
  url: string;
  /** Headers to send with every request. */
  headers?: Record<string, string>;
  /** How to sign in. Most servers need none of it. */
  oauth?: OAuthSettings;
}

export type McpServer = McpStdioServer | McpHttpServer;

/** MCP servers by name. `${VAR}` in a value is read from the environment. */
export type McpServers = Record<string, McpServer>;

/** What other clients call our keys. To ignore one that limits the tools would offer more than was meant. */
const OTHER_NAMES = new Map(
  Object.entries({
    url: ["serverUrl", "httpUrl"],
    env: ["environment"],
    headers: ["http_headers"],
    type: ["transportType"],
    include: ["includeTools", "enabledTools", "enabled_tools", "allowedTools", "tools"],
    exclude: ["excludeTools", "disabledTools", "disabled_tools"],
  }).flatMap(([ours, theirs]) => theirs.map((name) => [name, ours] as const)),
);
const OTHER_TYPES: JsonObject = { local: "stdio", remote: "http", streamableHttp: "http", streamable_http: "http" };

const scalar: Reader<string> = (value, place) =>
  typeof value === "number" || typeof value === "boolean" ? String(value) : string(value, place);

const positive: Reader<number> = (value, place) =>
  typeof value === "number" && value > 0 ? value : refuse(place, "a number above 0", value);

const common = {
  ...sourceOptions,
  disabled: optional(boolean),
  timeout: optional(positive),
  ignoredKeys: optional(listOf(string)),
};

const stdioKeys = {
  type: optional(oneOf("stdio")),
  command: word,
  args: optional(listOf(scalar)),
  env: optional(mapOf(scalar)),
  envFile: optional(string),
  cwd: optional(string),
  ...common,
};

const httpKeys = {
  type: optional(oneOf("http", "streamable-http", "sse")),
  url: word,
  headers: optional(mapOf(scalar)),
  oauth: optional(fields<OAuthSettings>(oauthKeys)),
  ...common,
};

export const readMcpServers: Reader<McpServers> = mapOf((value, place) => {
  if (!isObject(value)) refuse(place, 'an object with "command" or "url"', value);
  const server = inOurWords(value);
  if ("url" in server && "command" in server) throw new SetupError(`${place} has "command" and "url". Keep one.`);
  const ignored = dropForeignKeys(server, "url" in server ? httpKeys : stdioKeys, place);
  if (isObject(server.oauth)) {
    const oauth = { ...server.oauth };
    ignored.push(...dropForeignKeys(oauth, oauthKeys, `${place}.oauth`).map((key) => `oauth.${key}`));
    server.oauth = { ...oauth, scopes: typeof oauth.scopes === "string" ? oauth.scopes.split(" ") : oauth.scopes };
  }
  if (ignored.length > 0) server.ignoredKeys = ignored;
  return ("url" in server ? fields<McpHttpServer>(httpKeys) : fields<McpStdioServer>(stdioKeys))(server, place);
});

function inOurWords(given: JsonObject): JsonObject {
  const server = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  for (const [theirs, ours] of OTHER_NAMES) {
    if (!(theirs in server) || ours in server) continue;
    server[ours] = server[theirs];
    delete server[theirs];
  }
  if (typeof server.enabled === "boolean") {
    server.disabled ||= !server.enabled;
    delete server.enabled;
  }
  if (isObject(server.auth) && !server.oauth) {
    const { CLIENT_ID: clientId, CLIENT_SECRET: clientSecret, ...rest } = server.auth;
    server.oauth = { clientId, clientSecret, ...rest };
    delete server.auth;
  }
  if (typeof server.oauth === "boolean") delete server.oauth;
  if (Object.hasOwn(OTHER_TYPES, String(server.type))) server.type = OTHER_TYPES[String(server.type)];
  if (Array.isArray(server.command) && !server.args)
    Object.assign(server, { command: server.command[0], args: server.command.slice(1) });
  return server;
}

/** Gives the keys that it dropped. A near miss of one of ours is a mistake, which could leave a tool unguarded. */
function dropForeignKeys(object: JsonObject, readers: object, place: string): string[] {
  const ours = Object.keys(readers);
  const foreign = Object.keys(object).filter((key) => !ours.includes(key));
  for (const key of foreign) {
    const meant = [...ours, "url"].find((name) => isNear(key.toLowerCase(), name.toLowerCase()));
    if (meant) throw new SetupError(`${place}: unknown key ${JSON.stringify(key)}. Did you mean "${meant}"?`);
    delete object[key];
  }
  return foreign;
}

/** Two edits make another word of a short one, as "tags" of "args", unless they only swap its letters. */
function isNear(key: string, name: string): boolean {
  const letters = (text: string): string => [...text].sort().join("");
  return editDistance(key, name) <= (name.length > 4 || letters(key) === letters(name) ? 2 : 1);
}
