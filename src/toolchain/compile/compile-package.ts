import { dirname, join, resolve } from "node:path";
import { readPackageJson } from "../../runtime/manifest/package-json.js";
import { DIST } from "../../runtime/modules/dist.js";
import { hashOf } from "../../runtime/modules/fingerprint.js";
import { type Compilation, type CompileRequest, FORMAT, portablePath } from "../../runtime/modules/record.js";
import { bundle, surveyImports } from "./bundle.js";
import { fingerprintInputs } from "./inputs.js";
import { filesNamedBy } from "./own-location.js";

export async function compilePackage(request: CompileRequest): Promise<Compilation> {
  const { root, target } = request;
  // The checker's modules load while esbuild's process starts.
  const [survey, { TypeScriptProject, readSignatures, checkAndDeclare }] = await Promise.all([
    surveyImports(request),
    import("./checker/index.js"),
  ]);
  const project = new TypeScriptProject(root);
  try {
    const program = project.programForSignatures(survey.sources);
    const { table, marked } = readSignatures(program, survey.sources, root, readPackageJson(root)?.name ?? "");
    const typed = project.filesOf(program);
    const base = commonFolder(request.entries.map((entry) => resolve(root, entry)));
    // The author's own tools may have written the entrypoint into dist, and it must not be overwritten.
    const readsDist = survey.sources.some((file) => file.startsWith(join(root, DIST, "/")));
    const layout = { base, prefix: target === "dist" && readsDist ? "golem/" : "" };

    const { files, modules } = await bundle(request, survey, marked, layout);
    if (target === "dist") Object.assign(files, checkAndDeclare(project, survey.sources, typed, layout, modules));
    const { inputs, stamps } = fingerprintInputs(request, survey, [...typed, ...project.configFiles]);
    const outputs = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, hashOf(text)]));
    const named = survey.sources.flatMap(filesNamedBy).map((file) => portablePath(root, file));
    const needs = { packages: survey.packages, files: named };
    return { record: { format: FORMAT, modules, inputs, outputs, ...table }, files, stamps, needs };
  } finally {
    project.close();
  }
}

function commonFolder(files: string[]): string {
  let folder = dirname(files[0] as string);
  while (dirname(folder) !== folder && !files.every((file) => file.startsWith(join(folder, "/"))))
    folder = dirname(folder);
  return folder;
}
