import { resolve } from "node:path";
import * as ts from "typescript/ast";
import type { Checker, Program } from "typescript/sync";
import {
  LISTED_FUNCTION,
  type ListedAs,
  type Signature,
  type SignatureTable,
  signatureKey,
  signatureMarker,
} from "../../../runtime/extension/signatures.js";
import { readPackageJson } from "../../../runtime/manifest/package-json.js";
import type { CompileRequest } from "../../../runtime/modules/record.js";
import { setOwn } from "../../../runtime/protocol/json.js";
import { hashOf } from "../../../runtime/util/hash.js";
import type { Edit } from "../edits.js";
import { constantOf } from "./constants.js";
import { commentHolders, declaredName, type FunctionNode, optionOf, scanFile } from "./functions.js";
import { commentsOn, docOf } from "./jsdoc.js";
import { ListedExpressions } from "./listed-expressions.js";
import { type ListedType, readListedType } from "./listed-types.js";
import { declarationBeside } from "./project.js";
import { SdkCalls } from "./sdk-calls.js";
import { placeOf, readSignature, resultSchema } from "./signature.js";

/** Text to put around a node. */
type Wrapping = { node: ts.Node; before: string; after: string; end?: number };

/**
 * Reads every function that could be a tool, and the types of what is listed as one. The edits put into each source what
 * lets the running code find them. No line moves, so stack traces stay true.
 */
export function readSignatures(
  program: Program,
  sources: string[],
  { root, tools, isForVite }: CompileRequest,
): { table: SignatureTable; edits: Map<string, Edit[]> } {
  const { checker } = program.getProject();
  const packageName = readPackageJson(root)?.name ?? "";
  const table: SignatureTable = { signatures: {}, errors: {} };
  const sdk = new SdkCalls(checker);
  const listed = new ListedExpressions(checker, sdk, sources);
  const wrappings: Wrapping[] = [];

  function store(signature: Signature): string {
    const id = hashOf(JSON.stringify(signature)).slice(0, 12);
    table.signatures[id] = signature;
    return signatureKey(packageName, id);
  }
  function stored({ signature, members, isOffered }: ListedType): ListedAs {
    const inner =
      members && Object.entries(members).map(([name, member]): [string, ListedAs] => [name, stored(member)]);
    return { key: signature && store(signature), members: inner, isOffered };
  }

  for (const path of sources) {
    const file = program.getSourceFile(path);
    if (!file) continue;
    const beside = declarationBeside(path);
    const declarations = beside ? program.getSourceFile(beside) : undefined;
    const { functions, calls } = scanFile(file, sdk);
    for (const fn of functions) {
      const marker = signatureMarker(store(readSignature(checker, sdk, fn, root, declarations)));
      wrappings.push((isForVite ? markWithDirective : markBody)(fn, marker));
    }
    for (const call of calls) {
      const called = sdk.functionOf(call);
      if (called === "declareError") noteDeclaredError(checker, call, table);
      else if (called === "toolset" || called === "add") listed.add(call.arguments[0] as ts.Node);
      else if (called) {
        const body = optionOf(call, "run") ?? optionOf(call, "args");
        if (body) listed.add(body);
        const label = labelOfMaker(call, root);
        if (label) wrappings.push(markListed(call, stored({ signature: label })));
      }
    }
    if (tools && path === resolve(root, tools.entry)) listed.addExport(file, tools.exportName);
  }
  for (const expression of listed.found) {
    const type = readListedType(checker, root, expression);
    if (type) wrappings.push(markListed(expression, stored(type)));
  }
  for (const [expression, name] of isForVite ? listed.imported : []) {
    const type = readListedType(checker, root, expression);
    if (type?.signature && name !== "default") type.signature.name = name;
    if (type) wrappings.push(markListed(expression, stored(type), "__golemListedMock"));
  }
  return { table, edits: editsByFile(wrappings, isForVite ? "" : `\n${LISTED_FUNCTION}\n`) };
}

function markBody(fn: FunctionNode, marker: string): Wrapping {
  const body = fn.body as ts.Node;
  return ts.isBlock(body)
    ? { node: fn, before: "", after: `;${marker}`, end: body.end - 1 }
    : { node: body, before: "{return ", after: `;${marker}}` };
}

/** Other compilers drop or move a comment. They keep a directive, and coverage does not count one as a statement. */
function markWithDirective(fn: FunctionNode, marker: string): Wrapping {
  const body = fn.body as ts.Node;
  const directive = `${JSON.stringify(marker)};`;
  return ts.isBlock(body)
    ? { node: fn, before: "", after: directive, end: body.getStart() + 1 }
    : { node: body, before: `{${directive}return `, after: "}" };
}

function markListed(node: ts.Node, listedAs: ListedAs, helper = "__golemListed"): Wrapping {
  const key = ts.isShorthandPropertyAssignment(node.parent) ? `${node.getText()}: ` : "";
  return { node, before: `${key}${helper}(`, after: `, ${JSON.stringify(JSON.stringify(listedAs))})` };
}

/** In `tool({ run: elsewhere })` no function of the call's own can carry its name or the comment above it. */
function labelOfMaker(call: ts.CallExpression, root: string): Signature | undefined {
  const run = optionOf(call, "run");
  if (run && ts.isMethodDeclaration(run)) return undefined;
  const { description, hints } = commentsOn(commentHolders(call).map(docOf));
  const name = declaredName(call);
  if (!name && !description && !hints) return undefined;
  return { at: placeOf(root, call), name, description, hints, overrides: "always" };
}

function noteDeclaredError(checker: Checker, call: ts.CallExpression, { errors }: SignatureTable): void {
  const name = call.arguments[0] && constantOf(checker, call.arguments[0]);
  const [payload] = call.typeArguments ?? [];
  const schema = payload && resultSchema(checker, checker.getTypeFromTypeNode(payload));
  if (typeof name === "string" && schema) setOwn(errors, name, schema);
}

function editsByFile(wrappings: Wrapping[], helper: string): Map<string, Edit[]> {
  const byFile = new Map<ts.SourceFile, Wrapping[]>();
  for (const wrapping of wrappings) {
    const file = wrapping.node.getSourceFile();
    if (!byFile.has(file)) byFile.set(file, []);
    byFile.get(file)?.push(wrapping);
  }
  const editsOf = (file: ts.SourceFile, own: Wrapping[]): Edit[] => {
    // Where two start or end together, the outer opens first and closes last. A body is outside its own expression.
    const size = ({ node, before }: Wrapping): number =>
      node.end - node.getStart() + (before.startsWith("{") ? 0.5 : 0);
    const innerFirst = own.toSorted((a, b) => size(a) - size(b));
    const usesHelper = own.some(({ before }) => before.endsWith("("));
    return [
      ...innerFirst.map(({ node, after, end = node.end }) => ({ start: end, text: after })),
      ...innerFirst.toReversed().map(({ node, before }) => ({ start: node.getStart(), text: before })),
      { start: file.text.length, text: usesHelper ? helper : "" },
    ];
  };
  return new Map([...byFile].map(([file, own]) => [resolve(file.fileName), editsOf(file, own)]));
}
