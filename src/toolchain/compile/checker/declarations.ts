import { resolve } from "node:path";
import { formatDiagnostics } from "typescript/sync";
import { readText } from "../../../core/environment/package-json.js";
import { DECLARATION, SCRIPT } from "../../../core/environment/source-files.js";
import { isInNodeModules } from "../../../start/modules/fingerprint.js";
import { type BuildRecord, type Compilation, portablePath } from "../../../start/modules/record.js";
import type { Layout } from "../modules/layout.js";
import { filesOf } from "./live-program.js";
import type { TypeScriptProject } from "./project.js";

/** Type-checks the project, and gives the declarations of what the entrypoints use, by their names in dist. */
export function checkAndDeclare(
  project: TypeScriptProject,
  sources: string[],
  typed: string[],
  { base, prefix }: Layout,
  modules: BuildRecord["modules"],
): Pick<Compilation, "files" | "undeclared"> {
  const program = project.checkedProgram(sources);
  // Code that is already built has the declarations that its own compiler gave it.
  if (prefix) return { files: {} };
  const isOwn = (file: string): boolean => SCRIPT.test(file) && !isInNodeModules(portablePath(project.root, file));
  const checked = new Set(filesOf(program));
  const own = typed.filter(
    (file) => checked.has(file) && isOwn(file) && !portablePath(project.root, file).startsWith("../"),
  );
  const emitted = program.getDeclarationEmit(own.filter((file) => !DECLARATION.test(file)));
  // An export's inferred type may have no name that a declaration can use, which is no fault in the extension.
  if (emitted.diagnostics.length > 0)
    return { files: {}, undeclared: formatDiagnostics(emitted.diagnostics, program).trim() };
  const texts = new Map(own.filter((file) => DECLARATION.test(file)).map((file) => [file, readText(file) ?? ""]));
  for (const { sourceFileName, text } of emitted.outputFiles.values()) {
    if (sourceFileName) texts.set(declarationOf(resolve(sourceFileName)), text);
  }
  // Declarations sit beside the JavaScript, unless one of them lies above the entrypoints' folder.
  const areBelowBase = [...texts.keys()].every((file) => !portablePath(base, file).startsWith("../"));
  const nameOf = (file: string): string =>
    areBelowBase ? portablePath(base, file) : `types/${portablePath(project.root, file)}`;
  const files = Object.fromEntries([...texts].map(([file, text]) => [nameOf(file), text]));
  for (const [entry, { file }] of Object.entries(modules)) {
    const declaration = declarationOf(resolve(project.root, entry));
    const text = texts.get(declaration);
    // TypeScript looks for a module's types only under that module's own name.
    if (text !== undefined) files[declarationOf(file)] ??= forwardTo(nameOf(declaration), text);
  }
  return { files };
}

function declarationOf(script: string): string {
  return script.replace(/\.([cm]?)[jt]sx?$/, ".d.$1ts");
}

function forwardTo(declaration: string, text: string): string {
  const target = JSON.stringify(`./${declaration.replace(/\.d\.([cm]?)ts$/, ".$1js")}`);
  const hasDefault = /^export (default\b|\{[^}]*\bdefault\s*[,}])/m.test(text);
  return `export * from ${target};\n${hasDefault ? `export { default } from ${target};\n` : ""}`;
}
