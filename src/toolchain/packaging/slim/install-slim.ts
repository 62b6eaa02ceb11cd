import { realpathSync, rmSync } from "node:fs";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { readDistRecord } from "../../../start/modules/dist.js";
import { isBuilt } from "../build.js";
import { type InstallPlan, installWithDependencies } from "../dependencies.js";
import { productionDependencies } from "../specs.js";
import type { Needs } from "./lean-copy.js";
import { neededPackages, OPTIONAL_FEATURES, slim } from "./slim.js";
import { usageOf } from "./usage.js";

interface Installed {
  folder: string;
  /** The `golem` that runs the extension. */
  bin: string;
  /** Whether the package came with its code compiled. */
  hadBuild: boolean;
}

/** Installs an extension with what it can load, and no more. */
export async function installSlim(plan: InstallPlan): Promise<Installed> {
  const { into, tarball } = plan;
  const needs = likelyNeeds(tarball.unpacked);
  const installed = await installWithDependencies({ ...plan, needs });
  const manifest = readManifest(installed.folder);
  const hadBuild = await isBuilt(manifest);
  // What the dependencies' code uses can be read only once they are installed.
  const used = needs && hadBuild ? neededPackages(realpathSync(into), manifest)?.features : undefined;
  if (needs && (!used || OPTIONAL_FEATURES.some((name) => used.has(name) && !needs.features.has(name)))) {
    rmSync(into, { recursive: true });
    await installWithDependencies(plan);
  }
  await slim(into, installed.folder);
  return { ...installed, hadBuild };
}

/** What a packed extension seems to need. `undefined` when it needs the toolchain, if only to be compiled. */
function likelyNeeds(unpacked: string): Needs | undefined {
  const manifest = readManifest(unpacked);
  const own = readDistRecord(unpacked) && neededPackages(manifest.folder, manifest)?.features;
  if (!own) return undefined;
  const hasDependencies = Object.keys(productionDependencies(manifest.packageJson)).some((name) => name !== SDK_NAME);
  const others = hasDependencies ? OPTIONAL_FEATURES.filter((name) => name !== "loader") : [];
  // The build may lack an API's document, which is then read during the install.
  const features = new Set([...own, ...others, ...(manifest.openapi ? ["openapi"] : [])]);
  return { features, imports: usageOf(unpacked).imports };
}
