import { existsSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { COMPILER_FILE, OPENAPI_READER_FILE, SDK_NAME } from "../../../core/environment/own-package.js";
import { findPackage, type PackageJson } from "../../../core/environment/package-json.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { type Manifest, readManifest } from "../../../start/manifest/manifest.js";
import { dependenciesOf, packagesUnder, reachableFrom } from "./packages.js";
import { usageOf } from "./usage.js";

const PRECOMPILE_FILE = join("dist", "precompile.js");
/** The inspector's page, server and reporter in `dist`. The bundler ends a script's name with a hash. */
const OF_INSPECTOR = /^(inspector|reporter)(-\w+\.js)?$/;
const VITEST_FILES = [join("dist", "vitest.js"), join("dist", "vitest-setup.js")];
const FOR_AUTHORS = [COMPILER_FILE, PRECOMPILE_FILE, ...VITEST_FILES, join("dist", "types"), "templates", "docs"];
const NEEDS_BUILD =
  'It has no build, and was compiled without its devDependencies. If it needs one, add "prepack": "golem build" to "scripts".';
/** The keys of `golemRuntime` that this release can tell are unused. Those that a later one adds are kept. */
export const OPTIONAL_FEATURES = ["mcp", "channel", "zod", "valibot", "loader", "search", "openapi", "oauth"];

/**
 * Compiles the extension in `folder` if it has no build, and then deletes from the tree at `root` what only an author
 * needs. That is the part of this package, and of its dependencies, that the extension cannot load.
 */
export async function slim(root: string, folder: string): Promise<void> {
  const manifest = readManifest(folder);
  await precompile(manifest);
  const kept = neededPackages(realpathSync(root), manifest);
  if (!kept) return;
  const unusedOfSdk = kept.features.has("openapi") ? FOR_AUTHORS : [...FOR_AUTHORS, OPENAPI_READER_FILE];
  for (const path of packagesUnder(realpathSync(root))) {
    const copy = kept.packages.get(path);
    const unused = copy ? (copy.name === SDK_NAME ? [...unusedOfSdk, ...inspectorFilesIn(path)] : []) : ["."];
    for (const entry of unused) rmSync(join(path, entry), { recursive: true, force: true });
  }
  tidy(root);
}

function inspectorFilesIn(sdk: string): string[] {
  return readdirSync(join(sdk, "dist")).flatMap((name) => (OF_INSPECTOR.test(name) ? [join("dist", name)] : []));
}

/** Has the extension's own copy of this package build what has no build, since that copy must be able to read it. */
async function precompile({ folder }: Manifest): Promise<void> {
  const program = join(findPackage(folder, SDK_NAME) as string, PRECOMPILE_FILE);
  const { failed, stderr } = await execa(process.execPath, [program], { cwd: folder, reject: false });
  if (!failed) return;
  const hint = /Could not resolve/.test(stderr) ? `\n${NEEDS_BUILD}` : "";
  throw new SetupError((stderr.replace(/^golem: /, "") || "it did not compile.") + hint);
}

/** The packages and features that an extension can load. `undefined` when it uses the toolchain itself. */
export function neededPackages(
  root: string,
  manifest: Manifest,
): { packages: Map<string, PackageJson>; features: Set<string> } | undefined {
  const { folder, mcpServers, openapi, channel } = manifest;
  const inManifest = { mcp: mcpServers, channel, search: openapi, oauth: openapi };
  const features = new Set(Object.entries(inManifest).flatMap(([name, isUsed]) => (isUsed ? [name] : [])));
  const needs = new Map<string, string[]>();
  const authors = reachableFrom(folder, root, (packageJson, path) => {
    if (packageJson.name === SDK_NAME) return [];
    // A schema library's converter is needed only with that library.
    if (packageJson.name === "zod" || packageJson.name === "valibot") features.add(packageJson.name);
    const declared = dependenciesOf(packageJson);
    const isGolemCode = path === folder || packageJson.golem || declared.includes(SDK_NAME);
    const usage = isGolemCode ? usageOf(path) : undefined;
    for (const feature of usage?.features ?? []) features.add(feature);
    needs.set(path, [...declared, ...(usage ? [SDK_NAME, ...usage.imports] : [])]);
    return needs.get(path) as string[];
  });
  const runsGolem = /"golem(-agent-sdk)?"/.test(JSON.stringify(Object.values(mcpServers ?? {})));
  if (features.has("toolchain") || runsGolem) return undefined;
  // A source may be told to search by settings that no code spells out.
  if (features.has("mcp") || features.has("openapi")) features.add("search");
  const packages = reachableFrom(folder, root, (packageJson, path) => {
    if (packageJson.name === SDK_NAME) return loadedBySdk(packageJson, features);
    return authors.has(path) ? (needs.get(path) as string[]) : dependenciesOf(packageJson);
  });
  return { packages, features };
}

/** The dependencies that a copy of this package may load for these features. A copy that is too old names none. */
export function loadedBySdk({ golemRuntime = {} }: PackageJson, features: Set<string>): string[] {
  return Object.entries(golemRuntime as Record<string, string[]>).flatMap(([feature, names]) =>
    features.has(feature) || !OPTIONAL_FEATURES.includes(feature) ? names : [],
  );
}

/** npm's records name what has gone, and a link to a program that has gone would hide one of that name on PATH. */
function tidy(root: string): void {
  const modules = join(root, "node_modules");
  for (const file of [join(root, "package-lock.json"), join(modules, ".package-lock.json")])
    rmSync(file, { force: true });
  for (const name of readdirSync(modules).filter((entry) => entry === ".bin" || entry.startsWith("@"))) {
    const entries = readdirSync(join(modules, name)).map((entry) => join(modules, name, entry));
    const broken = entries.filter((path) => !existsSync(path));
    for (const path of broken.length === entries.length ? [join(modules, name)] : broken)
      rmSync(path, { recursive: true, force: true });
  }
}
