import { copyFileSync, existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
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
import { exactSpec, lockFileOf } from "./lock.js";
import { npmOnline, npmSettings } from "./npm.js";
import { allowScriptsOf, overridesOf, type Unreviewed, unreviewedIn } from "./npm-policy.js";
import { leanCopy, type Needs } from "./slim/lean-copy.js";
import { dependenciesOf } from "./slim/packages.js";
import { kindOf, localPathOf, productionDependencies } from "./specs.js";
import { newTarballPath, packOwnPackage, type Tarball } from "./tarball.js";
import { stillWanted, type Tested, testedSpec } from "./tested.js";

/** Whatever npm's settings say, it must read the lock file and print only its report. */
const INSTALL_FLAGS = ["--omit=dev", "--install-links", "--package-lock", "--json", "--foreground-scripts=false"];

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
  /** The dependencies to install, as far as package.json still asks for them. */
  tested?: Tested;
  /** Packages whose install scripts may run, beside those that the author allows. */
  allowedScripts?: string[];
}

export interface Dependent {
  folder: string;
  /** The `golem` that runs the extension. */
  bin: string;
  unreviewed: Unreviewed[];
}

/** Installs a package with copies of its production dependencies. */
export async function installWithDependencies(plan: InstallPlan): Promise<Dependent> {
  const { tarball, into, work, tested, allowedScripts = [] } = plan;
  const packageJson = readPackageJson(tarball.unpacked) as PackageJson;
  const name = packageJson.name as string;
  const locals = new LocalPackages(work, tested);
  const declared = productionDependencies(packageJson);
  const specs = await specsFor(declared, locals, plan);
  const changed = Object.entries(specs).filter(([other, spec]) => other in declared && spec !== declared[other]);
  const file =
    changed.length > 0 ? await withDependencies(tarball.file, Object.fromEntries(changed), work) : tarball.file;
  const own = specOf(file, work);
  // At the top, the author's git and URL dependencies can be allowed without allowing those of every other package.
  const [dependencies, optionalDependencies] = [{ [name]: own }, {} as Record<string, string>];
  for (const [other, spec] of Object.entries(specs)) {
    const isOptional = Object.hasOwn(packageJson.optionalDependencies ?? {}, other);
    if (other === SDK_NAME || (dependenciesOf(packageJson).includes(other) && /git|remote/.test(kindOf(spec))))
      (isOptional ? optionalDependencies : dependencies)[other] = spec;
  }
  const top = { ...dependencies, ...optionalDependencies };

  const author = { packageJson, folder: tested?.project ?? plan.origin ?? tarball.unpacked };
  const root = tarball.project && tested && { packageJson: readPackageJson(tested.root) ?? {}, folder: tested.root };
  const moved = (path: string): string | undefined =>
    existsSync(path) ? locals.specs.get(realpathSync(path)) : undefined;
  // The person named this package, and its local packages are part of it.
  const allowed = [own, ...locals.specs.values(), ...allowedScripts];
  mkdirSync(into, { recursive: true });
  writePackageJson(into, {
    name: "installed-extension",
    private: true,
    dependencies,
    optionalDependencies,
    overrides: root ? overridesOf(root, Object.keys(top)) : undefined,
    allowScripts: allowScriptsOf(root ? [author, root] : [author], allowed, moved),
  });
  if (tested) writeFileSync(join(into, "package-lock.json"), JSON.stringify(lockFileOf(tested, packageJson)));
  const report = await npmInstall(Object.values(top), plan);

  const folder = realpathSync(join(into, "node_modules", name));
  // Where a package with no build is compiled as it starts, the cache is then its own, and goes when it does.
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  const bin = join(findPackage(folder, SDK_NAME) as string, "bin", "golem.js");
  return { folder, bin, unreviewed: unreviewedIn(realpathSync(into), report) };
}

/** The specs by which npm can get a package's dependencies from anywhere, and this package too. */
async function specsFor(
  declared: Record<string, string>,
  locals: LocalPackages,
  { tarball, work, origin, tested, needs, configured, registry }: InstallPlan,
): Promise<Record<string, string>> {
  const project = tested?.project ?? origin;
  const starts = [tarball.unpacked, origin, project].filter((start) => start !== undefined);
  const specs: Record<string, string> = {};
  for (const [name, given] of Object.entries(declared)) {
    const spec = testedSpec(name, given, project, tested);
    specs[name] = spec;
    if (name === SDK_NAME || !localPathOf(spec)) continue;
    const path = findLocal(spec, starts);
    if (!path)
      throw new SetupError(
        `its dependency ${name} is "${spec}", which is not there. Install from the project's folder.`,
      );
    specs[name] = await locals.specFor(path);
  }
  const whole = await runnerSpec(lockedSdk(specs[SDK_NAME], tested), starts, work);
  return { ...specs, [SDK_NAME]: needs ? await leanCopy(whole, needs, work, { cwd: configured, registry }) : whole };
}

/** A lean copy is made before npm reads the lock file, and so its version is looked up here. */
function lockedSdk(spec: string | undefined, tested: Tested | undefined): string | undefined {
  const found = spec && tested && !localPathOf(spec) && stillWanted(tested, tested.project, SDK_NAME, spec);
  return found ? exactSpec(SDK_NAME, spec, tested.entryAt(found) ?? {}) : spec;
}

/** Gives npm's report. `top` has the specs of the tree's own package.json. */
async function npmInstall(top: string[], plan: InstallPlan): Promise<string> {
  const { into, origin, configured, tested, registry, npmFlags = [] } = plan;
  const options = { cwd: into, registry };
  const folders = origin && tested ? [configured, tested.root] : [configured];
  const npmrc = folders.map((folder) => join(folder, ".npmrc")).find((file) => existsSync(file));
  if (npmrc) copyFileSync(npmrc, join(into, ".npmrc"));
  try {
    const kinds = ["git", "remote"].filter((kind) => top.some((spec) => kindOf(spec) === kind));
    const settings = kinds.length > 0 ? await npmSettings(options) : {};
    const allowed = kinds.flatMap((kind) => (settings[`allow-${kind}`] === "none" ? [`--allow-${kind}=root`] : []));
    return await npmOnline(["install", ...INSTALL_FLAGS, ...allowed, ...npmFlags], options);
  } catch (error) {
    const kind = /EALLOW(GIT|REMOTE)/.exec(`${error}`)?.[1]?.toLowerCase();
    if (!kind || npmFlags.length > 0) throw error;
    const fix = `One of its dependencies needs that. If you trust it, put npm_config_allow_${kind}=all before the command.`;
    throw new SetupError(`${(error as Error).message}\n${fix}`);
  } finally {
    rmSync(join(into, ".npmrc"), { force: true });
  }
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
