import * as ts from "typescript/ast";
import { calleeName, nameText } from "../checker/constants.js";

type Range = { start: number; end: number };

/** An import or a `require` whose specifier is written out. The range is the specifier's. */
export interface Reference extends Range {
  specifier: string;
  kind: "import" | "dynamic" | "require";
  /** From `with { type: "…" }`, which ends at `attributesEnd`. */
  type: string | undefined;
  attributesEnd: number;
  /** The names that a static import asks for. */
  names: string[];
}

/** What a JavaScript module asks of its surroundings. */
export interface Scan {
  references: Reference[];
  /** For each specifier that is computed, the text that it starts with, and where that is. */
  computed: (Range & { head: string })[];
  importMetas: Range[];
  /** Strings that may be paths from the module's folder. */
  paths: string[];
  /** Which of `require`, `__dirname` and `__filename` the module uses and does not declare. */
  globals: Set<string>;
  /** The names that the module tests with `typeof`. */
  probed: Set<string>;
  functions: (Range & { name: string | undefined })[];
  /** The uses of the helper by which esbuild keeps functions' names. */
  nameHelpers: Range[];
  /** The module starts with "use strict". */
  isStrict: boolean;
  hasModuleSyntax: boolean;
  hasDefaultExport: boolean;
  hasTopLevelAwait: boolean;
  /** The module uses `import.meta.resolve`, or `require` as more than a call. */
  resolvesAtRunTime: boolean;
  /** The module starts a worker, or forks a process. */
  startsModules: boolean;
}

const COMMONJS_GLOBALS = ["require", "__dirname", "__filename"];
const JOINS_PATHS = ["join", "resolve", "URL"];

export function scanModule(file: ts.SourceFile): Scan {
  const scan: Scan = {
    ...{ references: [], computed: [], importMetas: [], paths: [], functions: [], nameHelpers: [] },
    ...{ globals: new Set<string>(), probed: new Set<string>() },
    ...{ hasModuleSyntax: false, hasDefaultExport: false, hasTopLevelAwait: false },
    ...{ resolvesAtRunTime: false, startsModules: false, isStrict: isStrictDirective(file.statements[0]) },
  };
  const declared = new Set<string>();

  function visit(node: ts.Node, inFunction: boolean): void {
    const isFunction = ts.isFunctionLikeDeclaration(node);
    if (ts.isIdentifier(node)) noteIdentifier(scan, node, declared);
    else if (ts.isStringLiteralLikeNode(node) && /^\.\.?\//.test(node.text)) notePath(scan, node);
    else if (ts.isTemplateTail(node) || ts.isTemplateMiddle(node)) scan.paths.push(...pathAfterFolder(node.text));
    else if (ts.isCallExpression(node) || ts.isNewExpression(node)) noteCall(scan, node);
    else if (ts.isMetaProperty(node) && node.keywordToken === ts.SyntaxKind.ImportKeyword) noteMeta(scan, node);
    else if (isFunction || ts.isClassLikeDeclaration(node))
      scan.functions.push({ ...rangeOf(node), name: nameOf(node) });
    else if (ts.isAwaitExpression(node) || (ts.isForOfStatement(node) && node.awaitModifier))
      scan.hasTopLevelAwait ||= !inFunction;
    node.forEachChild((child) => visit(child, inFunction || isFunction));
  }

  for (const statement of file.statements) {
    noteStatement(scan, statement);
    visit(statement, false);
  }
  for (const name of declared) scan.globals.delete(name);
  // A `require` of the module's own, such as one from `createRequire`, has its own idea of where paths start.
  if (declared.has("require")) {
    const own = scan.references.filter(({ kind }) => kind === "require");
    scan.paths.push(...own.map(({ specifier }) => specifier).filter((path) => path.startsWith(".")));
    scan.references = scan.references.filter(({ kind }) => kind !== "require");
  }
  return scan;
}

function isStrictDirective(node: ts.Node | undefined): boolean {
  const value = node && ts.isExpressionStatement(node) ? node.expression : undefined;
  return value !== undefined && ts.isStringLiteral(value) && value.text === "use strict";
}

function noteStatement(scan: Scan, node: ts.Node): void {
  const flags = ts.isVariableStatement(node) ? 0 : ts.getCombinedModifierFlags(node as ts.Declaration);
  const modifiers = (node as { modifiers?: readonly ts.Node[] }).modifiers ?? [];
  const isLink = ts.isImportDeclaration(node) || ts.isExportDeclaration(node);
  const exported = ts.isExportDeclaration(node) ? node.exportClause : undefined;
  const names = exported && (ts.isNamedExports(exported) ? exported.elements : [exported]).map(({ name }) => name.text);
  scan.hasDefaultExport ||=
    ts.isExportAssignment(node) || (flags & ts.ModifierFlags.Default) !== 0 || Boolean(names?.includes("default"));
  scan.hasModuleSyntax ||=
    isLink || ts.isExportAssignment(node) || modifiers.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword);
  if (isLink && node.moduleSpecifier) noteSpecifier(scan, "import", node.moduleSpecifier, node.attributes);
}

function noteCall(scan: Scan, call: ts.CallExpression | ts.NewExpression): void {
  const { expression } = call;
  const [first, second] = call.arguments ?? [];
  if (!first) return;
  const name = calleeName(call) ?? "";
  scan.startsModules ||= name === "Worker" || name === "fork";
  if (expression.kind === ts.SyntaxKind.ImportKeyword) noteSpecifier(scan, "dynamic", first, second);
  else if (nameText(expression) === "require") noteSpecifier(scan, "require", first);
  else if (JOINS_PATHS.includes(name)) {
    const parts = (call.arguments ?? []).map(headOf);
    const written = parts.slice(parts[0] ? 0 : 1);
    const path = written.slice(0, written.includes("") ? written.indexOf("") : undefined).join("/");
    if (path) scan.paths.push(path);
  }
}

function noteSpecifier(scan: Scan, kind: Reference["kind"], node: ts.Node, attributes?: ts.Node): void {
  if (ts.isStringLiteralLikeNode(node)) {
    const type = /\btype"?: "(\w+)"/.exec(attributes?.getText() ?? "")?.[1];
    scan.references.push({
      ...rangeOf(node),
      specifier: node.text,
      kind,
      type,
      attributesEnd: (attributes ?? node).end,
      names: namesOf(node.parent),
    });
  } else scan.computed.push({ ...rangeOf(node), head: headOf(node) });
}

function namesOf(statement: ts.Node): string[] {
  const list = ts.isImportDeclaration(statement)
    ? statement.importClause?.namedBindings
    : ts.isExportDeclaration(statement) && statement.exportClause;
  if (!list || !(ts.isNamedImports(list) || ts.isNamedExports(list))) return [];
  return list.elements.map(({ propertyName, name }) => (propertyName ?? name).text);
}

function notePath(scan: Scan, literal: ts.StringLiteralLikeNode): void {
  if (scan.references.at(-1)?.end !== literal.end) scan.paths.push(literal.text);
}

function noteMeta(scan: Scan, node: ts.Node): void {
  scan.importMetas.push(rangeOf(node));
  scan.resolvesAtRunTime ||= ts.isPropertyAccessExpression(node.parent) && node.parent.name.text === "resolve";
}

function noteIdentifier(scan: Scan, node: ts.Identifier, declared: Set<string>): void {
  const { text, parent } = node;
  if (text === "__name" && ts.isCallExpression(parent)) scan.nameHelpers.push(rangeOf(node));
  if (!COMMONJS_GLOBALS.includes(text)) return;
  if ((parent as { name?: ts.Node }).name === node && !ts.isShorthandPropertyAssignment(parent)) {
    const isKey = ts.isPropertyAccessExpression(parent) || ts.isObjectLiteralExpression(parent.parent);
    if (!isKey && !ts.isClassLikeDeclaration(parent.parent)) declared.add(text);
  } else if (ts.isTypeOfExpression(parent)) scan.probed.add(text);
  else {
    scan.globals.add(text);
    const isCalled = ts.isCallExpression(parent) && parent.expression === node;
    const asksForMain = ts.isPropertyAccessExpression(parent) && parent.name.text === "main";
    scan.resolvesAtRunTime ||= text === "require" && !isCalled && !asksForMain;
  }
}

/** The text that a string expression is sure to start with. */
function headOf(node: ts.Node): string {
  if (ts.isStringLiteralLikeNode(node)) return node.text;
  if (ts.isTemplateExpression(node)) return node.head.text;
  const isSum = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.PlusToken;
  return isSum ? headOf(node.left) : "";
}

/** The path that follows a folder in a template, as in `${import.meta.dirname}/plugins/`. */
function pathAfterFolder(text: string): string[] {
  return /^\/[^/]/.test(text) ? [text.slice(1)] : [];
}

function nameOf(node: ts.Node): string | undefined {
  if (ts.isClassElement(node) || ts.isMethodDeclaration(node)) return undefined;
  const own = nameText((node as { name?: ts.Node }).name);
  return own ?? (ts.isVariableDeclaration(node.parent) ? nameText(node.parent.name) : undefined);
}

function rangeOf(node: ts.Node): Range {
  return { start: node.getStart(), end: node.end };
}
