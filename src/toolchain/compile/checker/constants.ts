import * as ts from "typescript/ast";
import { type Checker, SymbolFlags, type Symbol as TypeSymbol } from "typescript/sync";

const REFERENCES_FOLLOWED = 4;

/** The JSON for an expression whose value is plain from the source; otherwise `undefined`. */
export function constantOf(checker: Checker, expression: ts.Node): unknown {
  const node = unwrapped(expression);
  if (node.kind === ts.SyntaxKind.NullKeyword) return null;
  if (ts.isArrayLiteralExpression(node)) {
    const items = node.elements.map((element) => constantOf(checker, element));
    return items.includes(undefined) ? undefined : items;
  }
  if (ts.isObjectLiteralExpression(node)) {
    const entries = node.properties.map((property) =>
      ts.isPropertyAssignment(property) ? [nameText(property.name), constantOf(checker, property.initializer)] : [],
    );
    return entries.some(([key, value]) => key === undefined || value === undefined)
      ? undefined
      : Object.fromEntries(entries);
  }
  // A call may have a literal type and side effects too.
  if (ts.isCallExpression(node) || ts.isSpreadElement(node)) return undefined;
  const type = checker.getTypeAtLocation(node);
  if (type.isLiteralType()) return typeof type.value === "bigint" ? String(type.value) : type.value;
  // A constant's type is often widened by an annotation. An object could have been changed since it was made.
  const initializer = ts.isIdentifier(node) ? initializerOf(checker, node) : undefined;
  const value = initializer && !ts.isIdentifier(initializer) ? constantOf(checker, initializer) : undefined;
  return typeof value === "object" ? undefined : value;
}

/** The checker sorts a union's members, but an author's order often means something, as in low, medium, high. */
export function inWrittenOrder<Value>(checker: Checker, values: Value[], origin: ts.Node | undefined): Value[] {
  const missing = new Set<unknown>(values);
  const ordered: Value[] = [];
  const visited = new Set<ts.Node>();
  function visit(node: ts.Node, followed: number): void {
    if (missing.size === 0 || visited.has(node)) return;
    visited.add(node);
    if (ts.isStringLiteral(node) || ts.isNumericLiteral(node)) {
      const value = ts.isStringLiteral(node) ? node.text : Number(node.text);
      if (missing.delete(value)) ordered.push(value as Value);
    } else if (ts.isIdentifier(node) && followed < REFERENCES_FOLLOWED) {
      const declarations = declarationsOf(checker, node).filter(mayListLiterals);
      for (const declaration of declarations) visit(declaration, followed + 1);
    } else node.forEachChild((child) => visit(child, followed));
  }
  if (origin && values.length > 1) visit(origin, 0);
  return missing.size === 0 ? ordered : values;
}

export function isWrapper(
  node: ts.Node,
): node is ts.ParenthesizedExpression | ts.AsExpression | ts.SatisfiesExpression | ts.NonNullExpression {
  return (
    ts.isParenthesizedExpression(node) ||
    ts.isAsExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node)
  );
}

export function unwrapped(node: ts.Node): ts.Node {
  return isWrapper(node) ? unwrapped(node.expression) : node;
}

/** What a name stands for, through any imports. */
export function symbolOf(checker: Checker, name: ts.Node): TypeSymbol | undefined {
  const symbol = ts.isShorthandPropertyAssignment(name.parent)
    ? checker.getShorthandAssignmentValueSymbol(name.parent)
    : checker.getSymbolAtLocation(name);
  return symbol && throughImports(checker, symbol);
}

export function throughImports(checker: Checker, symbol: TypeSymbol): TypeSymbol {
  return symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** What a constant was given. */
export function initializerOf(checker: Checker, name: ts.Identifier): ts.Node | undefined {
  const [declaration] = declarationsOf(checker, name);
  return declaration && ts.isVariableDeclaration(declaration) ? constInitializer(declaration) : undefined;
}

export function constInitializer(declaration: ts.VariableDeclaration): ts.Node | undefined {
  return ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Const ? declaration.initializer : undefined;
}

function mayListLiterals(node: ts.Node): boolean {
  return ts.isTypeAliasDeclaration(node) || ts.isVariableDeclaration(node) || ts.isEnumDeclaration(node);
}

function declarationsOf(checker: Checker, name: ts.Identifier): ts.Node[] {
  // Resolving a declaration fetches its whole file, and the compiler's libraries are large.
  const own = symbolOf(checker, name)?.declarations.filter(({ path }) => !/\/lib\.[\w.]+\.d\.ts$/.test(path)) ?? [];
  return own.flatMap((handle) => handle.resolve() ?? []);
}

export function nameText(name: ts.Node | undefined): string | undefined {
  return name && (ts.isIdentifier(name) || ts.isStringLiteral(name) || ts.isNumericLiteral(name))
    ? name.text
    : undefined;
}

export function calleeName({ expression }: ts.CallExpression | ts.NewExpression): string | undefined {
  return nameText(ts.isPropertyAccessExpression(expression) ? expression.name : expression);
}
