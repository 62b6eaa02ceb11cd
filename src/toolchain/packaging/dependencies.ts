import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { SDK_NAME, SDK_ROOT } from "../../runtime/manifest/own-package.js";
import {
  findPackage,
  type PackageJson,
  readPackageJson,
  writePackageJson,
} from "../../runtime/manifest/package-json.js";
import { isFile } from "../../runtime/manifest/source-files.js";
import { SetupError } from "../../runtime/protocol/errors.js";
import { npmOnline } from "./npm.js";
import { packFiles, packOwnPackage, type Tarball, unpack } from "./tarball.js";
import { specForNpm, unreadableSpec, WORKSPACE_SPEC } from "./workspaces.js";

interface Installation {
  tarball: Tarball;
  /** An empty or missing folder. */
  into: string;
  /** A temporary folder. */
  work: string;
  /** Where the package was made, if on this machine: its relative `file:` dependencies start there. */
  origin?: string;
  /** The folder whose `.npmrc` applies. */
  configured: string;
  registry?: string;
  npmFlags?: string[];
}

/** Of a name in several, the last counts. */
const PRODUCTION_KINDS = ["peerDependencies", "dependencies", "optionalDependencies"];

/** Installs a package with copies of its production dependencies. Gives its folder, and the `golem` that runs it. */
export async function installWithDependencies(installation: Installation): Promise<{ folder: string; bin: string }> {
  const { tarball, into, work, origin, configured, registry, npmFlags = [] } = installation;
  const packageJson = readPackageJson(tarball.unpacked) as PackageJson;
  const declared = productionDependencies(packageJson);
  const translated = Object.entries(declared).flatMap(([name, spec]) =>
    WORKSPACE_SPEC.test(spec) ? [[name, specForNpm(name, spec, origin)]] : [],
  );
  const specs: Record<string, string> = { ...declared, ...Object.fromEntries(translated) };
  const { [SDK_NAME]: sdk, ...others } = specs;
  const starts = [tarball.unpacked, ...(origin ? [origin] : [])];
  const local = Object.entries(others).flatMap(([name, spec]) => {
    if (!localPathOf(spec)) return [];
    const path = findLocal(spec, starts);
    if (!path)
      throw new SetupError(
        `its dependency ${name} is "${spec}", which is not there. Install from the project's folder.`,
      );
    refuseWorkspaceSpecs(path);
    return [[name, specOf(path, work)]];
  });
  const runner = { [SDK_NAME]: await runnerSpec(sdk, starts, work) };
  const relocated = { ...Object.fromEntries([...translated, ...local]), ...(sdk && localPathOf(sdk) ? runner : {}) };
  const file = Object.keys(relocated).length > 0 ? await withDependencies(tarball, relocated, work) : tarball.file;
  const dependencies = { [packageJson.name as string]: specOf(file, work), ...runner };
  mkdirSync(into, { recursive: true });
  writePackageJson(into, { name: "installed-extension", private: true, dependencies });
  if (existsSync(join(configured, ".npmrc"))) copyFileSync(join(configured, ".npmrc"), join(into, ".npmrc"));
  try {
    await npmOnline(["install", "--omit=dev", "--install-links", ...npmFlags], { cwd: into, registry });
  } finally {
    rmSync(join(into, ".npmrc"), { force: true });
  }
  const folder = realpathSync(join(into, "node_modules", packageJson.name as string));
  // Where a package with no build is compiled as it starts, the cache is then its own, and goes when it does.
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  return { folder, bin: join(findPackage(folder, SDK_NAME) as string, "bin", "golem.js") };
}

export function productionDependencies(packageJson: PackageJson): Record<string, string> {
  return Object.assign({}, ...PRODUCTION_KINDS.map((kind) => packageJson[kind]));
}

/** The path in a dependency on a local folder or tarball. */
export function localPathOf(spec: string): string | undefined {
  const path = /^(?:file:|link:|(?=\.{1,2}(?:\/|$)|~?\/))(.+)$/s.exec(spec)?.[1];
  return path?.replace(/^\/\/(?=\/)/, "").replace(/^~(?=\/)/, homedir);
}

/** Plain functions, or a list of MCP servers, need no dependency on this package, but something has to run them. */
async function runnerSpec(declared: string | undefined, starts: string[], work: string): Promise<string> {
  if (declared && !localPathOf(declared)) return declared;
  const path = declared && findLocal(declared, starts);
  if (path && realpathSync(path) !== SDK_ROOT) return specOf(path, work);
  const file = newTarballPath(work);
  await packOwnPackage(file);
  return `file:${file}`;
}

/** npm would look for a relative path beside the tarball, and its `overrides` do not reach a folder's. */
async function withDependencies(tarball: Tarball, specs: Record<string, string>, work: string): Promise<string> {
  const { unpacked } = await unpack(tarball.file, work);
  const packageJson = readPackageJson(unpacked) as PackageJson;
  for (const kind of PRODUCTION_KINDS) {
    const declared = (packageJson[kind] ?? {}) as Record<string, string>;
    for (const [name, spec] of Object.entries(specs)) if (Object.hasOwn(declared, name)) declared[name] = spec;
  }
  writePackageJson(unpacked, packageJson);
  const file = newTarballPath(work);
  await packFiles(unpacked, readdirSync(unpacked), file);
  return file;
}

/** npm reads a local folder's package.json as it is, and would fail without naming the dependency. */
function refuseWorkspaceSpecs(path: string, seen = new Set<string>()): void {
  if (seen.has(path)) return;
  const packageJson = readPackageJson(path) ?? {};
  for (const [name, spec] of Object.entries(productionDependencies(packageJson))) {
    if (WORKSPACE_SPEC.test(spec)) throw unreadableSpec(name, spec, packageJson.name ?? path);
    if (localPathOf(spec)) refuseWorkspaceSpecs(resolve(path, localPathOf(spec) as string), seen.add(path));
  }
}

function findLocal(spec: string, starts: string[]): string | undefined {
  return starts.map((start) => resolve(start, localPathOf(spec) as string)).find((path) => existsSync(path));
}

/** npm knows a tarball by the end of its name, and takes some characters of a path for parts of a URL. */
function specOf(path: string, work: string): string {
  if (!isFile(path)) return `file:${path}`;
  const copy = newTarballPath(work);
  copyFileSync(path, copy);
  return `file:${copy}`;
}

function newTarballPath(work: string): string {
  return join(mkdtempSync(join(work, "local-")), "package.tgz");
}
