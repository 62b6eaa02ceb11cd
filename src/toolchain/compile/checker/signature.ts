import { isDeepStrictEqual } from "node:util";
import * as ts from "typescript/ast";
import type { Checker, Type } from "typescript/sync";
import { GENERATOR, type Signature } from "../../../core/extension/signatures.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { schemaForModels } from "../../../core/schema/walk.js";
import { portablePath } from "../../../start/modules/record.js";
import { type Callable, OVERLOADED } from "./callable.js";
import { nameText } from "./constants.js";
import { commentHolders, declaredName, type FunctionNode, makerCallOf, optionOf } from "./functions.js";
import { commentsOn, type Doc, docOf, parameterDocs } from "./jsdoc.js";
import { type Defaults, isLoose, type Parameter, parameterOf, readParameters, withoutThis } from "./parameters.js";
import type { SdkCalls } from "./sdk-calls.js";
import { SchemaWriter } from "./type-schema.js";
import { Unsupported } from "./types.js";

type Docs = (Doc | undefined)[];

/** Reads a signature from a function's own source. `declarations` is the `.d.ts` beside a JavaScript file. */
export function readSignature(
  checker: Checker,
  sdk: SdkCalls,
  fn: FunctionNode,
  root: string,
  declarations?: ts.SourceFile,
): Signature {
  const maker = makerCallOf(fn, sdk);
  const name = ownName(fn) ?? declaredName(maker ?? fn);
  const twins = name && declarations && !maker ? declaredFunctions(declarations, name) : [];
  const typedAs = twins[0] ?? fn;
  const docs = [...commentHolders(fn), ...(maker ? commentHolders(maker) : []), ...twins].map(docOf);
  const returns = checker.getReturnTypeOfSignature(checker.getSignatureFromDeclaration(typedAs));
  const signature: Signature = {
    name,
    ...commentsOn(docs),
    at: placeOf(root, fn),
    output: resultSchema(checker, returns, typedAs),
  };
  if (maker && optionOf(maker, "input")) return signature;
  const problem = twins.length > 1 || isOverloaded(fn) ? OVERLOADED : problemOfBody(fn);
  if (problem) return { ...signature, problem };
  const typedNodes = withoutThis(typedAs);
  const parameters = withoutThis(fn).map((node, index) => {
    const typed = typedNodes[index] ?? node;
    return parameterOf(node, index, checker.getTypeAtLocation(typed), typed);
  });
  const hasDefaults = parameters.some(({ node }) => node?.initializer);
  const mayWrap = hasDefaults ? false : isCast(fn) || (parameters.length > 0 && parameters.every(isLoose)) || undefined;
  return { ...signature, mayWrap, ...argumentsOf(checker, parameters, typedAs, docs, "filled") };
}

/**
 * Reads a signature from a function's type. `label`, from the place that lists it, overrides the function's own words.
 */
export function signatureOfCallable(
  checker: Checker,
  root: string,
  callable: Callable,
  label: { name?: string; docs: Docs; at: string },
): Signature {
  const { source, parameters, returns, isWrapper, joinsSeveral, problem } = callable;
  const docs = [...label.docs, ...commentHolders(source).map(docOf)];
  const signature: Signature = {
    name: label.name ?? ownName(source) ?? declaredName(source),
    ...commentsOn(joinsSeveral ? label.docs : docs),
    at: problem || source.getSourceFile().isDeclarationFile ? label.at : placeOf(root, source),
    output: resultSchema(checker, returns, source),
    overrides: overridesOf(callable),
  };
  const refusal = problem ?? (isWrapper ? undefined : problemOfBody(source));
  if (refusal) return { ...signature, problem: refusal };
  return { ...signature, ...argumentsOf(checker, parameters, source, docs, joinsSeveral ? "unknown" : "shown") };
}

function overridesOf({ source, isWrapper, joinsSeveral, problem }: Callable): Signature["overrides"] {
  if (isWrapper) return problem ? "wrappers" : "always";
  // The type names one function, so a vaguer signature found on the running value gives way to this one.
  return source.body && !problem && !joinsSeveral ? "wrappers" : undefined;
}

function argumentsOf(
  checker: Checker,
  list: Parameter[],
  owner: FunctionNode,
  docs: Docs,
  defaults: Defaults,
): Partial<Signature> {
  try {
    const described = new Map(docs.toReversed().flatMap((doc) => [...parameterDocs(doc)]));
    const { input, slots, warnings } = readParameters(new SchemaWriter(checker, "arguments", owner), list, {
      docs: described,
      defaults,
    });
    const forModels = schemaForModels(input);
    const parameters = isDeepStrictEqual(forModels, input) ? undefined : forModels;
    return { input, parameters, slots, warnings: warnings.length > 0 ? warnings : undefined };
  } catch (error) {
    if (error instanceof Unsupported) return { problem: `${error.message}.` };
    throw error;
  }
}

/** `undefined` when the type says nothing, or is too large to be of use. */
export function resultSchema(checker: Checker, type: Type, owner?: ts.Node): JsonSchema | undefined {
  const writer = new SchemaWriter(checker, "result", owner);
  try {
    const schema = writer.document(writer.resultSchema(checker.getAwaitedType(type) ?? type));
    return Object.keys(schema).length > 0 ? schema : undefined;
  } catch (error) {
    if (error instanceof Unsupported) return undefined;
    throw error;
  }
}

export function placeOf(root: string, node: ts.Node): string {
  const file = node.getSourceFile();
  return `${portablePath(root, file.fileName)}:${file.getLineAndCharacterOfPosition(node.getStart()).line + 1}`;
}

function isCast({ parent }: ts.Node): boolean {
  return ts.isAsExpression(parent) || (ts.isParenthesizedExpression(parent) && isCast(parent));
}

function ownName(fn: FunctionNode): string | undefined {
  return ts.isFunctionExpression(fn) ? nameText(fn.name) : undefined;
}

function problemOfBody(fn: FunctionNode): string | undefined {
  if (!ts.isArrowFunction(fn) && fn.asteriskToken) return GENERATOR;
  if (withoutThis(fn).length > 0 || !fn.body || !readsArguments(fn)) return undefined;
  return "it reads `arguments`, which has no names for a model to use. Declare its parameters.";
}

function readsArguments(fn: FunctionNode): boolean {
  const reads = (node: ts.Node): boolean =>
    ts.isIdentifier(node)
      ? node.text === "arguments" && (node.parent as { name?: ts.Node }).name !== node
      : (ts.isArrowFunction(node) || !ts.isFunctionLikeDeclaration(node)) && Boolean(node.forEachChild(reads));
  return fn.getText().includes("arguments") && reads(fn.body as ts.Node);
}

function isOverloaded(fn: FunctionNode): boolean {
  if (!ts.isFunctionDeclaration(fn)) return false;
  // Overloads stand right before the implementation, so only a function without a body there can be one.
  const { statements = [] } = fn.parent as { statements?: readonly ts.Node[] };
  const before = statements[statements.indexOf(fn) - 1];
  return (
    before !== undefined &&
    ts.isFunctionDeclaration(before) &&
    !before.body &&
    nameText(before.name) === nameText(fn.name)
  );
}

function declaredFunctions(declarations: ts.SourceFile, name: string): FunctionNode[] {
  return declarations.statements.flatMap((statement) => {
    if (ts.isFunctionDeclaration(statement)) return nameText(statement.name) === name ? [statement] : [];
    if (!ts.isVariableStatement(statement)) return [];
    const type = statement.declarationList.declarations.find((variable) => nameText(variable.name) === name)?.type;
    return type && ts.isFunctionTypeNode(type) ? [type as unknown as FunctionNode] : [];
  });
}
