import { existsSync, realpathSync, rmSync } from "node:fs";
import { basename } from "node:path";
import semver from "semver";
import { incompatibleCopy, SDK_NAME } from "../../../core/environment/own-package.js";
import { readPackageJson } from "../../../core/environment/package-json.js";
import { entrypointsOf, readManifest } from "../../../start/manifest/manifest.js";
import { readDistRecord } from "../../../start/modules/dist.js";
import { isBuilt } from "../build.js";
import { type Dependent, type InstallPlan, installWithDependencies } from "../dependencies.js";
import { untestedWarnings } from "../lock.js";
import { npmSettings } from "../npm.js";
import { skippedWarning } from "../npm-policy.js";
import { productionDependencies } from "../specs.js";
import { testedFor } from "../tested.js";
import type { Needs } from "./lean-copy.js";
import { packagesUnder } from "./packages.js";
import { neededPackages, OPTIONAL_FEATURES, slim } from "./slim.js";
import { usageOf } from "./usage.js";

interface Installed extends Dependent {
  /** Whether the package came with its code compiled. */
  hadBuild: boolean;
  warnings: string[];
}

/** Installs an extension with what it can load, and no more. */
export async function installSlim(given: InstallPlan): Promise<Installed> {
  const { into, tarball, configured } = given;
  const settings = await npmSettings({ cwd: configured });
  // npm would ignore the person's own list, since the tree's package.json has one.
  const byPerson = `${settings["allow-scripts"] ?? ""}`.split(",").flatMap((key) => key.trim() || []);
  const tested = testedFor(tarball);
  const plan = { allowedScripts: byPerson, ...given, tested };
  const needs = likelyNeeds(tarball.unpacked);
  let installed = await installWithDependencies({ ...plan, needs });
  requireRecentCopies(into);
  const manifest = readManifest(installed.folder);
  const hadBuild = await isBuilt(manifest);
  // What the dependencies' code uses can be read only once they are installed.
  const used = needs && hadBuild ? neededPackages(realpathSync(into), manifest)?.features : undefined;
  if (needs && (!used || OPTIONAL_FEATURES.some((name) => used.has(name) && !needs.features.has(name)))) {
    rmSync(into, { recursive: true });
    installed = await installWithDependencies(plan);
  }
  await slim(into, installed.folder);
  const unreviewed = installed.unreviewed.filter(({ folder }) => existsSync(folder));
  const wereSkipped = unreviewed.length > 0 && semver.major(`${settings["npm-version"]}`) >= 12;
  const warnings = [
    ...(tested ? untestedWarnings(tested, installed.folder) : []),
    ...(wereSkipped ? [skippedWarning(unreviewed, byPerson)] : []),
  ];
  return { ...installed, unreviewed, hadBuild, warnings };
}

/** A copy of this package with no `golemRuntime` can neither compile ahead of a start nor work with the wrapper. */
function requireRecentCopies(root: string): void {
  const copies = packagesUnder(root).filter((folder) => basename(folder) === SDK_NAME);
  const tooOld = copies.find((folder) => !readPackageJson(folder)?.golemRuntime);
  if (tooOld) throw incompatibleCopy(tooOld);
}

/** What a packed extension seems to need. `undefined` when it needs the toolchain, if only to be compiled. */
function likelyNeeds(unpacked: string): Needs | undefined {
  const manifest = readManifest(unpacked);
  const isCompiled = entrypointsOf(manifest).length === 0 || readDistRecord(unpacked);
  const own = isCompiled && neededPackages(manifest.folder, manifest)?.features;
  if (!own) return undefined;
  const hasDependencies = Object.keys(productionDependencies(manifest.packageJson)).some((name) => name !== SDK_NAME);
  const others = hasDependencies ? OPTIONAL_FEATURES.filter((name) => name !== "loader") : [];
  // The build may lack an API's document, which is then read during the install.
  const features = new Set([...own, ...others, ...(manifest.openapi ? ["openapi"] : [])]);
  return { features, imports: usageOf(unpacked).imports };
}
