import { dirname, join, resolve } from "node:path";
import { findPackage, findUp, readPackageJson } from "../../core/environment/package-json.js";
import { hashOfListing, isInNodeModules } from "../../start/modules/fingerprint.js";
import type { CompileRequest } from "../../start/modules/record.js";
import type { TypeScriptProject } from "./checker/project.js";
import { assetsOf, externalsOf, type ModuleGraph } from "./modules/types.js";

type Fingerprints = { inputs: Record<string, string | null>; stamps: Record<string, string> };

const IN_PACKAGE = /^.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)(?=[\\/])/s;

/** Everything whose change makes a compilation stale. */
export function fingerprintInputs(
  project: TypeScriptProject,
  graph: ModuleGraph,
  request: CompileRequest,
): Fingerprints {
  const { root, target } = request;
  const typed = [...project.types.files, ...project.configs.files];
  const pathOf = (file: string): string => project.pathOf(file);
  const isOwn = (file: string): boolean => {
    const path = pathOf(file);
    return !isInNodeModules(path) && !(path.startsWith("../") && /\.d\.[cm]?ts$/.test(path));
  };
  const modules = [...graph.scripts, ...assetsOf(graph.scripts)].map(({ file }) => file);
  const sources = [...modules, ...typed.filter(isOwn)];
  // A package.json says what format its modules have, and what their `#imports` mean.
  const scopes = [...new Set(modules.map(dirname))].flatMap((folder) => findUp(folder, "package.json") ?? []);
  const manifests = [root, ...scopes].map((folder) => join(folder, "package.json"));
  const own = [...manifests, ...sources, ...sources.flatMap(filesThatWouldShadow)];
  const packageFiles = externalsOf(graph.scripts).flatMap(({ file, inPackage }) =>
    inPackage ? [file, join(inPackage.folder ?? join(root, "node_modules", inPackage.name), "package.json")] : [],
  );
  const { dependencies, devDependencies } = readPackageJson(root) ?? {};
  const declared = Object.keys({ ...dependencies, ...(devDependencies as object) });
  // A dist is published, so it names its dependencies by their manifests and not by their thousands of files.
  const read = target !== "cache" ? [] : [...typed.filter((file) => !isOwn(file)), ...packageFiles];
  const foreign = [...read, ...manifestsThatResolve(root, declared, read)];

  const { inputs, stamps }: Fingerprints = { inputs: {}, stamps: {} };
  for (const file of new Set([...own, ...foreign].map((path) => resolve(path)))) {
    const { stamp, hash } = project.files.of(file);
    if (stamp && !isOwn(file)) stamps[pathOf(file)] = stamp;
    inputs[pathOf(file)] = hash;
  }
  for (const folder of graph.folders) inputs[`${pathOf(folder) || "."}/`] = hashOfListing(folder);
  project.isAccountedFor = true;
  return { inputs, stamps };
}

/** A package's name leads to other files when its manifest changes, or its link in `node_modules` does. */
function manifestsThatResolve(root: string, declared: string[], files: string[]): string[] {
  const owners = files.map((file) => IN_PACKAGE.exec(file)).filter((match) => match !== null);
  const names = new Set([...declared, ...owners.map(([, name = ""]) => name)]);
  const folders = [...owners.map(([folder]) => folder), ...[...names].flatMap((name) => findPackage(root, name) ?? [])];
  return folders.map((folder) => join(folder, "package.json"));
}

/** `./x` and `./x.js` find `x.ts` before `x.js`, `x.d.ts` or `x/index.ts`. */
function filesThatWouldShadow(file: string): string[] {
  const shadows = [
    file.replace(/\.(?:d\.([cm]?)ts|([cm]?)js)$/, ".$1$2ts"),
    file.replace(/\.([cm]?)js$/, ".d.$1ts"),
    file.replace(/[\\/]index\.[jt]s$/, ".ts"),
  ];
  return shadows.filter((shadow) => shadow !== file);
}
