import type { ToolSource } from "../../core/catalog/collect.js";
import type { Definition } from "../../core/catalog/definition.js";
import type { Extension } from "../../core/extension/extension.js";
import type { Apis } from "./config.js";
import type { ApiTools } from "./tools.js";

/** The operations of some APIs, as a source of tools. */
export function apiSource(extension: Extension, apis: Apis): ToolSource {
  const folder = process.cwd();
  let reading: Promise<ApiTools> | undefined;
  let read: ApiTools | undefined;
  const prepare = async (): Promise<Definition[]> => {
    reading ??= import("./tools.js").then(({ toolsOfApis }) => toolsOfApis(extension, folder, apis));
    read = await reading;
    return read.tools;
  };
  return {
    prepare,
    open: async (replace) => replace([], await prepare()),
    close: async () => {},
    namesOfAll: () => read?.names,
  };
}
