import { isObject } from "../protocol/json.js";
import { fields, listOf, mapOf, oneOf, optional, type Reader, refuse, string, word } from "./shape.js";

interface McpFilter {
  /** The server's own tool names to bring in, with `*` as a wildcard. Default: all. */
  include?: string[];
  /** The server's own tool names to leave out. */
  exclude?: string[];
}

export interface McpStdioServer extends McpFilter {
  type?: "stdio";
  command: string;
  args?: string[];
  env?: Record<string, string>;
}

export interface McpHttpServer extends McpFilter {
  type?: "http" | "streamable-http";
  url: string;
  headers?: Record<string, string>;
}

export type McpServer = McpStdioServer | McpHttpServer;

/** MCP servers by name. `${VAR}` in a value is read from the environment. */
export type McpServers = Record<string, McpServer>;

const filter = { include: optional(listOf(word)), exclude: optional(listOf(word)) };

const stdioServer = fields<McpStdioServer>({
  type: optional(oneOf("stdio")),
  command: word,
  args: optional(listOf(string)),
  env: optional(mapOf(string)),
  ...filter,
});

const httpServer = fields<McpHttpServer>({
  type: optional(oneOf("http", "streamable-http")),
  url: word,
  headers: optional(mapOf(string)),
  ...filter,
});

export const readMcpServers: Reader<McpServers> = mapOf((value, place) => {
  if (!isObject(value)) refuse(place, 'an object with "command" or "url"', value);
  return "url" in value ? httpServer(value, place) : stdioServer(value, place);
});
