import type { GolemSection } from "../../runtime/manifest/manifest.js";
import type { Settings } from "../../runtime/manifest/settings.js";
import { isSecretVariable, requiredVariables } from "../../runtime/sources/variables.js";

/** `golem.env`, and each `${VAR}` without a fallback that an MCP server's settings name. */
export function settingsOf({ env, mcpServers = {} }: GolemSection): Settings {
  const named = Object.entries(mcpServers).flatMap(([server, settings]) =>
    requiredVariables(settings).map((name) => {
      const { description = `Used by the MCP server "${server}".`, secret, ...rest } = env?.[name] ?? {};
      return [name, { ...rest, description, required: true, secret: secret || isSecretVariable(name) }];
    }),
  );
  return { ...env, ...Object.fromEntries(named) };
}
