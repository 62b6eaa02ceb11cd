import type { Channel } from "../api/channel.js";
import type { Provider } from "../api/provider.js";
import type { Catalog } from "../core/catalog/catalog.js";
import { requireSettings } from "../core/environment/settings.js";
import type { Extension } from "../core/extension/extension.js";
import { settlesWithin } from "../core/util/waiting.js";
import { withTracing } from "../features/tracing/load.js";
import type { Lifecycle } from "./lifecycle.js";
import { loadChannel, loadProvider, loadTools } from "./load.js";
import type { Manifest } from "./manifest/manifest.js";
import { forgetCompiled, holdCompiled } from "./modules/cache.js";
import type { PreparedModules } from "./modules/prepare.js";
import { prepareModules, signaturesOfPackage } from "./modules/prepare.js";
import { unmatchedRules } from "./unmatched-rules.js";

/** An extension whose code has been imported. */
export interface Started {
  extension: Extension;
  manifest: Manifest;
  modules: PreparedModules;
  catalog: Catalog;
  provider?: Provider;
  channel?: Channel;
}

export interface StartOptions {
  /** Leaves the provider and the channel alone. */
  toolsOnly?: boolean;
  /** For an extension that is only being looked at. */
  skipsHooks?: boolean;
  /** Default: those that the manifest names, as they are on disk now. */
  modules?: PreparedModules;
  /** Awaited before any of the author's code runs. */
  beforeCode?(modules: PreparedModules): unknown;
  /** Awaited when the code has loaded. */
  beforeHooks?(started: Started): unknown;
}

/** The one start of an extension, whatever runs it. Stop the `lifecycle` even if this throws. */
export async function start(lifecycle: Lifecycle, manifest: Manifest, options: StartOptions = {}): Promise<Started> {
  const { extension } = lifecycle;
  const { log, signatures, hooks } = extension;
  log.warnOfUnknownLevel();
  requireSettings(manifest.env, extension.env, extension.installed && manifest.name);

  const modules = options.modules ?? (await prepareModules(manifest));
  const packages = [...modules.packages.values()];
  for (const compiled of packages) holdCompiled(compiled);
  signatures.tables.push(...packages.map(({ record }) => record));
  signatures.ofPackage = (name) => signaturesOfPackage(manifest.folder, name);
  await options.beforeCode?.(modules);
  for (const warning of packages.flatMap(({ record }) => record.warnings ?? [])) log.warn(warning);

  let started: Started;
  try {
    const code = { extension, manifest, modules };
    const catalog = await loadTools(code);
    lifecycle.catalog = catalog;
    started = { ...code, catalog };
    if (manifest.provider && !options.toolsOnly) started.provider = await loadProvider(code, manifest.provider);
    if (manifest.channel && !options.toolsOnly) started.channel = await loadChannel(code, manifest.channel);
  } catch (error) {
    // The cause may be a file or package that is missing, whose arrival no hash would show.
    for (const compiled of packages) forgetCompiled(compiled);
    throw error;
  }

  await options.beforeHooks?.(started);
  if (!options.skipsHooks && !lifecycle.isStopping) await hooks.start();
  // Tracing loads now, so that the first call does not wait for it.
  await withTracing(extension, nothing, nothing);
  return started;
}

async function nothing(): Promise<void> {}

/** Waits a while for tools that come from elsewhere, and then warns of rules that match none. */
export async function settleTools({ extension, catalog, modules }: Started): Promise<void> {
  await settlesWithin(catalog.open(), extension.limits.mcpSettle);
  for (const { problem } of unmatchedRules(catalog, modules)) extension.log.warn(problem);
}
