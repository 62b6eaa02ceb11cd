import type { Channel } from "../api/channel.js";
import type { Provider } from "../api/provider.js";
import { Catalog } from "../core/catalog/catalog.js";
import { CATALOG, SOURCE } from "../core/catalog/collect.js";
import type { Extension } from "../core/extension/extension.js";
import { runStartStep } from "../core/extension/start-step.js";
import { SetupError } from "../core/protocol/errors.js";
import type { ProviderDef } from "../core/protocol/wire.js";
import { didYouMean } from "../core/util/nearest.js";
import type { Entrypoint } from "./manifest/entrypoint.js";
import { formatEntrypoint } from "./manifest/entrypoint.js";
import type { Component, Manifest } from "./manifest/manifest.js";
import type { PreparedModules } from "./modules/prepare.js";
import { importModule } from "./modules/prepare.js";

/** An extension's code, ready to import. */
interface Code {
  extension: Extension;
  manifest: Manifest;
  modules: PreparedModules;
}

/** Gives the tools that the code exports, with the MCP servers and the APIs that package.json names. */
export async function loadTools(code: Code): Promise<Catalog> {
  const { extension, manifest } = code;
  const { tools, mcpServers, openapi } = manifest;
  const exported = tools ? await loadExport(code, tools) : [];
  const catalog = Catalog.of(extension, exported);
  // An empty toolset() may fill up later; nothing else can.
  if (tools && catalog.isEmpty && !(CATALOG in Object(exported)))
    throw new SetupError(`${formatEntrypoint(tools)} holds no tools. Add a function to it.`);
  if (mcpServers) {
    const { McpSource } = await import("../features/mcp/client/source.js");
    void catalog.add({ [SOURCE]: new McpSource(extension, mcpServers) });
  }
  if (openapi) {
    const { apiSource } = await import("../features/openapi/source.js");
    void catalog.add({ [SOURCE]: apiSource(extension, openapi) });
  }
  await catalog.prepare();
  return catalog;
}

export async function loadProvider(code: Code, { entrypoint }: Component): Promise<Provider> {
  const provider = await construct<Provider>(code, entrypoint, "Provider");
  if (Object.keys(routesOf(provider)).length > 0) return provider;
  throw new SetupError(
    `${formatEntrypoint(entrypoint)} is no provider: give it a chat, chatStructured, embed or transcribe method.`,
  );
}

export async function loadChannel(code: Code, { id, entrypoint }: Component): Promise<Channel> {
  const channel = await construct<Channel>(code, entrypoint, "Channel");
  if (typeof channel.run === "function") return Object.assign(channel, { id });
  throw new SetupError(`${formatEntrypoint(entrypoint)} is no channel: give it a run(client, stop) method.`);
}

async function construct<Instance>(code: Code, entrypoint: Entrypoint, base: string): Promise<Instance> {
  const type = await loadExport(code, entrypoint);
  if (typeof type !== "function" || !type.prototype) {
    throw new SetupError(
      `${formatEntrypoint(entrypoint)} is not a class. Export a class that extends ${base}, not an instance.`,
    );
  }
  return runStartStep(code.extension, `new ${entrypoint.exportName}()`, (): Instance => Reflect.construct(type, []));
}

async function loadExport(code: Code, { module, exportName }: Entrypoint): Promise<unknown> {
  const exports = await runStartStep(code.extension, `loading ${module}`, () => importModule(code.modules, module));
  if (Object.hasOwn(exports, exportName) && exports[exportName] !== undefined) return exports[exportName];
  const names = Object.keys(exports).filter((name) => name !== exportName);
  const hint =
    didYouMean(exportName, names) || ` Export it, or name another: ${names.join(", ") || "there is none yet"}.`;
  throw new SetupError(`${module} has no export "${exportName}".${hint}`);
}

export function routesOf(provider: Provider): Omit<ProviderDef, "id"> {
  const { chat, chatStructured, embed, transcribe } = provider;
  // The host lists no provider that has none of its routes. Any provider may refuse structured output, so that costs nothing.
  const methods = { chat, structured: chatStructured ?? (chat || embed ? undefined : transcribe), embed };
  return Object.fromEntries(
    Object.entries(methods).flatMap(([flag, method]) => (typeof method === "function" ? [[flag, true]] : [])),
  );
}
