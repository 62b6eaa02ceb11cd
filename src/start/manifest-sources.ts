import { mcp } from "../features/mcp/client/mcp.js";
import { openapi } from "../features/openapi/openapi.js";
import type { Manifest } from "./manifest/manifest.js";

/** The MCP servers and APIs that package.json names, as tools. A start that has none does not load this. */
export function sourcesIn({ mcpServers, openapi: apis }: Manifest): unknown[] {
  return [mcpServers && mcp(mcpServers), apis && openapi(apis)].filter(Boolean);
}
