import { isObject } from "../protocol/json.js";
import { fields, listOf, mapOf, oneOf, optional, type Reader, refuse, string, word } from "./shape.js";
import { type SourceOptions, sourceOptions } from "./source-options.js";

export interface McpStdioServer extends SourceOptions {
  type?: "stdio";
  command: string;
  args?: string[];
  env?: Record<string, string>;
}

export interface McpHttpServer extends SourceOptions {
  type?: "http" | "streamable-http";
  url: string;
  headers?: Record<string, string>;
}

export type McpServer = McpStdioServer | McpHttpServer;

/** MCP servers by name. `${VAR}` in a value is read from the environment. */
export type McpServers = Record<string, McpServer>;

const stdioServer = fields<McpStdioServer>({
  type: optional(oneOf("stdio")),
  command: word,
  args: optional(listOf(string)),
  env: optional(mapOf(string)),
  ...sourceOptions,
});

const httpServer = fields<McpHttpServer>({
  type: optional(oneOf("http", "streamable-http")),
  url: word,
  headers: optional(mapOf(string)),
  ...sourceOptions,
});

export const readMcpServers: Reader<McpServers> = mapOf((value, place) => {
  if (!isObject(value)) refuse(place, 'an object with "command" or "url"', value);
  return "url" in value ? httpServer(value, place) : stdioServer(value, place);
});
