import { resolve } from "node:path";
import { TYPESCRIPT } from "../../runtime/manifest/source-files.js";
import { type Compilation, type CompileRequest, FORMAT, portablePath } from "../../runtime/modules/record.js";
import { hashOf } from "../../runtime/util/hash.js";
import { checkAndDeclare } from "./checker/declarations.js";
import { markSources } from "./checker/marked-sources.js";
import { TypeScriptProject } from "./checker/project.js";
import { fingerprintInputs } from "./inputs.js";
import { emitModules } from "./modules/emit.js";
import { readGraph } from "./modules/graph.js";
import { Layout } from "./modules/layout.js";
import { filesNamedBy, namesModulesAtRunTime } from "./modules/named-files.js";
import { assetsOf, externalsOf, type ModuleGraph, type Script } from "./modules/types.js";

export async function compilePackage(request: CompileRequest): Promise<Compilation> {
  const { root, target, entries } = request;
  const project = new TypeScriptProject(root, resolve(root, entries[0] as string));
  try {
    const graph = await readGraph(project, entries);
    const sources = graph.scripts.map(({ file }) => file);
    const program = project.programForSignatures(sources);
    const { table, marked, warnings } = markSources(program, project.configs, sources, request);
    const typed = project.filesOf(program);
    const layout = new Layout(request, graph);

    const { files, modules } = await emitModules(project, graph, layout, marked);
    const imported = graph.imported.map(({ file }) => file);
    const declared = target === "dist" ? checkAndDeclare(project, imported, typed, layout, modules) : undefined;
    Object.assign(files, declared?.files);
    const { inputs, stamps } = fingerprintInputs(request, graph, [...typed, ...project.configs.files]);
    const outputs = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, hashOf(text)]));
    const record = { format: FORMAT, modules, inputs, outputs, ...table, ...(warnings.length > 0 ? { warnings } : {}) };
    return { record, files, stamps, needs: needsOf(root, graph), undeclared: declared?.undeclared };
  } finally {
    project.close();
  }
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
