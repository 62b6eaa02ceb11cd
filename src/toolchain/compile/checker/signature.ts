import { isDeepStrictEqual } from "node:util";
import * as ts from "typescript/ast";
import type { Checker, Type } from "typescript/sync";
import type { Signature } from "../../../runtime/extension/signatures.js";
import { portablePath } from "../../../runtime/modules/record.js";
import type { JsonSchema } from "../../../runtime/protocol/wire.js";
import { schemaForModels } from "../../../runtime/schema/walk.js";
import { nameText } from "./constants.js";
import { commentHolders, declaredName, type FunctionNode, makerCallOf, optionOf } from "./functions.js";
import { docOf, parameterDocs, summaryOf } from "./jsdoc.js";
import { readParameters } from "./parameters.js";
import { SchemaWriter } from "./type-schema.js";
import { Unsupported } from "./types.js";

/** `declarations` is the `.d.ts` beside a JavaScript file, which has the types that its compiler removed. */
export function readSignature(
  checker: Checker,
  fn: FunctionNode,
  root: string,
  declarations?: ts.SourceFile,
): Signature {
  const file = fn.getSourceFile();
  const maker = makerCallOf(fn);
  const ownName = ts.isFunctionExpression(fn) ? nameText(fn.name) : undefined;
  const name = ownName ?? declaredName(maker ?? fn);
  const twins = name && declarations && !maker ? declaredFunctions(declarations, name) : [];
  const typedAs = twins[0] ?? fn;
  const docs = [...commentHolders(fn), ...(maker ? commentHolders(maker) : []), ...twins].map(docOf);
  const signature: Signature = {
    name,
    description: docs.map(summaryOf).find(Boolean),
    at: `${portablePath(root, file.fileName)}:${file.getLineAndCharacterOfPosition(fn.getStart()).line + 1}`,
    output: resultSchema(
      checker,
      checker.getReturnTypeOfSignature(checker.getSignatureFromDeclaration(typedAs)),
      typedAs,
    ),
  };
  if (maker && optionOf(maker, "input")) return signature;
  if (!ts.isArrowFunction(fn) && fn.asteriskToken) {
    return {
      ...signature,
      problem: "it is a generator, and a tool gives one result. Return an array, or use `streams`.",
    };
  }
  if (twins.length > 1 || isOverloaded(fn)) {
    return {
      ...signature,
      problem: "it has overloads, and a tool has one signature. Use optional parameters or a union.",
    };
  }
  try {
    const described = new Map(docs.toReversed().flatMap((doc) => [...parameterDocs(doc)]));
    const { input, slots, warnings } = readParameters(checker, fn, typedAs, described);
    const forModels = schemaForModels(input);
    const parameters = isDeepStrictEqual(forModels, input) ? undefined : forModels;
    return { ...signature, input, parameters, slots, warnings: warnings.length > 0 ? warnings : undefined };
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    const [parameter, ...path] = error.path;
    return {
      ...signature,
      problem: `parameter "${parameter}"${path.length > 0 ? ` at ${path.join(".")}` : ""} ${error.message}.`,
    };
  }
}

/** `undefined` when the type says nothing. */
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
