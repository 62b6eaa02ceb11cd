import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { create, extract } from "tar";
import { SDK_NAME, SDK_ROOT } from "../manifest/own-package.js";
import { findPackage, type PackageJson, readPackageJson } from "../manifest/package-json.js";
import { npm } from "./npm.js";

/** Gives a new folder under `work` that holds the package's files. */
export async function unpack(tarball: string, work: string): Promise<string> {
  const folder = mkdtempSync(join(work, "files-"));
  await extract({ file: tarball, cwd: folder, strip: 1, strict: true, preserveOwner: false });
  return folder;
}

/** Packs the running copy of this package. `npm pack` would try to build it, which an installed copy cannot do. */
export async function packOwnPackage(file: string): Promise<void> {
  const shipped = ["package.json", "LICENSE", ...((readPackageJson(SDK_ROOT)?.files ?? []) as string[])];
  const present = shipped.filter((entry) => existsSync(join(SDK_ROOT, entry)));
  await create({ file, cwd: SDK_ROOT, gzip: true, portable: true, prefix: "package" }, present);
}

export function productionDependencies(packageJson: PackageJson): Record<string, string> {
  const { peerDependencies, optionalDependencies, dependencies } = packageJson;
  return { ...(peerDependencies as object), ...(optionalDependencies as object), ...dependencies };
}

/** The path in a dependency on a local folder or tarball. */
export function localPathOf(spec: string): string | undefined {
  return /^(?:file:|link:|(?=\.{1,2}\/|\/))(.+)$/.exec(spec)?.[1]?.replace(/^\/\/(?=\/)/, "");
}

interface Installation {
  tarball: string;
  packageJson: PackageJson;
  /** An empty or missing folder. */
  into: string;
  /** Where the package's relative `file:` dependencies start, and whose `.npmrc` applies. */
  origin: string;
  registry?: string;
  runScripts?: boolean;
}

/** Installs a package with copies of its production dependencies. Gives its folder, and the `golem` that runs it. */
export async function installTarball(installation: Installation): Promise<{ folder: string; bin: string }> {
  const { tarball, packageJson, into, origin, registry, runScripts = true } = installation;
  const declared = productionDependencies(packageJson);
  mkdirSync(into, { recursive: true });
  copyFileSync(tarball, join(into, "package.tgz"));
  const dependencies = { [packageJson.name as string]: "file:package.tgz" };
  // Plain functions, or a list of MCP servers, need no dependency on this package, but something has to run them.
  if (!declared[SDK_NAME]) {
    await packOwnPackage(join(into, "sdk.tgz"));
    dependencies[SDK_NAME] = "file:sdk.tgz";
  }
  const local = Object.entries(declared).flatMap(([name, spec]) => {
    const path = localPathOf(spec);
    return path ? [[name, `file:${resolve(origin, path)}`]] : [];
  });
  const holder = { name: "installed-extension", private: true, dependencies, overrides: Object.fromEntries(local) };
  writeFileSync(join(into, "package.json"), `${JSON.stringify(holder, null, 2)}\n`);
  if (existsSync(join(origin, ".npmrc"))) copyFileSync(join(origin, ".npmrc"), join(into, ".npmrc"));
  try {
    const flags = ["--omit=dev", "--install-links", "--prefer-offline", ...(runScripts ? [] : ["--ignore-scripts"])];
    await npm(["install", ...flags], { cwd: into, registry });
  } finally {
    for (const file of ["package.tgz", "sdk.tgz", ".npmrc"]) rmSync(join(into, file), { force: true });
  }
  const folder = join(into, "node_modules", packageJson.name as string);
  return { folder, bin: join(findPackage(folder, SDK_NAME) as string, "bin", "golem.js") };
}
