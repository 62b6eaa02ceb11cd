import { runningExtension } from "../../extension/extension.js";
import type { McpServer } from "../../manifest/mcp-servers.js";
import { SetupError } from "../../protocol/errors.js";

const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Those that a server's settings name with no fallback. */
export function requiredVariables(server: McpServer): string[] {
  const named = [...JSON.stringify(server).matchAll(VARIABLE)];
  return named.flatMap(([, variable = "", fallback]) => (fallback === undefined ? [variable] : []));
}

export function isSecretVariable(variable: string): boolean {
  return /TOKEN|SECRET|PASSWORD|KEY/i.test(variable);
}

/** Replaces `${VAR}` and `${VAR:-fallback}` in a server's settings. */
export function expandVariables(name: string, server: McpServer): McpServer {
  const expand = (text: string): string =>
    text.replace(VARIABLE, (_whole, variable: string, fallback: string | undefined) => {
      if (variable === "GOLEM_TOKEN")
        throw new SetupError(`MCP server "${name}" asks for GOLEM_TOKEN, which servers do not get.`);
      const value = fallback === undefined ? process.env[variable] : process.env[variable] || fallback;
      if (value === undefined)
        throw new SetupError(
          `MCP server "${name}" needs ${variable}, which is not set. Set it, or give it a default in golem.env.`,
        );
      if (isSecretVariable(variable)) runningExtension.secrets.add(value);
      return value;
    });
  return JSON.parse(JSON.stringify(server), (_key, value) => (typeof value === "string" ? expand(value) : value));
}
