import { SOURCE } from "../core/catalog/collect.js";
import { McpSource } from "../features/mcp/client/source.js";
import type { McpServers } from "../features/mcp/config.js";
import { currentExtension } from "./ambient.js";

/** The tools of some MCP servers. List it among your tools. */
export interface McpTools {
  /**
   * Replaces the servers while the extension runs. It connects to those that are new or changed, and then closes the
   * old ones. If one cannot connect, it rejects and nothing changes.
   * @example
   * const servers = mcp({ files: { command: "mcp-server-filesystem", args: ["./notes"] } });
   * await servers.reload({ files: { command: "mcp-server-filesystem", args: ["./archive"] } });
   */
  reload(servers: McpServers): Promise<void>;
  /** A marker for TypeScript, which lets this be listed among tools. It has no value at run time. */
  readonly "~tool": true;
}

/**
 * Offers the tools of MCP servers as this extension's own, each named `<server>_<tool>`. The servers are connected when
 * the extension starts.
 * @example
 * export const tools = [mcp({ files: { command: "mcp-server-filesystem", args: ["./notes"] } })];
 */
export function mcp(servers: McpServers): McpTools {
  const source = new McpSource(currentExtension(), servers);
  return { [SOURCE]: source, reload: (next: McpServers) => source.reload(next) } as unknown as McpTools;
}
