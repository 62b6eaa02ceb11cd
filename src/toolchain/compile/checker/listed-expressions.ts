import { resolve } from "node:path";
import * as ts from "typescript/ast";
import { type Checker, SymbolFlags, type Symbol as TypeSymbol } from "typescript/sync";
import { isWrapper, symbolOf, throughImports, unwrapped } from "./constants.js";
import { isFunctionNode, propertyNamed } from "./functions.js";
import type { SdkCalls } from "./sdk-calls.js";

const CHOOSES = [ts.SyntaxKind.BarBarToken, ts.SyntaxKind.QuestionQuestionToken];
/** Vitest moves this call to the top of its file, and knows it only where nothing is around it. */
const HOISTED = /^(await\s+)?(vi|vitest)\.hoisted\b/;

/**
 * Finds the expressions whose values are listed as tools, and are not functions that the author wrote out. It follows
 * arrays, objects, constants and imports, since a list's own type does not keep its items apart.
 */
export class ListedExpressions {
  readonly found = new Set<ts.Node>();
  /** Listed imports, which need a signature only if a test mocks their module, each with its name in that module. */
  readonly imported = new Map<ts.Node, string>();
  readonly #checker: Checker;
  readonly #sdk: SdkCalls;
  readonly #sources: Set<string>;
  readonly #seen = new Set<ts.Node>();

  /** `sources` are the files that run. */
  constructor(checker: Checker, sdk: SdkCalls, sources: string[]) {
    this.#checker = checker;
    this.#sdk = sdk;
    this.#sources = new Set(sources.map((file) => file.toLowerCase()));
  }

  addExport(file: ts.SourceFile, name: string): void {
    const module = this.#checker.getSymbolOfSourceFile(file.fileName);
    const exported = module && this.#checker.getMemberInModuleExports(module, name);
    if (exported) this.#followSymbol(exported);
    // The type of `module.exports = { tools }` is not a module's.
    for (const value of file.statements.flatMap(commonJsExport)) {
      const property = propertyNamed(value, name);
      if (property || name === "default") this.add(property ?? value);
    }
  }

  add(node: ts.Node): void {
    if (this.#seen.has(node) || isFunctionNode(node)) return;
    this.#seen.add(node);
    const parts = partsOf(node);
    for (const part of parts ?? []) this.add(part);
    if (parts) {
      // A cast may say more than what it holds.
      const held = unwrapped(node);
      if (ts.isAsExpression(node) && (this.found.has(held) || isFunctionNode(held))) this.found.add(node);
    } else if (ts.isIdentifier(node) || ts.isPropertyAccessExpression(node)) this.#addName(node);
    else if (!this.#sdk.functionOf(node)) {
      this.found.add(node);
      const call = ts.isAwaitExpression(node) ? node.expression : node;
      if (ts.isCallExpression(call)) this.#followCall(call);
    }
  }

  #addName(node: ts.Identifier | ts.PropertyAccessExpression): void {
    const symbol = symbolOf(this.#checker, node);
    // An instance's method that is listed by itself would lose its `this`.
    if (symbol?.declarations.some(isInstanceMethod)) return;
    const isSettled = symbol && this.#followSymbol(symbol);
    // A property's type depends on the object that has it.
    const isProperty = symbol && symbol.flags & (SymbolFlags.Property | SymbolFlags.Method);
    if (!isSettled || isProperty) this.found.add(node);
    else if (symbol.flags & SymbolFlags.Alias || ts.isPropertyAccessExpression(node))
      this.imported.set(node, throughImports(this.#checker, symbol).name);
  }

  /** Follows a symbol to its value. True when its declaration says all that there is to know of it. */
  #followSymbol(given: TypeSymbol): boolean {
    const symbol = throughImports(this.#checker, given);
    const handle = symbol.valueDeclaration;
    const declaration = this.#inSources(handle);
    if (!declaration) return false;
    if (ts.isSourceFile(declaration)) {
      if (this.#seen.has(declaration)) return true;
      this.#seen.add(declaration);
      for (const exported of this.#checker.getExportsOfModule(symbol)) this.#followSymbol(exported);
      return true;
    }
    const value = assignedValue(declaration);
    if (value && HOISTED.test(value.getText())) return false;
    if (value) this.add(value);
    return ts.isFunctionDeclaration(declaration) || (value !== undefined && !(declaration as { type?: ts.Node }).type);
  }

  /** The checker's paths are in lower case where the file system ignores case. */
  #inSources(handle: { path: string; resolve(): ts.Node | undefined } | undefined): ts.Node | undefined {
    return handle && this.#sources.has(resolve(handle.path).toLowerCase()) ? handle.resolve() : undefined;
  }

  /** A function that gives a list of tools, such as `makeTools(db)` or `Object.freeze([…])`. */
  #followCall(call: ts.CallExpression): void {
    if (this.#checker.getTypeAtLocation(call).getCallSignatures().length > 0) return;
    const handle = this.#checker.getResolvedSignature(call).declaration;
    const callee = this.#inSources(handle);
    const body = callee && isFunctionNode(callee) ? callee.body : undefined;
    if (body) for (const value of ts.isBlock(body) ? returnedValues(body) : [body]) this.add(value);
    else if (/^Object\.(assign|freeze)$/.test(call.expression.getText()))
      for (const part of call.arguments) this.add(part);
  }
}

/** The expressions that a list, an object or a choice is made of. `undefined` for any other expression. */
function partsOf(node: ts.Node): readonly ts.Node[] | undefined {
  if (isWrapper(node) || ts.isSpreadElement(node) || ts.isSpreadAssignment(node)) return [node.expression];
  if (ts.isArrayLiteralExpression(node)) return node.elements;
  if (ts.isObjectLiteralExpression(node)) return node.properties;
  if (ts.isPropertyAssignment(node)) return [node.initializer];
  if (ts.isShorthandPropertyAssignment(node)) return [node.name];
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse];
  if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.AmpersandAmpersandToken)
    return [node.right];
  if (ts.isBinaryExpression(node) && CHOOSES.includes(node.operatorToken.kind)) return [node.left, node.right];
  return ts.isAccessorDeclaration(node) || ts.isOmittedExpression(node) ? [] : undefined;
}

function assignedValue(declaration: ts.Node): ts.Node | undefined {
  if (ts.isVariableDeclaration(declaration) || ts.isPropertyAssignment(declaration)) return declaration.initializer;
  if (ts.isExportAssignment(declaration)) return declaration.expression;
  const assignment = ts.isPropertyAccessExpression(declaration) ? declaration.parent : declaration;
  return ts.isBinaryExpression(assignment) ? assignment.right : undefined;
}

function commonJsExport(statement: ts.Node): ts.Node[] {
  if (ts.isExportAssignment(statement)) return statement.isExportEquals ? [statement.expression] : [];
  const assignment = ts.isExpressionStatement(statement) ? statement.expression : statement;
  return ts.isBinaryExpression(assignment) && assignment.left.getText() === "module.exports" ? [assignment.right] : [];
}

function returnedValues(node: ts.Node): ts.Node[] {
  if (ts.isReturnStatement(node)) return node.expression ? [node.expression] : [];
  const values: ts.Node[] = [];
  if (!ts.isFunctionLikeDeclaration(node)) node.forEachChild((child) => void values.push(...returnedValues(child)));
  return values;
}

function isInstanceMethod(handle: TypeSymbol["declarations"][number]): boolean {
  const method = handle.kind === ts.SyntaxKind.MethodDeclaration ? handle.resolve() : undefined;
  if (!method || !ts.isClassLikeDeclaration(method.parent)) return false;
  return (ts.getCombinedModifierFlags(method) & ts.ModifierFlags.Static) === 0;
}
