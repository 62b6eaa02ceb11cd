import * as ts from "typescript/ast";
import type { Checker, Program } from "typescript/sync";
import { type SignatureTable, signatureMarker } from "../../../runtime/extension/signatures.js";
import { SDK_NAME } from "../../../runtime/manifest/own-package.js";
import { hashOf } from "../../../runtime/modules/fingerprint.js";
import { setOwn } from "../../../runtime/protocol/json.js";
import { SCRIPT } from "../bundle.js";
import { constantOf } from "./constants.js";
import { calleeName, commentHolders, type FunctionNode, isMakerCall, optionOf, scanFile } from "./functions.js";
import { docOf, summaryOf } from "./jsdoc.js";
import { declarationBeside } from "./project.js";
import { readSignature, resultSchema } from "./signature.js";

type Insertion = [position: number, text: string];

/** Reads every function that could be a tool, and gives the sources with each one's marker in it. */
export function readSignatures(
  program: Program,
  sources: string[],
  root: string,
  packageName: string,
): { table: SignatureTable; marked: Map<string, string> } {
  const { checker } = program.getProject();
  const table: SignatureTable = { signatures: {}, errors: {} };
  const marked = new Map<string, string>();
  for (const path of sources.filter((source) => SCRIPT.test(source))) {
    const file = program.getSourceFile(path);
    if (!file) continue;
    const beside = declarationBeside(path);
    const declarations = beside ? program.getSourceFile(beside) : undefined;
    const { functions, calls } = scanFile(file);
    const insertions = functions.flatMap((fn) => {
      const signature = readSignature(checker, fn, root, declarations);
      const id = hashOf(JSON.stringify(signature)).slice(0, 12);
      table.signatures[id] = signature;
      return markBody(fn, signatureMarker(packageName, id));
    });
    for (const call of calls) {
      if (calleeName(call) === "declareError") noteDeclaredError(checker, call, table);
      if (isMakerCall(call) && file.text.includes(SDK_NAME)) insertions.push(...describeFromComment(call));
    }
    marked.set(path, withInsertions(file.text, insertions));
  }
  return { table, marked };
}

/** No line moves, so stack traces stay true. */
function markBody(fn: FunctionNode, marker: string): Insertion[] {
  const body = fn.body as ts.Node;
  if (ts.isBlock(body)) return [[body.end - 1, `;${marker}`]];
  return [
    [body.getStart(), "{return "],
    [body.end, `;${marker}}`],
  ];
}

/** In `tool({ run: elsewhere })` no function of the call's own can carry the comment above it. */
function describeFromComment(call: ts.CallExpression): Insertion[] {
  const body = optionOf(call, "run") ?? optionOf(call, "command");
  const description = commentHolders(call).map(docOf).map(summaryOf).find(Boolean);
  if (!body || !description || ts.isMethodDeclaration(body) || optionOf(call, "description")) return [];
  return [[body.parent.getStart() + 1, `description: ${JSON.stringify(description)},`]];
}

function noteDeclaredError(checker: Checker, call: ts.CallExpression, { errors }: SignatureTable): void {
  const name = call.arguments[0] && constantOf(checker, call.arguments[0]);
  const [payload] = call.typeArguments ?? [];
  const schema = payload && resultSchema(checker, checker.getTypeFromTypeNode(payload));
  if (typeof name === "string" && schema) setOwn(errors, name, schema);
}

function withInsertions(text: string, insertions: Insertion[]): string {
  let result = "";
  let copied = 0;
  for (const [position, inserted] of insertions.toSorted(([a], [b]) => a - b)) {
    result += text.slice(copied, position) + inserted;
    copied = position;
  }
  return result + text.slice(copied);
}
