import type { Settings } from "../../core/environment/settings.js";
import { requiredVariables } from "../../features/sources/variables.js";
import type { GolemSection } from "../../start/manifest/manifest.js";

/** `golem.env`, and each `${VAR}` without a fallback that an MCP server's or an API's settings name. */
export function settingsOf({ env, mcpServers = {}, openapi = {} }: GolemSection): Settings {
  const sources = [
    ...Object.entries(mcpServers).map(([name, settings]) => [`MCP server "${name}"`, settings] as const),
    ...Object.entries(openapi).map(([name, settings]) => [`API "${name}"`, settings] as const),
  ];
  const named = sources.flatMap(([source, settings]) =>
    requiredVariables(settings).map((name) => {
      const { description = `Used by the ${source}.`, ...rest } = env?.[name] ?? {};
      return [name, { ...rest, description, required: true }];
    }),
  );
  return { ...env, ...Object.fromEntries(named) };
}
