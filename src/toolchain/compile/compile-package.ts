import { TYPESCRIPT } from "../../core/environment/source-files.js";
import { hashOf } from "../../core/util/hash.js";
import {
  type BuildRecord,
  type Compilation,
  type CompileRequest,
  FORMAT,
  portablePath,
} from "../../start/modules/record.js";
import { checkAndDeclare } from "./checker/declarations.js";
import { markSources } from "./checker/marked-sources.js";
import type { TypeScriptProject } from "./checker/project.js";
import { fingerprintInputs } from "./inputs.js";
import { emitModules } from "./modules/emit.js";
import { readGraph } from "./modules/graph.js";
import { Layout } from "./modules/layout.js";
import { filesNamedBy, namesModulesAtRunTime } from "./modules/named-files.js";
import { assetsOf, externalsOf, type ModuleGraph, type Script } from "./modules/types.js";

export interface LinkedCompilation extends Compilation {
  /** The compiled files that each one names. */
  links: ReadonlyMap<string, ReadonlySet<string>>;
}

export async function compilePackage(project: TypeScriptProject, request: CompileRequest): Promise<LinkedCompilation> {
  const { root, target, entries } = request;
  const graph = await readGraph(project, entries);
  const { table, marked, warnings } = markSources(project, graph, request);
  const { inputs, stamps } = fingerprintInputs(project, graph, request);
  const layout = new Layout(request, graph);

  const { files, modules } = await emitModules(project, graph, layout, marked);
  const imported = graph.imported.map(({ file }) => file);
  const declared =
    target === "dist" ? checkAndDeclare(project, imported, project.types.files, layout, modules) : undefined;
  Object.assign(files, declared?.files);
  const outputs: BuildRecord["outputs"] = {};
  for (const [name, text] of Object.entries(files))
    outputs[name] = project.memo.get(`hash ${name}`, [text], () => hashOf(text));
  const record = { format: FORMAT, modules, inputs, outputs, ...table, ...(warnings.length > 0 ? { warnings } : {}) };
  const needs = needsOf(root, graph);
  return { record, files, stamps, needs, undeclared: declared?.undeclared, links: layout.links };
}

function needsOf(root: string, { imported, scripts }: ModuleGraph): Compilation["needs"] {
  const externals = externalsOf(imported);
  // A build has the compiled form of a script that is to be run, but not one that is to be read.
  const isRun = (file: string, by: Script): boolean =>
    (TYPESCRIPT.test(file) || namesModulesAtRunTime(by)) && scripts.some((script) => script.file === file);
  const files = [
    ...imported.flatMap((script) => filesNamedBy(script).filter((file) => !isRun(file, script))),
    ...externals.flatMap(({ file, inPackage }) => (inPackage ? [] : [file])),
    ...assetsOf(imported).flatMap(({ kind, file }) => (kind === "addon" ? [file] : [])),
  ];
  return {
    packages: [
      ...new Set(
        externals.flatMap(({ inPackage }) => (inPackage && !inPackage.name.startsWith("#") ? [inPackage.name] : [])),
      ),
    ],
    files: files.map((file) => portablePath(root, file)),
  };
}
