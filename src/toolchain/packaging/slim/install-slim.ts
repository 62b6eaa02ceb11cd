import { realpathSync, rmSync } from "node:fs";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { readDistRecord } from "../../../start/modules/dist.js";
import { isBuilt } from "../build.js";
import { type Installation, installWithDependencies } from "../dependencies.js";
import { productionDependencies } from "../specs.js";
import type { Needs } from "./lean-copy.js";
import { neededPackages, OPTIONAL_FEATURES, slim } from "./slim.js";
import { usageOf } from "./usage.js";

interface Installed {
  folder: string;
  /** The `golem` that runs it. */
  bin: string;
  /** Whether it came with its code compiled. */
  hadBuild: boolean;
}

/** Installs an extension with what it can load, and no more. */
export async function installSlim(installation: Installation): Promise<Installed> {
  const { into, tarball } = installation;
  const needs = likelyNeeds(tarball.unpacked);
  const installed = await installWithDependencies({ ...installation, needs });
  const manifest = readManifest(installed.folder);
  const hadBuild = await isBuilt(manifest);
  // Only now can its dependencies' code be read.
  const used = needs && hadBuild ? neededPackages(realpathSync(into), manifest)?.features : undefined;
  if (needs && (!used || OPTIONAL_FEATURES.some((name) => used.has(name) && !needs.features.has(name)))) {
    rmSync(into, { recursive: true });
    await installWithDependencies(installation);
  }
  await slim(into, installed.folder);
  return { ...installed, hadBuild };
}

/** `undefined` when it needs the toolchain, if only to be compiled. */
function likelyNeeds(unpacked: string): Needs | undefined {
  const manifest = readManifest(unpacked);
  const own = readDistRecord(unpacked) && neededPackages(manifest.folder, manifest)?.features;
  if (!own) return undefined;
  const hasDependencies = Object.keys(productionDependencies(manifest.packageJson)).some((name) => name !== SDK_NAME);
  const others = hasDependencies ? OPTIONAL_FEATURES.filter((name) => name !== "loader") : [];
  // Its build may lack an API's document, which is then read as it is installed.
  const features = new Set([...own, ...others, ...(manifest.openapi ? ["openapi"] : [])]);
  return { features, imports: usageOf(unpacked).imports };
}
