import { SOURCE, type ToolSource } from "../../core/catalog/collect.js";
import type { Definition } from "../../core/catalog/definition.js";
import { type Apis, readApis } from "./config.js";
import type { ApiTools } from "./tools.js";

/** The tools of some HTTP APIs. List it among your tools. */
export interface OpenApiTools {
  /** A marker for TypeScript, which lets this be listed among tools. It has no value at run time. */
  readonly "~tool": true;
}

/**
 * Makes a tool of each operation in an OpenAPI document, named `<name>_<operationId>`.
 * @example
 * export const tools = [openapi({ pets: { spec: "./pets.yaml", include: ["get*"] } })];
 */
export function openapi(apis: Apis): OpenApiTools {
  const checked = readApis(apis, "openapi(apis)");
  const folder = process.cwd();
  let reading: Promise<ApiTools> | undefined;
  let read: ApiTools | undefined;
  const prepare = async (): Promise<Definition[]> => {
    reading ??= import("./tools.js").then(({ toolsOfApis }) => toolsOfApis(folder, checked));
    read = await reading;
    return read.tools;
  };
  const source: ToolSource = {
    prepare,
    open: async (replace) => replace([], await prepare()),
    close: async () => {},
    namesOfAll: () => read?.names,
  };
  return { [SOURCE]: source } as unknown as OpenApiTools;
}
