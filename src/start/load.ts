import type { Channel } from "../api/channel.js";
import type { Provider } from "../api/provider.js";
import { Catalog } from "../core/catalog/catalog.js";
import { CATALOG } from "../core/catalog/collect.js";
import { type Extension, runningExtension } from "../core/extension/extension.js";
import { shareWithFirstRelease } from "../core/extension/first-release.js";
import { log } from "../core/extension/log.js";
import { applySettings } from "../core/extension/settings.js";
import { SetupError } from "../core/protocol/errors.js";
import { MCP_SETTLE_MS } from "../core/protocol/limits.js";
import { type Capabilities, type ProviderDef, type ToolDef, withoutEmptyLists } from "../core/protocol/wire.js";
import { didYouMean } from "../core/util/nearest.js";
import { settlesWithin } from "../core/util/waiting.js";
import { type Entrypoint, formatEntrypoint } from "./manifest/entrypoint.js";
import type { Component, Manifest } from "./manifest/manifest.js";
import { forgetCompiled, holdCompiled } from "./modules/cache.js";
import { importModule, type PreparedModules, prepareModules, registerSignatures } from "./modules/prepare.js";
import { withinHostLimit } from "./registration-size.js";
import { runStartStep } from "./start-step.js";
import { reportUnmatchedRules } from "./unmatched-rules.js";

const NODE_STACK_FRAMES = 10;
/** One call's way through this package would use up Node's, and leave no room for the tool that made the call. */
const STACK_FRAMES = 50;

/** The running extension, once its code has been imported. */
export interface LoadedExtension extends Extension {
  manifest: Manifest;
  modules: PreparedModules;
  catalog: Catalog;
  provider?: Provider;
  channel?: Channel;
}

export interface LoadOptions {
  /** Leaves the provider and the channel alone. */
  toolsOnly?: boolean;
  /** Default: those that the manifest names, as they are on disk now. */
  modules?: PreparedModules;
  /** Awaited before any of the author's code runs. */
  onPrepared?(modules: PreparedModules): unknown;
}

/** Imports an extension into this process. */
export async function loadExtension(
  manifest: Manifest,
  { toolsOnly, ...options }: LoadOptions,
): Promise<LoadedExtension> {
  applySettings(manifest.env);
  const { name, permissions, uses, tools, provider, channel, mcpServers, openapi } = manifest;
  Object.assign(runningExtension, { name, permissions, uses });
  shareWithFirstRelease();
  const modules = options.modules ?? (await prepareModules(manifest));
  for (const compiled of modules.packages.values()) holdCompiled(compiled);
  await options.onPrepared?.(modules);
  registerSignatures(manifest.folder, modules);
  for (const { record } of modules.packages.values()) for (const warning of record.warnings ?? []) log.warn(warning);
  process.setSourceMapsEnabled(true);
  if (Error.stackTraceLimit === NODE_STACK_FRAMES) Error.stackTraceLimit = STACK_FRAMES;
  try {
    const catalog = tools ? await loadTools(modules, tools) : new Catalog();
    if (mcpServers || openapi) void catalog.add((await import("./manifest-sources.js")).sourcesIn(manifest));
    await catalog.prepare();
    const extension: LoadedExtension = Object.assign(runningExtension, { manifest, modules, catalog });
    if (provider && !toolsOnly) extension.provider = await loadProvider(modules, provider);
    if (channel && !toolsOnly) extension.channel = await loadChannel(modules, channel);
    return extension;
  } catch (error) {
    // The cause may be a file or package that is missing, whose arrival no hash would show.
    for (const compiled of modules.packages.values()) forgetCompiled(compiled);
    throw error;
  }
}

/** Waits a while for tools that come from elsewhere, and then warns of rules that match none. */
export async function settleTools({ catalog, manifest, modules }: LoadedExtension): Promise<void> {
  await settlesWithin(catalog.open(), MCP_SETTLE_MS);
  if (manifest.permissions) reportUnmatchedRules(manifest.permissions, catalog, modules);
}

export function capabilitiesOf(
  { manifest, provider, catalog }: LoadedExtension,
  tools: ToolDef[] = catalog.definitions(),
): Capabilities {
  const providers = provider && manifest.provider ? [{ id: manifest.provider.id, ...routesOf(provider) }] : [];
  const channels = manifest.channel ? [{ id: manifest.channel.id }] : [];
  return withoutEmptyLists({ providers, tools: withinHostLimit(catalog, tools), channels });
}

function routesOf(provider: Provider): Omit<ProviderDef, "id"> {
  const methods = { chat: provider.chat, structured: provider.chatStructured, embed: provider.embed };
  return Object.fromEntries(
    Object.entries(methods).flatMap(([flag, method]) => (typeof method === "function" ? [[flag, true]] : [])),
  );
}

async function loadTools(modules: PreparedModules, entrypoint: Entrypoint): Promise<Catalog> {
  const exported = await loadExport(modules, entrypoint);
  const catalog = Catalog.of(exported);
  // An empty toolset() may fill up later; nothing else can.
  if (catalog.isEmpty && !(CATALOG in Object(exported))) {
    throw new SetupError(`${formatEntrypoint(entrypoint)} holds no tools. Add a function to it.`);
  }
  return catalog;
}

async function loadProvider(modules: PreparedModules, { entrypoint }: Component): Promise<Provider> {
  const provider = await construct<Provider>(modules, entrypoint, "Provider");
  if (Object.keys(routesOf(provider)).length > 0) return provider;
  throw new SetupError(
    `${formatEntrypoint(entrypoint)} is no provider: give it a chat, chatStructured or embed method.`,
  );
}

async function loadChannel(modules: PreparedModules, { id, entrypoint }: Component): Promise<Channel> {
  const channel = await construct<Channel>(modules, entrypoint, "Channel");
  if (typeof channel.run === "function") return Object.assign(channel, { id });
  throw new SetupError(`${formatEntrypoint(entrypoint)} is no channel: give it a run(client, stop) method.`);
}

async function construct<Instance>(modules: PreparedModules, entrypoint: Entrypoint, base: string): Promise<Instance> {
  const type = await loadExport(modules, entrypoint);
  if (typeof type !== "function" || !type.prototype) {
    throw new SetupError(
      `${formatEntrypoint(entrypoint)} is not a class. Export a class that extends ${base}, not an instance.`,
    );
  }
  return runStartStep(`new ${entrypoint.exportName}()`, (): Instance => Reflect.construct(type, []));
}

async function loadExport(modules: PreparedModules, { module, exportName }: Entrypoint): Promise<unknown> {
  const exports = await runStartStep(`loading ${module}`, () => importModule(modules, module));
  if (Object.hasOwn(exports, exportName) && exports[exportName] !== undefined) return exports[exportName];
  const names = Object.keys(exports).filter((name) => name !== exportName);
  const hint =
    didYouMean(exportName, names) || ` Export it, or name another: ${names.join(", ") || "there is none yet"}.`;
  throw new SetupError(`${module} has no export "${exportName}".${hint}`);
}
