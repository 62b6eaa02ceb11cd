import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import {
  DECLARATION,
  importCandidates,
  isFile,
  isFolder,
  isSourceEntry,
  SCRIPT,
} from "../../../core/environment/source-files.js";
import { isInNodeModules } from "../../../start/modules/fingerprint.js";
import { isRelative } from "../../../start/modules/loader/module-map.js";
import { portablePath } from "../../../start/modules/record.js";
import { aliasTargets, type Configs } from "../checker/configs.js";
import { mentionsOfFiles } from "../file-mentions.js";
import type { Script } from "./types.js";

/** The files that a source is sure to name, and that are there. */
export function filesNamedBy({ file, text }: Script): string[] {
  return mentionsOfFiles(file, text).flatMap(({ path }) => (existsSync(path) ? [path] : []));
}

export function namesModulesAtRunTime({ scan }: Script): boolean {
  return scan.computed.length > 0 || scan.resolvesAtRunTime || scan.startsModules;
}

/**
 * The scripts that a module may name at run time, for a worker, a computed import or a library that loads them. It is a
 * generous guess from the strings in the module, so that a build has them and their functions have signatures.
 */
export function scriptsNamedBy(script: Script, root: string, configs: Configs): { files: string[]; folders: string[] } {
  const { file: importer, scan } = script;
  const here = dirname(importer);
  const knowsWhereItIs = scan.importMetas.length > 0 || scan.globals.has("__dirname");
  if (!knowsWhereItIs && !namesModulesAtRunTime(script)) return { files: [], folders: [] };

  // A worker's or a fork's path starts at the working folder.
  const paths = scan.paths.flatMap((path) => [
    resolve(here, path),
    ...(scan.startsModules ? [resolve(root, path)] : []),
  ]);
  const files = paths
    .flatMap((path) => importCandidates(path, importer).find(isFile) ?? [])
    .filter((file) => SCRIPT.test(file) && !DECLARATION.test(file) && file !== importer);
  // Code names the folders above it to find its data, not its modules.
  const beside = paths.filter((path) => !join(here, "/").startsWith(join(path, "/")));
  const computed = scan.computed.flatMap(({ head }) => folderOfHead(head, importer, configs) ?? []);
  const isInside = (path: string): boolean => !/^(\.\.|dist)(\/|$)/.test(portablePath(root, path));
  const folders = new Set([...beside.filter(isInside), ...computed].filter(isFolder));
  for (const folder of folders) {
    for (const entry of readdirSync(folder, { withFileTypes: true }).filter(isSourceEntry)) {
      if (entry.isDirectory()) folders.add(join(folder, entry.name));
      else files.push(join(folder, entry.name));
    }
  }
  const own = files.filter((file) => isFile(file) && !isInNodeModules(portablePath(root, file)));
  const holdsCode = (folder: string): boolean => own.some((file) => file.startsWith(join(folder, "/")));
  return { files: own.map((file) => realpathSync(file)), folders: [...folders].filter(holdsCode) };
}

/** The folder in which a specifier that starts with `head` looks, if it is a path or an alias. */
export function folderOfHead(head: string, importer: string, configs: Configs): string | undefined {
  const written = head.slice(0, head.lastIndexOf("/") + 1);
  if (isRelative(written)) return resolve(dirname(importer), written);
  return written ? aliasTargets(configs.of(importer), `${written}_`).map(dirname).find(isFolder) : undefined;
}
