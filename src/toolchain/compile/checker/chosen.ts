import * as ts from "typescript/ast";
import type { Checker } from "typescript/sync";
import { calleeName, constInitializer, symbolOf, unwrapped } from "./constants.js";

const CONSTANTS_FOLLOWED = 8;

/** What a call may wrap: its arguments, or the function that it binds. */
export function operandsOf(call: ts.CallExpression): readonly ts.Node[] {
  const { expression: callee } = call;
  return ts.isPropertyAccessExpression(callee) && calleeName(call) === "bind" ? [callee.expression] : call.arguments;
}

/** Whether an expression gives, or wraps, one of several functions: by a condition, an index, a variable or a loop. */
export function isChosenAtRunTime(checker: Checker, expression: ts.Node, followed = 0): boolean {
  const node = unwrapped(expression);
  if (ts.isConditionalExpression(node) || ts.isBinaryExpression(node) || ts.isElementAccessExpression(node))
    return true;
  if (ts.isCallExpression(node)) {
    const functions = operandsOf(node).filter((one) => checker.getTypeAtLocation(one).getCallSignatures().length > 0);
    return functions.some((one) => isChosenAtRunTime(checker, one, followed));
  }
  if (!ts.isIdentifier(node) && !ts.isPropertyAccessExpression(node)) return false;
  const declaration = symbolOf(checker, node)?.declarations[0]?.resolve();
  if (!declaration || ts.isIndexSignatureDeclaration(declaration) || ts.isMappedTypeNode(declaration)) return true;
  if (declaration.getSourceFile().isDeclarationFile) return false;
  if (!ts.isVariableDeclaration(declaration)) return ts.isParameterDeclaration(declaration);
  const initializer = constInitializer(declaration);
  return !initializer || (followed < CONSTANTS_FOLLOWED && isChosenAtRunTime(checker, initializer, followed + 1));
}
