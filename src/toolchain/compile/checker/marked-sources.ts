import * as ts from "typescript/ast";
import { type Checker, SymbolFlags } from "typescript/sync";
import { TYPESCRIPT } from "../../../core/environment/source-files.js";
import type { SignatureTable } from "../../../core/extension/signatures.js";
import type { CompileRequest } from "../../../start/modules/record.js";
import { applyEdits, type Edit } from "../edits.js";
import type { ModuleGraph } from "../modules/types.js";
import { throughImports } from "./constants.js";
import type { TypeScriptProject } from "./project.js";
import { readSignatures } from "./read-signatures.js";
import { placeOf } from "./signature.js";

interface MarkedSources {
  table: SignatureTable;
  /** The text of each source, with all that only the checker could know written into it. */
  marked: Map<string, string>;
  /** What `marked` adds, as changes to the text that the checker read. */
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

/**
 * Puts `type` before each name in `export { Name }` that is only a type. A file that is compiled by itself cannot tell,
 * and Node refuses a name that the other module does not have. `keepsImports` asks for the same in imports.
 */
function markTypeOnlyNames(checker: Checker, file: ts.SourceFile, keepsImports: boolean): Edit[] {
  const specifiers = file.statements.flatMap((statement): readonly (ts.ExportSpecifier | ts.ImportSpecifier)[] => {
    if (ts.isExportDeclaration(statement) && !statement.isTypeOnly) {
      return statement.exportClause && ts.isNamedExports(statement.exportClause) ? statement.exportClause.elements : [];
    }
    const clause = keepsImports && ts.isImportDeclaration(statement) ? statement.importClause : undefined;
    return clause?.namedBindings && ts.isNamedImports(clause.namedBindings) && !clause.phaseModifier
      ? clause.namedBindings.elements
      : [];
  });
  return specifiers.flatMap((specifier) => {
    const alias = specifier.isTypeOnly ? undefined : checker.getSymbolAtLocation(specifier.name);
    const symbol = alias && throughImports(checker, alias);
    const isType = symbol && !checker.isUnknownSymbol(symbol) && !(symbol.flags & SymbolFlags.Value);
    return isType ? [{ start: specifier.getStart(), text: "type " }] : [];
  });
}
