import { resolve } from "node:path";
import * as ts from "typescript/ast";
import type { Checker, Program } from "typescript/sync";
import { readPackageJson } from "../../../core/environment/package-json.js";
import {
  LISTED_FUNCTION,
  type ListedAs,
  type Signature,
  type SignatureTable,
  signatureKey,
  signatureMarker,
} from "../../../core/extension/signatures.js";
import { setOwn } from "../../../core/protocol/json.js";
import { hashOf } from "../../../core/util/hash.js";
import type { CompileRequest } from "../../../start/modules/record.js";
import type { Edit } from "../edits.js";
import { constantOf } from "./constants.js";
import { commentHolders, declaredName, type FunctionNode, optionOf, scanFile } from "./functions.js";
import { commentsOn, docOf } from "./jsdoc.js";
import { ListedExpressions } from "./listed-expressions.js";
import { type ListedType, readListedType } from "./listed-types.js";
import { declarationBeside, type TypeScriptProject } from "./project.js";
import { SdkCalls } from "./sdk-calls.js";
import { placeOf, readSignature, resultSchema } from "./signature.js";

/** Text to put around a node. */
type Wrapping = { node: ts.Node; before: string; after: string; end?: number };

/** What one file's own functions and calls say. */
interface Reading {
  table: SignatureTable;
  wrappings: Wrapping[];
  /** The expressions that it gives to this package as tools. */
  listed: ts.Node[];
}

/** Fills a table of signatures, and gives the keys by which the running code finds them. */
class SignatureStore {
  readonly table: SignatureTable = { signatures: {}, errors: {} };
  readonly packageName: string;

  constructor(packageName: string) {
    this.packageName = packageName;
  }

  add(signature: Signature): string {
    const id = hashOf(JSON.stringify(signature)).slice(0, 12);
    this.table.signatures[id] = signature;
    return signatureKey(this.packageName, id);
  }

  addListed({ signature, members, isOffered }: ListedType): ListedAs {
    const inner =
      members && Object.entries(members).map(([name, member]): [string, ListedAs] => [name, this.addListed(member)]);
    return { key: signature && this.add(signature), members: inner, isOffered };
  }

  merge({ signatures, errors }: SignatureTable): void {
    Object.assign(this.table.signatures, signatures);
    for (const [name, schema] of Object.entries(errors)) setOwn(this.table.errors, name, schema);
  }
}

/**
 * Reads every function that could be a tool, and the types of what is listed as one. The edits put into each source what
 * lets the running code find them. No line moves, so stack traces stay true.
 */
export function readSignatures(
  { types, memo }: TypeScriptProject,
  sources: string[],
  request: CompileRequest,
): { table: SignatureTable; edits: Map<string, Edit[]> } {
  const { root, tools, isForVite } = request;
  const { program } = types;
  const { checker } = program.getProject();
  const store = new SignatureStore(readPackageJson(root)?.name ?? "");
  const sdk = new SdkCalls(checker);
  const listed = new ListedExpressions(checker, sdk, sources);
  const wrappings: Wrapping[] = [];

  for (const path of sources) {
    const file = program.getSourceFile(path);
    if (!file) continue;
    const reading = memo.get(`signatures ${path}`, [file, types.revisionOf(path)], () =>
      readFile(program, sdk, file, request, new SignatureStore(store.packageName)),
    );
    store.merge(reading.table);
    wrappings.push(...reading.wrappings);
    for (const expression of reading.listed) listed.add(expression);
    if (tools && path === resolve(root, tools.entry)) listed.addExport(file, tools.exportName);
  }
  for (const expression of listed.found) {
    const type = readListedType(checker, root, expression);
    if (type) wrappings.push(markListed(expression, store.addListed(type)));
  }
  for (const [expression, name] of isForVite ? listed.imported : []) {
    const type = readListedType(checker, root, expression);
    if (type?.signature && name !== "default") type.signature.name = name;
    if (type) wrappings.push(markListed(expression, store.addListed(type), "__golemListedMock"));
  }
  return { table: store.table, edits: editsByFile(wrappings, isForVite ? "" : `\n${LISTED_FUNCTION}\n`) };
}

function readFile(
  program: Program,
  sdk: SdkCalls,
  file: ts.SourceFile,
  { root, isForVite }: CompileRequest,
  store: SignatureStore,
): Reading {
  const { checker } = program.getProject();
  const beside = declarationBeside(file.fileName);
  const declarations = beside ? program.getSourceFile(beside) : undefined;
  const { functions, calls } = scanFile(file, sdk);
  const listed: ts.Node[] = [];
  const wrappings = functions.map((fn) => {
    const marker = signatureMarker(store.add(readSignature(checker, sdk, fn, root, declarations)));
    return (isForVite ? markWithDirective : markBody)(fn, marker);
  });
  for (const call of calls) {
    const called = sdk.functionOf(call);
    if (called === "declareError") noteDeclaredError(checker, call, store.table);
    else if (called === "toolset" || called === "add") listed.push(call.arguments[0] as ts.Node);
    else if (called) {
      const body = optionOf(call, "run") ?? optionOf(call, "args");
      if (body) listed.push(body);
      const label = labelOfMaker(call, root);
      if (label) wrappings.push(markListed(call, store.addListed({ signature: label })));
    }
  }
  return { table: store.table, wrappings, listed };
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
