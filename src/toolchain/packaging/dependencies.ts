import { copyFileSync, existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { SDK_NAME, SDK_ROOT } from "../../core/environment/own-package.js";
import {
  findPackage,
  type PackageJson,
  readPackageJson,
  writePackageJson,
} from "../../core/environment/package-json.js";
import { SetupError } from "../../core/protocol/errors.js";
import { LocalPackages, specOf, withDependencies } from "./local-packages.js";
import { npmOnline } from "./npm.js";
import { leanCopy, type Needs } from "./slim/lean-copy.js";
import { localPathOf, productionDependencies, specForNpm, WORKSPACE_SPEC } from "./specs.js";
import { newTarballPath, packOwnPackage, type Tarball } from "./tarball.js";

export interface InstallPlan {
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
  /** If given, this package is installed with only the dependencies that the extension needs. */
  needs?: Needs;
}

/** Installs a package with copies of its production dependencies. Gives its folder, and the `golem` that runs it. */
export async function installWithDependencies(plan: InstallPlan): Promise<{ folder: string; bin: string }> {
  const { tarball, into, work, origin, configured, registry, npmFlags = [], needs } = plan;
  const packageJson = readPackageJson(tarball.unpacked) as PackageJson;
  const declared = productionDependencies(packageJson);
  const translated = Object.entries(declared).flatMap(([name, spec]) =>
    WORKSPACE_SPEC.test(spec) ? [[name, specForNpm(name, spec, origin)]] : [],
  );
  const specs: Record<string, string> = { ...declared, ...Object.fromEntries(translated) };
  const { [SDK_NAME]: sdk, ...others } = specs;
  const starts = [tarball.unpacked, ...(origin ? [origin] : [])];
  const locals = new LocalPackages(work);
  const local: [string, string][] = [];
  for (const [name, spec] of Object.entries(others)) {
    if (!localPathOf(spec)) continue;
    const path = findLocal(spec, starts);
    if (!path)
      throw new SetupError(
        `its dependency ${name} is "${spec}", which is not there. Install from the project's folder.`,
      );
    local.push([name, await locals.specFor(path)]);
  }
  const whole = await runnerSpec(sdk, starts, work);
  const runner = {
    [SDK_NAME]: needs ? await leanCopy(whole, needs, work, { cwd: configured, registry }) : whole,
  };
  const isMoved = sdk && runner[SDK_NAME] !== sdk;
  const relocated = { ...Object.fromEntries([...translated, ...local]), ...(isMoved ? runner : {}) };
  const file = Object.keys(relocated).length > 0 ? await withDependencies(tarball.file, relocated, work) : tarball.file;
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

/** Plain functions, or a list of MCP servers, need no dependency on this package, but something has to run them. */
async function runnerSpec(declared: string | undefined, starts: string[], work: string): Promise<string> {
  if (declared && !localPathOf(declared)) return declared;
  const path = declared && findLocal(declared, starts);
  if (path && realpathSync(path) !== SDK_ROOT) return specOf(path, work);
  const file = newTarballPath(work);
  await packOwnPackage(file);
  return `file:${file}`;
}

function findLocal(spec: string, starts: string[]): string | undefined {
  return starts.map((start) => resolve(start, localPathOf(spec) as string)).find((path) => existsSync(path));
}
