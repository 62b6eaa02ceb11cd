import { readdirSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { findPackage, packageOfSpecifier } from "../../core/environment/package-json.js";
import { candidateFiles, isFile, SCRIPT } from "../../core/environment/source-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { didYouMean } from "../../core/util/nearest.js";
import { describeThrown } from "../../core/util/thrown.js";
import { entrypointsOf, type Manifest } from "../manifest/manifest.js";
import { DIST } from "./dist.js";
import { type BuildRecord, portablePath } from "./record.js";

/** A module's source, and the package that it is compiled with. */
export interface Location {
  root: string;
  entry: string;
}

type DistOf = (root: string) => BuildRecord | undefined;

/** By the name that an entrypoint gives a module. */
export async function locateEntrypoints(manifest: Manifest, distOf: DistOf): Promise<Map<string, Location>> {
  const locations = new Map<string, Location>();
  for (const { module } of entrypointsOf(manifest))
    locations.set(module, await locateModule(manifest.folder, module, distOf));
  return locations;
}

async function locateModule(folder: string, module: string, distOf: DistOf): Promise<Location> {
  const local = locateFile(folder, module, distOf);
  if (local) return local;
  const isPath = module.startsWith(".") || isAbsolute(module);
  const installed = isPath ? undefined : findPackage(folder, packageOfSpecifier(module));
  if (!installed) throw missingModule(folder, module);
  const { resolve: resolveImport } = await import("import-meta-resolve");
  let file: string;
  try {
    file = fileURLToPath(resolveImport(module, pathToFileURL(join(folder, "package.json")).href));
  } catch (error) {
    throw new SetupError(`cannot load the package "${module}": ${describeThrown(error)}`);
  }
  const found = locateFile(realpathSync(installed), file, distOf);
  if (!found) throw missingModule(folder, file);
  return found;
}

function locateFile(root: string, module: string, distOf: DistOf): Location | undefined {
  const built = Object.entries(distOf(root)?.modules ?? {});
  for (const file of candidateFiles(root, module)) {
    // A published package may hold only the build of its source, and a build is only as good as its source is fresh.
    const path = portablePath(root, file);
    const entry = built.find(([source, output]) => path === source || path === `${DIST}/${output.file}`)?.[0];
    if (entry) return { root, entry };
    if (isFile(file)) return { root, entry: portablePath(root, realpathSync(file)) };
  }
  return undefined;
}

function missingModule(folder: string, module: string): SetupError {
  const path = resolve(folder, module);
  let neighbours: string[] = [];
  try {
    neighbours = readdirSync(dirname(path)).filter((name) => SCRIPT.test(name));
  } catch {
    // The folder is missing too, which the message covers.
  }
  const hint = didYouMean(basename(path), neighbours) || " Correct the entrypoint, or install the package.";
  return new SetupError(
    `cannot find the module "${module}": it is no file in ${folder}, and no installed package.${hint}`,
    { files: candidateFiles(folder, module) },
  );
}
