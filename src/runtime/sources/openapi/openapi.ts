import { SOURCE, type ToolSource } from "../../catalog/collect.js";
import type { Definition } from "../../catalog/definition.js";
import { type Apis, readApis } from "../../manifest/openapi.js";

/** The tools of some HTTP APIs. */
export interface OpenApiTools {
  /** Never set: it lets this stand in a list of tools. */
  readonly "~tool": true;
}

/**
 * Brings in a tool for each operation of an OpenAPI document, as `<name>_<operationId>`.
 * @example export const tools = [openapi({ pets: { spec: "./pets.yaml", include: ["get*"] } }), adopt];
 */
export function openapi(apis: Apis): OpenApiTools {
  const checked = readApis(apis, "openapi(apis)");
  const folder = process.cwd();
  let tools: Promise<Definition[]> | undefined;
  const prepare = (): Promise<Definition[]> => {
    tools ??= import("./tools.js").then(({ toolsOfApis }) => toolsOfApis(folder, checked));
    return tools;
  };
  const source: ToolSource = { prepare, open: async (replace) => replace([], await prepare()), close: async () => {} };
  return { [SOURCE]: source } as unknown as OpenApiTools;
}
