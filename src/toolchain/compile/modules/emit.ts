import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SDK_ROOT } from "../../../core/environment/own-package.js";
import { readPackageJson, readText } from "../../../core/environment/package-json.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { isObject } from "../../../core/protocol/json.js";
import { DIST } from "../../../start/modules/dist.js";
import { IMPORT_HOOKS_FILE, LOADER_FILE } from "../../../start/modules/loader/files.js";
import type { ModuleTable } from "../../../start/modules/loader/module-map.js";
import { type BuildRecord, portablePath } from "../../../start/modules/record.js";
import type { TypeScriptProject } from "../checker/project.js";
import { asksWhereItIs, emitScript, needsFacade } from "./emit-script.js";
import type { Layout } from "./layout.js";
import { transformFile } from "./transform.js";
import { type Asset, assetsOf, externalsOf, isConverted, type ModuleGraph, type Script } from "./types.js";

/** A file for each module. `marked` holds the sources that the checker has put its markers in. */
export async function emitModules(
  project: TypeScriptProject,
  graph: ModuleGraph,
  layout: Layout,
  marked: Map<string, string>,
): Promise<{ files: Record<string, string>; modules: BuildRecord["modules"] }> {
  const { scripts, entries, needsHooks } = graph;
  const assets = assetsOf(scripts);
  // Named before anything runs side by side, so that a name that is wanted twice always goes the same way.
  for (const module of [...scripts, ...assets]) layout.fileOf(module);
  if (needsHooks) for (const script of scripts.filter(needsFacade)) layout.facadeOf(script);

  const files: Record<string, string> = {};
  const importsLoader = (script: Script): boolean => needsHooks || asksWhereItIs(script);
  const codeOf = (asset: Asset): Promise<string> =>
    project.memo.get(`${asset.kind} ${asset.file}`, [project.files.of(asset.file)], () =>
      assetCode(project.root, layout, asset),
    );
  const emitOne = async (module: Script | Asset): Promise<Record<string, string>> =>
    module.kind === "script"
      ? emitScript(project, layout, module, marked.get(module.file) ?? module.text, importsLoader(module))
      : { [layout.fileOf(module)]: await codeOf(module) };
  const required = new Set([...graph.imported, ...assetsOf(graph.imported)]);
  const emitted = [...scripts, ...assets].map((module) =>
    emitOne(module).catch((error) => {
      if (required.has(module) || !(error instanceof SetupError)) throw error;
      // A fault in a module that nothing imports matters only if the code names that module at run time.
      return { [layout.fileOf(module)]: `throw new SyntaxError(${JSON.stringify(error.message)});\n` };
    }),
  );
  Object.assign(files, ...(await Promise.all(emitted)));
  for (const { reference, target } of scripts.flatMap(({ format, links }) => (format === "esm" ? links : []))) {
    const isCommonJs = target.kind === "script" && target.format === "cjs";
    if (isCommonJs && reference.names.length > 0) files[layout.fileOf(target)] += exportHints(reference.names);
  }
  for (const [script, name] of layout.facades)
    files[name] = facadeCode(script, layout.link(name, layout.fileOf(script)));
  if (scripts.some(importsLoader)) Object.assign(files, loaderFiles(graph, layout));

  const { name, type } = readPackageJson(project.root) ?? {};
  // Without a package.json of its own, the code would get itself when it imports a package of the project's name.
  if (externalsOf(scripts).some(({ inPackage }) => inPackage && inPackage.name === name)) {
    files[`${layout.prefix}package.json`] = `${JSON.stringify({ type })}\n`;
  }
  const modules = entries.map((entry) => [
    portablePath(project.root, entry.file),
    { file: entry.format === "esm" ? layout.fileOf(entry) : layout.facadeOf(entry) },
  ]);
  return { files, modules: Object.fromEntries(modules) };
}

function facadeCode(script: Script, link: string): string {
  const from = `from ${JSON.stringify(link)};`;
  const own = needsFacade(script) ? "export default all.default;\n" : "";
  return `export * ${from}\nimport all ${from}\nexport { all as "module.exports" };\n${isConverted(script) ? own : "export default all;\n"}`;
}

/** An asset's module is CommonJS, so that importers of both formats get the same value. */
async function assetCode(root: string, layout: Layout, asset: Asset): Promise<string> {
  const { kind, file } = asset;
  if (kind === "empty") return "";
  if (kind === "addon")
    return `module.exports = require(${JSON.stringify(layout.pathFrom(layout.fileOf(asset), file))});\n`;
  if (kind === "binary") {
    return `module.exports = new Uint8Array(Buffer.from("${readFileSync(file).toString("base64")}", "base64"));\n`;
  }
  const text = readText(file) ?? "";
  if (kind === "text") return `module.exports = ${JSON.stringify(text)};\n`;
  // esbuild's error for invalid JSON names the line, which that of `JSON.parse` does not.
  await transformFile(portablePath(root, file), text, { loader: "json" });
  const value: unknown = JSON.parse(text);
  return `module.exports = JSON.parse(${JSON.stringify(text)});\n${exportHints(Object.keys(isObject(value) ? value : {}))}`;
}

/** Node finds what an ES module can import from CommonJS by reading statements like these. */
function exportHints(names: string[]): string {
  return `if (0) { ${names.map((name) => `exports[${JSON.stringify(name)}] = 0;`).join(" ")} }\n`;
}

function loaderFiles({ scripts, needsHooks }: ModuleGraph, layout: Layout): Record<string, string> {
  const loader = layout.prefix + LOADER_FILE;
  const json = assetsOf(scripts).filter(({ kind }) => kind === "json");
  const modules = (needsHooks ? [...scripts, ...json] : scripts.filter(asksWhereItIs)).map((module) => ({
    source: layout.pathFrom(loader, module.file),
    file: layout.link(loader, layout.fileOf(module)),
    facade:
      module.kind === "script" && needsHooks && needsFacade(module)
        ? layout.link(loader, layout.facadeOf(module))
        : undefined,
  }));
  const table: ModuleTable = { modules, needsHooks };
  const ours = (name: string): string => readFileSync(join(SDK_ROOT, DIST, name), "utf8");
  return {
    [loader]: `"use strict";\nconst MODULE_TABLE = ${JSON.stringify(table)};\n${ours(LOADER_FILE)}`,
    ...(needsHooks ? { [layout.prefix + IMPORT_HOOKS_FILE]: ours(IMPORT_HOOKS_FILE) } : {}),
  };
}
