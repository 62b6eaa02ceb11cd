import * as ts from "typescript/ast";
import type { SignatureTable } from "../../core/extension/signatures.js";
import { isRelative } from "../../start/modules/loader/module-map.js";
import { type CompileRequest, FORMAT } from "../../start/modules/record.js";
import { markSources } from "./checker/marked-sources.js";
import type { TypeScriptProject } from "./checker/project.js";
import type { LinkedCompilation } from "./compile-package.js";
import type { Edit } from "./edits.js";
import { fingerprintInputs } from "./inputs.js";
import { readGraphWithProblems } from "./modules/graph.js";
import type { Script } from "./modules/types.js";
import type { MarkedSource, ViteRecord } from "./vite-record.js";

/** Reads the signatures, and leaves the rest to Vite. That includes faults, since it knows imports that we do not. */
export async function markForVite(project: TypeScriptProject, request: CompileRequest): Promise<LinkedCompilation> {
  const graph = await readGraphWithProblems(project, request.entries);
  const { table, edits } = markSources(project, graph, request);
  const sources: ViteRecord["sources"] = {};
  for (const script of graph.scripts) {
    const file = project.types.program.getSourceFile(script.file);
    if (!file) continue;
    const marks = (edits.get(script.file) ?? []).filter(({ text }) => text);
    const attributes = project.memo.get(`attributes ${script.file}`, [file], () => attributesIntoSpecifiers(file));
    sources[script.file] = {
      text: file.text,
      edits: [...marks, ...attributes],
      table: partNamedBy(marks, table),
      imports: importsOf(script),
    };
  }
  const { inputs, stamps } = fingerprintInputs(project, graph, request);
  const isIncomplete = graph.imported.some(({ problems }) => problems.length > 0);
  const unused = { modules: {}, outputs: {}, signatures: {}, errors: {} };
  const record: ViteRecord = { format: FORMAT, ...unused, inputs, sources, isIncomplete };
  return { record, files: {}, stamps, needs: { packages: [], files: [] }, links: new Map() };
}

function partNamedBy(edits: Edit[], { signatures, errors }: SignatureTable): SignatureTable {
  const words = edits.flatMap(({ text }) => text.match(/(?<=:)[\w-]+/g) ?? []);
  const named = words.filter((id) => Object.hasOwn(signatures, id)).map((id) => [id, signatures[id]]);
  return { signatures: Object.fromEntries(named), errors };
}

/** Vite does not tell a plugin an import's attributes, and one file may be imported in several ways. */
function attributesIntoSpecifiers(file: ts.SourceFile): Edit[] {
  const edits: Edit[] = [];
  function note(specifier: ts.Node | undefined, attributes: ts.Node | undefined): void {
    const type = /\btype["']?\s*:\s*["'](text|bytes)["']/.exec(attributes?.getText() ?? "")?.[1];
    if (type && specifier && ts.isStringLiteralLikeNode(specifier))
      edits.push({ start: specifier.end - 1, text: suffixFor(type) });
  }
  function visit(node: ts.Node): void {
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) note(node.moduleSpecifier, node.attributes);
    else if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword)
      note(node.arguments[0], node.arguments[1]);
    node.forEachChild(visit);
  }
  visit(file);
  return edits;
}

function suffixFor(type: string | undefined): string {
  return type === "text" || type === "bytes" ? `?golem-${type}` : "";
}

function importsOf({ links }: Script): MarkedSource["imports"] {
  const imports: MarkedSource["imports"] = {};
  for (const { reference, target, suffix } of links) {
    const { specifier, type } = reference;
    const { kind, file } = target;
    // A suffix, such as `?raw`, is for Vite to read.
    if (suffix) continue;
    if (kind === "text" || kind === "binary") imports[specifier + suffixFor(type)] = { file, kind };
    else if (kind !== "external" && !isRelative(specifier)) imports[specifier] = { file, kind: "module" };
  }
  return imports;
}
