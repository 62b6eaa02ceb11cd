import * as ts from "typescript/ast";
import { calleeName, isWrapper, nameText } from "./constants.js";
import type { SdkCalls } from "./sdk-calls.js";

export type FunctionNode = ts.FunctionDeclaration | ts.FunctionExpression | ts.ArrowFunction | ts.MethodDeclaration;

const TAKES_CALLBACKS = new Set([
  ...[
    "map",
    "flatMap",
    "filter",
    "forEach",
    "find",
    "findIndex",
    "some",
    "every",
    "reduce",
    "sort",
    "toSorted",
    "from",
  ],
  ...["then", "catch", "finally", "Promise", "on", "once", "addEventListener", "replace", "replaceAll"],
  ...["setTimeout", "setInterval", "setImmediate"],
]);

/**
 * Which functions become tools is known only at run time, so this finds all that could: those used as values.
 * Inner functions come before the ones around them.
 */
export function scanFile(
  file: ts.SourceFile,
  sdk: SdkCalls,
): { functions: FunctionNode[]; calls: ts.CallExpression[] } {
  const functions: FunctionNode[] = [];
  const calls: ts.CallExpression[] = [];
  const valueUses = new Set<string>();
  function visit(node: ts.Node): void {
    node.forEachChild(visit);
    if (isFunctionNode(node) && node.body) functions.push(node);
    else if (ts.isCallExpression(node)) calls.push(node);
    else if (ts.isIdentifier(node) && isUsedAsValue(node)) valueUses.add(node.text);
  }
  visit(file);
  return { functions: functions.filter((fn) => couldBeTool(fn, valueUses, sdk)), calls };
}

export function isFunctionNode(node: ts.Node): node is FunctionNode {
  return (
    ts.isFunctionDeclaration(node) ||
    ts.isFunctionExpression(node) ||
    ts.isArrowFunction(node) ||
    ts.isMethodDeclaration(node)
  );
}

/** A function, or the type or the signature of one. */
export function hasOwnParameters(node: ts.Node): boolean {
  return "parameters" in node && Array.isArray((node as FunctionNode).parameters);
}

function isUsedAsValue(name: ts.Identifier): boolean {
  const { parent } = name;
  if (ts.isCallExpression(parent)) return parent.expression !== name;
  return !((ts.isFunctionDeclaration(parent) || ts.isVariableDeclaration(parent)) && parent.name === name);
}

function couldBeTool(fn: FunctionNode, valueUses: Set<string>, sdk: SdkCalls): boolean {
  const holder = holderOf(fn);
  if (ts.isFunctionDeclaration(holder) || ts.isVariableDeclaration(holder)) {
    return hasModifier(holder, ts.ModifierFlags.Export) || valueUses.has(nameText(holder.name) ?? "");
  }
  if (ts.isCallExpression(holder) || ts.isNewExpression(holder)) return !TAKES_CALLBACKS.has(calleeName(holder) ?? "");
  if (makerCallOf(fn, sdk)) return ["run", "args"].includes(nameText((holder as ts.PropertyAssignment).name) ?? "");
  // An instance's methods are read from its type, where it is listed.
  return (
    !ts.isMethodDeclaration(fn) || ts.isObjectLiteralExpression(fn.parent) || hasModifier(fn, ts.ModifierFlags.Static)
  );
}

function hasModifier(node: ts.Declaration, flag: ts.ModifierFlags): boolean {
  return (ts.getCombinedModifierFlags(node) & flag) !== 0;
}

/** The declaration, property or call that holds a function or another expression. */
function holderOf(node: ts.Node): ts.Node {
  if (ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || ts.isMethodSignatureDeclaration(node))
    return node;
  return isWrapper(node.parent) ? holderOf(node.parent) : node.parent;
}

/** The `tool({ … })` or `program({ … })` that has this function as one of its options. */
export function makerCallOf(fn: FunctionNode, sdk: SdkCalls): ts.CallExpression | undefined {
  const options = holderOf(fn).parent;
  const call = options && ts.isObjectLiteralExpression(options) ? holderOf(options) : undefined;
  return call && sdk.isMaker(call) ? call : undefined;
}

export function optionOf({ arguments: [options] }: ts.CallExpression, name: string): ts.Node | undefined {
  return propertyNamed(options, name);
}

export function propertyNamed(object: ts.Node | undefined, name: string): ts.Node | undefined {
  if (!object || !ts.isObjectLiteralExpression(object)) return undefined;
  return object.properties.find((property) => nameText((property as ts.PropertyAssignment).name) === name);
}

/** The name that a function, or the call that makes a tool, is declared under. */
export function declaredName(node: ts.Node): string | undefined {
  const holder = holderOf(node);
  if (ts.isBinaryExpression(holder)) {
    const name = ts.isPropertyAccessExpression(holder.left) ? nameText(holder.left.name) : nameText(holder.left);
    return name === "exports" ? undefined : name;
  }
  const isNamed =
    ts.isVariableDeclaration(holder) || ts.isPropertyAssignment(holder) || ts.isPropertyDeclaration(holder);
  return isNamed || holder === node ? nameText((holder as ts.VariableDeclaration).name) : undefined;
}

/** The places where a node's comment may stand, nearest first. */
export function commentHolders(node: ts.Node): ts.Node[] {
  const holder = holderOf(node);
  if (ts.isVariableDeclaration(holder)) return [node, holder, holder.parent.parent];
  const isStatementOrKey =
    ts.isPropertyAssignment(holder) ||
    ts.isPropertyDeclaration(holder) ||
    ts.isPropertySignatureDeclaration(holder) ||
    ts.isExportAssignment(holder);
  return isStatementOrKey || ts.isBinaryExpression(holder) ? [node, holder] : [node];
}
