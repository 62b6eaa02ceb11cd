import * as ts from "typescript/ast";
import { type Checker, ElementFlags, type Signature, type Type } from "typescript/sync";
import { initializerOf, nameText, unwrapped } from "./constants.js";
import { type FunctionNode, hasOwnParameters } from "./functions.js";
import { isLoose, type Parameter, parameterOf, withoutThis } from "./parameters.js";
import { presentMembersOf } from "./types.js";

/** A function as its type shows it, with the declarations that the type leads to. */
export interface Callable {
  /** The function that has its name and comment: the original, where this is a wrapper. */
  source: FunctionNode;
  type: Type;
  parameters: Parameter[];
  returns: Type;
  /** Its parameters are another function's, whatever the code that runs declares. */
  isWrapper: boolean;
  problem?: string;
}

const WRAPPERS_FOLLOWED = 8;

export const OVERLOADED = "it has overloads, and a tool has one signature. Use optional parameters or a union.";
const UNKNOWN =
  "its type does not say what its parameters are. Give a wrapper the type of what it wraps, as in " +
  "`<A extends unknown[], R>(fn: (...args: A) => R) => (...args: A) => R`, or write a typed function that calls it.";

/** `expression` is where the value comes from, which may show what it wraps. */
export function readCallable(checker: Checker, type: Type, expression?: ts.Node, depth = 0): Callable | undefined {
  const [only, ...others] = presentMembersOf(type);
  // Which of several functions it is, only the running code knows.
  if (!only || others.length > 0 || only.isTypeParameter()) return undefined;
  const signatures = only.getCallSignatures();
  const declaration = signatures[0]?.declaration?.resolve() as FunctionNode | undefined;
  if (!signatures[0] || !declaration || !hasOwnParameters(declaration)) return undefined;
  const returns = checker.getReturnTypeOfSignature(signatures[0]);
  const own: Callable = { source: declaration, type: only, parameters: [], returns, isWrapper: false };
  if (signatures.length > 1) return { ...own, problem: OVERLOADED };
  const parameters = expandParameters(checker, signatures[0], declaration);
  if (!parameters) return { ...own, problem: UNKNOWN };

  const given = expression && depth < WRAPPERS_FOLLOWED ? functionsGivenTo(checker, expression, depth + 1) : [];
  if (given.some(({ source }) => source === declaration)) {
    // A function that chooses among several gives one of them, and wraps none.
    const choices = given.filter((other) => checker.isTypeAssignableTo(other.type, only));
    return { ...own, parameters, isWrapper: choices.length <= 1 };
  }
  if (given.some((original) => losesTypes(parameters, original))) return { ...own, isWrapper: true, problem: UNKNOWN };

  // A tuple that was inferred from a function's parameters remembers their declarations.
  const borrowed = parameters.find(({ node }) => node && node.parent !== declaration && hasOwnParameters(node.parent));
  const matching = given.filter((original) => matches(parameters, original));
  const original = matching.length === 1 ? matching[0] : undefined;
  const isGeneric =
    declaration.parameters.some(({ dotDotDotToken }) => dotDotDotToken) ||
    parameters.some(({ node, type: instance }) => node && checker.getTypeAtLocation(node).id !== instance.id);
  if (original && isGeneric && (!borrowed || borrowed.node?.parent === original.source)) {
    const renamed = parameters.map(({ type: instance }, index) => ({ ...original.parameters[index], type: instance }));
    return { ...own, source: original.source, parameters: renamed as Parameter[], isWrapper: true };
  }
  if (parameters.some(({ node }) => !node)) return { ...own, problem: UNKNOWN };
  const source = (borrowed?.node?.parent as FunctionNode | undefined) ?? declaration;
  return { ...own, source, parameters, isWrapper: borrowed !== undefined };
}

/** With a rest parameter's tuple spread out. `undefined` when that has no end. */
function expandParameters(checker: Checker, signature: Signature, declaration: FunctionNode): Parameter[] | undefined {
  const nodes = withoutThis(declaration);
  const types = signature.getParameters().map((symbol) => checker.getTypeOfSymbol(symbol));
  const expanded = types.map((type, index): Parameter[] | undefined => {
    const node = nodes[index];
    if (node && !node.dotDotDotToken) return [parameterOf(node, index, type)];
    if (!type.isTupleType()) return undefined;
    const { elementFlags, labeledElementDeclarations: labels = [] } = type.getTarget();
    if (elementFlags.some((flags) => !(flags & ElementFlags.Fixed))) return undefined;
    const elements = checker.getTypeArguments(type).slice(0, elementFlags.length);
    return elements.map((element, at) => parameterOf(labels[at]?.resolve() as Parameter["node"], index + at, element));
  });
  return expanded.includes(undefined) ? undefined : (expanded.flat() as Parameter[]);
}

/** The functions among the arguments of the call that gives a value, as in `wrap(fn)`, `wrap(options)(fn)` and `fn.bind()`. */
function functionsGivenTo(checker: Checker, expression: ts.Node, depth: number): Callable[] {
  const node = unwrapped(expression);
  const initializer = ts.isIdentifier(node) && depth < WRAPPERS_FOLLOWED ? initializerOf(checker, node) : undefined;
  if (initializer) return functionsGivenTo(checker, initializer, depth + 1);
  if (!ts.isCallExpression(node)) return [];
  const { expression: callee } = node;
  const isBind = ts.isPropertyAccessExpression(callee) && nameText(callee.name) === "bind";
  return (isBind ? [callee.expression] : node.arguments)
    .flatMap((argument) => readCallable(checker, checker.getTypeAtLocation(argument), argument, depth) ?? [])
    .filter(({ problem }) => !problem);
}

/** Whether these are the original's parameters, or the first of them, by their types. */
function matches(parameters: Parameter[], original: Callable): boolean {
  const keyOf = (type: Type | undefined): string => String(type && presentMembersOf(type).map(({ id }) => id));
  const rest = original.parameters.slice(parameters.length);
  return (
    rest.every(({ isOptional }) => isOptional) &&
    parameters.every(({ type }, index) => keyOf(type) === keyOf(original.parameters[index]?.type))
  );
}

/** As in `(input: any) => original(input)`. */
function losesTypes(parameters: Parameter[], original: Callable): boolean {
  const needed = original.parameters.filter(({ isOptional }) => !isOptional).length;
  return parameters.length >= Math.max(needed, 1) && parameters.every(isLoose) && !original.parameters.every(isLoose);
}
