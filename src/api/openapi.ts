import { SOURCE } from "../core/catalog/collect.js";
import type { Apis } from "../features/openapi/config.js";
import { readApis } from "../features/openapi/config.js";
import { apiSource } from "../features/openapi/source.js";
import { currentExtension } from "./ambient.js";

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
  return { [SOURCE]: apiSource(currentExtension(), readApis(apis, "openapi(apis)")) } as unknown as OpenApiTools;
}
