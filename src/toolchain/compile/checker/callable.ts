import * as ts from "typescript/ast";
import { type Checker, ElementFlags, type Signature, type Type } from "typescript/sync";
import { calleeName, constInitializer, initializerOf, symbolOf, unwrapped } from "./constants.js";
import { type FunctionNode, hasOwnParameters } from "./functions.js";
import { isLoose, type Parameter, parameterOf, withoutThis } from "./parameters.js";
import { presentMembersOf } from "./types.js";

/** A function as its type shows it, with the declarations that the type leads to. */
export interface Callable {
  /** The function that has its name and comment: the original, where this is a wrapper. */
  source: FunctionNode;
  type: Type;
  parameters: Parameter[];
  /** The same parameters as its type declares them, before they took the original's names. */
  declared: Parameter[];
  returns: Type;
  /** The parameters are another function's, whatever the code that runs declares. */
  isWrapper: boolean;
  /** The function is made of several, so the comment and the defaults of one do not describe it. */
  joinsSeveral?: boolean;
  problem?: string;
}

/** A function that a wrapper is given. `order` has, for each of the wrapper's parameters, which of this one's it is. */
type Given = Callable & { order: number[] | undefined };

const WRAPPERS_FOLLOWED = 8;
const CONSTANTS_FOLLOWED = 8;

export const OVERLOADED = "it has overloads, and a tool has one signature. Use optional parameters or a union.";
const CHOSEN =
  "which function it wraps is decided at run time, so its parameters are unknown. Wrap each function where it is " +
  "named, as in `safe ? wrap(a) : wrap(b)`, or use middleware.";
const UNKNOWN =
  "its type does not say what its parameters are. Give a wrapper the type of what it wraps, as in " +
  "`<A extends unknown[], R>(fn: (...args: A) => R) => (...args: A) => R`, or write a typed function that calls it.";

/** `expression` is where the value comes from, which may show what it wraps. */
export function readCallable(checker: Checker, type: Type, expression?: ts.Node, depth = 0): Callable | undefined {
  const [only, ...others] = presentMembersOf(type);
  // Only the running code knows which function of a union the value is.
  if (!only || others.length > 0 || only.isTypeParameter()) return undefined;
  const signatures = only.getCallSignatures();
  const declaration = signatures[0]?.declaration?.resolve() as FunctionNode | undefined;
  if (!signatures[0] || !declaration || !hasOwnParameters(declaration)) return undefined;
  const returns = checker.getReturnTypeOfSignature(signatures[0]);
  const own: Callable = { source: declaration, type: only, parameters: [], declared: [], returns, isWrapper: false };
  if (signatures.length > 1) return { ...own, problem: OVERLOADED };
  const parameters = expandParameters(checker, signatures[0], declaration);
  if (!parameters) return { ...own, problem: UNKNOWN };

  const given = expression && depth < WRAPPERS_FOLLOWED ? functionsGivenTo(checker, expression, depth + 1) : [];
  if (given.some((original) => losesTypes(parameters, original))) return { ...own, isWrapper: true, problem: UNKNOWN };
  const callable = withOriginal(checker, { ...own, parameters, declared: parameters }, given);
  // Functions of the same shape have one type, which leads to the first of them.
  const isUnsure = callable.source.body && expression && isChosenAtRunTime(checker, expression);
  return isUnsure ? { ...callable, problem: CHOSEN } : callable;
}

/** Takes names and comments from the function that this one wraps, where its type shows which that is. */
function withOriginal(checker: Checker, own: Callable, given: Given[]): Callable {
  const { source: declaration, parameters } = own;
  if (given.some(({ source }) => source === declaration)) {
    // A wrapper that is given several functions of its own type may give back any of them.
    const joins = joinsSeveral(checker, own, declaration, given);
    return { ...own, isWrapper: !joins, joinsSeveral: joins };
  }

  // A tuple that was inferred from a function's parameters remembers their declarations.
  const lender = parameters.find(({ node }) => node && node.parent !== declaration && hasOwnParameters(node.parent))
    ?.node?.parent;
  const isGeneric =
    declaration.parameters.some(({ dotDotDotToken }) => dotDotDotToken) ||
    parameters.some(({ node, type: instance }) => node && checker.getTypeAtLocation(node).id !== instance.id);
  const matching = given.flatMap((original) => {
    const passed = lender ? byDeclaration(parameters, original) : isGeneric && byType(parameters, original);
    return passed ? [{ source: original.source, parameters: passed }] : [];
  });
  const found = matching.length === 1 ? matching[0] : lender && { source: lender as FunctionNode, parameters };
  if ((found ?? own).parameters.some(({ node }) => !node)) return { ...own, problem: UNKNOWN };
  return found
    ? { ...own, ...found, isWrapper: true, joinsSeveral: joinsSeveral(checker, own, found.source, given) }
    : own;
}

/**
 * Whether a wrapper joins the original with another function: one that could replace it, or any if the result changes.
 */
function joinsSeveral(checker: Checker, { type, returns }: Callable, original: FunctionNode, given: Given[]): boolean {
  const resultOf = (result: Type): number => (checker.getAwaitedType(result) ?? result).id;
  const changesResult = given.some((one) => one.source === original && resultOf(one.returns) !== resultOf(returns));
  return given.some((one) => one.source !== original && (changesResult || checker.isTypeAssignableTo(one.type, type)));
}

/** A signature's parameters, with a rest parameter's tuple spread out. `undefined` when that has no end. */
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
function functionsGivenTo(checker: Checker, expression: ts.Node, depth: number): Given[] {
  const node = unwrapped(expression);
  const initializer = ts.isIdentifier(node) && depth < WRAPPERS_FOLLOWED ? initializerOf(checker, node) : undefined;
  if (initializer) return functionsGivenTo(checker, initializer, depth + 1);
  if (!ts.isCallExpression(node)) return [];
  return operandsOf(node).flatMap((argument, index) => {
    const callable = readCallable(checker, checker.getTypeAtLocation(argument), argument, depth);
    return callable && !callable.problem ? [{ ...callable, order: orderOfParameters(checker, node, index) }] : [];
  });
}

/** Read from the wrapper's type parameters: `<A, B>(fn: (a: A, b: B) => R) => (b: B, a: A) => R` gives 1, 0. */
function orderOfParameters(checker: Checker, call: ts.CallExpression, index: number): number[] | undefined {
  const wrapper = checker.getResolvedSignature(call).declaration?.resolve() as FunctionNode | undefined;
  const parameter = wrapper && hasOwnParameters(wrapper) ? withoutThis(wrapper)[index] : undefined;
  if (!wrapper || !parameter) return undefined;
  const keysOf = (type: Type): string[] | undefined => {
    const [signature] = type.getCallSignatures();
    if (!signature || signature.hasRestParameter) return undefined;
    return signature.getParameters().map((symbol) => keyOf(checker.getTypeOfSymbol(symbol)));
  };
  const taken = keysOf(checker.getTypeAtLocation(parameter));
  const offered = keysOf(checker.getReturnTypeOfSignature(checker.getSignatureFromDeclaration(wrapper)));
  return taken && offered?.map((key) => (taken.indexOf(key) === taken.lastIndexOf(key) ? taken.indexOf(key) : -1));
}

/** The original's parameter in place of each one that was inferred from it. */
function byDeclaration(parameters: Parameter[], original: Given): Parameter[] | undefined {
  const places = parameters.map(({ node }) => original.declared.findIndex((other) => node && other.node === node));
  if (places.every((place) => place === -1)) return undefined;
  return parameters.map((own, index) => ({ ...(original.parameters[places[index] as number] ?? own), type: own.type }));
}

/** The original's parameter for each of the wrapper's, if their types agree. */
function byType(parameters: Parameter[], { parameters: originals, order }: Given): Parameter[] | undefined {
  if (!order && !originals.slice(parameters.length).every(({ isOptional }) => isOptional)) return undefined;
  const passed = parameters.flatMap(({ type }, index) => {
    const original = originals[order?.[index] ?? index];
    return original && keyOf(original.type) === keyOf(type) ? [{ ...original, type }] : [];
  });
  return passed.length === parameters.length ? passed : undefined;
}

function keyOf(type: Type): string {
  return String(presentMembersOf(type).map(({ id }) => id));
}

/** Whether a wrapper hides the original's types, as `(input: any) => original(input)` does. */
function losesTypes(parameters: Parameter[], original: Callable): boolean {
  const needed = original.parameters.filter(({ isOptional }) => !isOptional).length;
  return parameters.length >= Math.max(needed, 1) && parameters.every(isLoose) && !original.parameters.every(isLoose);
}

/** What a call may wrap: its arguments, or the function that it binds. */
function operandsOf(call: ts.CallExpression): readonly ts.Node[] {
  const { expression: callee } = call;
  return ts.isPropertyAccessExpression(callee) && calleeName(call) === "bind" ? [callee.expression] : call.arguments;
}

/** Whether an expression gives, or wraps, one of several functions: by a condition, an index, a variable or a loop. */
function isChosenAtRunTime(checker: Checker, expression: ts.Node, followed = 0): boolean {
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
