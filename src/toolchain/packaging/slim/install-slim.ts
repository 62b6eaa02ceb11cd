import { realpathSync, rmSync } from "node:fs";
import { readManifest } from "../../../runtime/manifest/manifest.js";
import { readDistRecord } from "../../../runtime/modules/dist.js";
import { isBuilt } from "../build.js";
import { type Installation, installWithDependencies } from "../dependencies.js";
import { neededPackages, slim } from "./slim.js";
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
  const { unpacked } = tarball;
  const { features, imports } = usageOf(unpacked);
  const isLean = readDistRecord(unpacked) !== undefined && !needsToolchain(new Set(features));
  // Code may import one of this package's dependencies without declaring it.
  const installed = await installWithDependencies({ ...installation, leanWith: isLean ? imports : undefined });
  const manifest = readManifest(installed.folder);
  const hadBuild = await isBuilt(manifest);
  // Only now can its dependencies' code be read.
  if (isLean && (!hadBuild || needsToolchain(neededPackages(realpathSync(into), manifest)?.features))) {
    rmSync(into, { recursive: true });
    await installWithDependencies(installation);
  }
  await slim(into, installed.folder);
  return { ...installed, hadBuild };
}

function needsToolchain(features: Set<string> | undefined): boolean {
  return !features || features.has("toolchain") || features.has("loader");
}
