import * as ts from "typescript/ast";
import { TYPESCRIPT } from "../../../core/environment/source-files.js";
import type { SignatureTable } from "../../../core/extension/signatures.js";
import type { CompileRequest } from "../../../start/modules/record.js";
import { applyEdits, type Edit } from "../edits.js";
import type { ModuleGraph } from "../modules/types.js";
import type { TypeScriptProject } from "./project.js";
import { readSignatures } from "./read-signatures.js";
import { placeOf } from "./signature.js";
import { markTypeOnlyNames } from "./type-only.js";

interface MarkedSources {
  table: SignatureTable;
  /** The text of each source, with all that only the checker could know written into it. */
  marked: Map<string, string>;
  /** The same, as changes to the text that the checker read. */
  edits: Map<string, Edit[]>;
  warnings: string[];
}

export function markSources(project: TypeScriptProject, graph: ModuleGraph, request: CompileRequest): MarkedSources {
  const sources = graph.scripts.map(({ file }) => file);
  project.readTypes(sources);
  const { configs, memo, types } = project;
  const { checker } = types.program.getProject();
  const { table, edits } = readSignatures(project, sources, request);
  const marked = new Map<string, string>();
  let decorator: ts.Node | undefined;
  for (const path of sources) {
    const file = types.program.getSourceFile(path);
    if (!file) continue;
    const { verbatimModuleSyntax, emitDecoratorMetadata } = configs.of(path)?.options ?? {};
    const typeOnly = memo.get(`type-only ${path}`, [file, types.revisionOf(path), verbatimModuleSyntax], () =>
      TYPESCRIPT.test(path) ? markTypeOnlyNames(checker, file, verbatimModuleSyntax === true) : [],
    );
    const own = [...(edits.get(path) ?? []), ...typeOnly];
    edits.set(path, own);
    marked.set(path, applyEdits(file.text, own));
    if (emitDecoratorMetadata) decorator ??= memo.get(`decorator ${path}`, [file], () => firstDecorator(file));
  }
  return { table, marked, edits, warnings: decorator ? [metadataWarning(placeOf(request.root, decorator))] : [] };
}

function firstDecorator(node: ts.Node): ts.Node | undefined {
  return ts.isDecorator(node) ? node : node.forEachChild(firstDecorator);
}

function metadataWarning(place: string): string {
  return (
    `${place}: "emitDecoratorMetadata" is ignored, so decorators get no types at run time. Give each its type, as in ` +
    "@inject(Clock), or compile with tsc and name its output as the entrypoint."
  );
}
