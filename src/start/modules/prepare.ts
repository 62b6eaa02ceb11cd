import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { COMPILER_FILE, SDK_ROOT } from "../../core/environment/own-package.js";
import { findPackage } from "../../core/environment/package-json.js";
import type { Environment } from "../../core/environment/settings.js";
import { isFile } from "../../core/environment/source-files.js";
import type { SignatureTable } from "../../core/extension/signatures.js";
import { SetupError } from "../../core/protocol/errors.js";
import type { Manifest } from "../manifest/manifest.js";
import { type Compiled, readCache, writeCache } from "./cache.js";
import { DIST, isDistFresh, readDistRecord } from "./dist.js";
import { isInNodeModules } from "./fingerprint.js";
import { IMPORT_HOOKS_FILE, LAUNCHER_ROOT } from "./loader/files.js";
import { type Location, locateEntrypoints } from "./locate.js";
import { type BuildRecord, type CompileRequest, hasWholeCode } from "./record.js";

/** Where each module's compiled code is. It is plain data, so that another process can import the same version. */
export interface PreparedModules {
  /** By the name that an entrypoint gives a module. */
  locations: Map<string, Location>;
  /** By root. */
  packages: Map<string, Compiled>;
}

export type Compile = (request: CompileRequest) => Promise<Compiled>;

/** Makes modules ready to import: from a fresh `dist`, from the cache, or by compiling them. */
export async function prepareModules(manifest: Manifest, compile: Compile = throughCache): Promise<PreparedModules> {
  const dists = new Map<string, BuildRecord | undefined>();
  const distOf = (root: string): BuildRecord | undefined => {
    if (!dists.has(root)) dists.set(root, readDistRecord(root));
    return dists.get(root);
  };
  const locations = await locateEntrypoints(manifest, distOf);
  const packages = new Map<string, Compiled>();
  for (const { root } of locations.values()) {
    if (packages.has(root)) continue;
    packages.set(root, await compiledFor(requestFor(root, manifest, locations), distOf(root), compile));
  }
  return { locations, packages };
}

/** A package's modules are compiled together, so that they share the state of what they both import. */
export function requestFor(root: string, { tools }: Manifest, locations: Map<string, Location>): CompileRequest {
  const entries = [...locations.values()].filter((location) => location.root === root).map(({ entry }) => entry);
  const place = tools && locations.get(tools.module);
  return {
    root,
    entries: [...new Set(entries)].sort(),
    tools: tools && place?.root === root ? { entry: place.entry, exportName: tools.exportName } : undefined,
    target: "cache",
  };
}

/** The author's files that the code depends on. */
export function sourcesOf({ packages }: PreparedModules): string[] {
  return [...packages].flatMap(([root, { record }]) =>
    Object.keys(record.inputs).flatMap((path) => (isInNodeModules(path) ? [] : [resolve(root, path)])),
  );
}

/** The signatures of a built package that the code in `folder` imports. */
export function signaturesOfPackage(folder: string, name: string): SignatureTable | undefined {
  const installed = findPackage(folder, name);
  return installed ? readDistRecord(installed) : undefined;
}

export async function importModule(
  { locations, packages }: PreparedModules,
  module: string,
): Promise<Record<string, unknown>> {
  const { root, entry } = locations.get(module) as Location;
  const compiled = packages.get(root) as Compiled;
  const { file, commonjs } = compiled.record.modules[entry] as BuildRecord["modules"][string];
  if (Object.keys(compiled.record.outputs).some((name) => name.endsWith(IMPORT_HOOKS_FILE)))
    process.env[LAUNCHER_ROOT] = SDK_ROOT;
  const namespace = await import(pathToFileURL(join(compiled.folder, file)).href);
  // Node finds only some of the names that CommonJS exports.
  const exported = namespace[commonjs ? "default" : "module.exports"];
  if (exported === undefined) return namespace;
  return exported?.__esModule ? { ...exported } : { default: exported, ...exported };
}

async function compiledFor(
  request: CompileRequest,
  dist: BuildRecord | undefined,
  compile: Compile,
): Promise<Compiled> {
  const { root, entries } = request;
  if (dist && isDistFresh(root, dist, entries)) return { folder: join(root, DIST), record: dist };
  if (!isFile(join(SDK_ROOT, COMPILER_FILE))) return withoutCompiler(root, dist);
  const missing = entries.find((entry) => !isFile(resolve(root, entry)));
  if (missing) {
    throw new SetupError(
      `${join(root, DIST)} is incomplete or out of date, and its source ${missing} is not there. Build or install the package again.`,
    );
  }
  return compile(request);
}

/** `env` is that of the process that is to run the code, which says where the cache is. */
export async function throughCache(request: CompileRequest, env: Environment = process.env): Promise<Compiled> {
  const cached = readCache(request, env);
  if (cached) return cached;
  const { compile } = await import("../../toolchain/compile/compile.js");
  return writeCache(request, await compile(request, env), env);
}

function withoutCompiler(root: string, record: BuildRecord | undefined): Compiled {
  const folder = join(root, DIST);
  if (!record || !hasWholeCode(folder, record))
    throw new SetupError(`${folder} is incomplete. Install the extension again, with \`golem install --force\`.`);
  const warning =
    `a source or an imported file in ${root} has changed, but an installed extension runs as it was compiled. ` +
    "Install it again to change its code, and keep data in dataDir().";
  return { folder, record: { ...record, warnings: [warning, ...(record.warnings ?? [])] } };
}
