import type { GolemSection } from "../../runtime/manifest/manifest.js";
import type { Settings } from "../../runtime/manifest/settings.js";
import { requiredVariables } from "../../runtime/sources/variables.js";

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
