import * as ts from "typescript/ast";
import { type Checker, SymbolFlags } from "typescript/sync";
import type { Edit } from "../edits.js";
import { throughImports } from "./constants.js";

/**
 * Puts `type` before each name in `export { Name }` that is only a type. A file that is compiled by itself cannot tell,
 * and Node refuses a name that the other module does not have. `keepsImports` asks for the same in imports.
 */
export function markTypeOnlyNames(checker: Checker, file: ts.SourceFile, keepsImports: boolean): Edit[] {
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
