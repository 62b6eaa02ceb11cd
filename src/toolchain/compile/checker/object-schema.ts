import { type Node, SyntaxKind } from "typescript/ast";
import { SymbolFlags, type Type, type Symbol as TypeSymbol } from "typescript/sync";
import { setOwn } from "../../../runtime/protocol/json.js";
import type { JsonSchema } from "../../../runtime/protocol/wire.js";
import { branchesOf } from "../../../runtime/schema/walk.js";
import { constraintsOf, type Doc, docOf, oneLine, parseDoc } from "./jsdoc.js";
import { type MemberWriter, membersOf, presentMembersOf, Unsupported } from "./types.js";

const CALLBACK = "is a function, which a model cannot send. Take plain data instead";

export function objectSchema(writer: MemberWriter, type: Type): JsonSchema {
  if (isFunction(type)) return writer.unsupported(CALLBACK);
  const symbols = type.getProperties();
  const isResult = writer.side === "result";
  if (isResult && symbols.some(({ name }) => name === "toJSON")) return {};
  if (!isResult && symbols.some(({ flags }) => flags & SymbolFlags.Method)) {
    const fix =
      type.getSymbol()?.name === "AbortSignal" ? "Take a ToolContext, which has a signal" : "Take plain data instead";
    return writer.unsupported(`is an object with methods, which a model cannot send. ${fix}`);
  }
  const properties: Record<string, JsonSchema> = {};
  const required: string[] = [];
  for (const symbol of symbols) {
    // Keys that are symbols or private names never reach JSON, and nor do methods and a class's getters.
    if (/^(__@|__#|#)/.test(symbol.name) || (isResult && symbol.flags & (SymbolFlags.Method | SymbolFlags.Accessor)))
      continue;
    const propertyType = writer.checker.getTypeOfSymbol(symbol);
    const present = presentMembersOf(propertyType);
    if (present.length === 0 || (isResult && present.some(isFunction))) continue;
    const declaration = symbol.declarations[0]?.resolve();
    const doc = propertyDoc(writer, symbol, declaration);
    const schema = within(symbol.name, () =>
      documented(writer, writer.schemaOf(propertyType, typeNodeOf(declaration)), doc),
    );
    setOwn(properties, symbol.name, schema);
    if (!(symbol.flags & SymbolFlags.Optional) && present.length === membersOf(propertyType).length)
      required.push(symbol.name);
  }
  const [index] = type.getIndexInfos();
  const others = index && within("*", () => writer.schemaOf(index.valueType));
  return {
    type: "object",
    ...(symbols.length > 0 ? { properties } : {}),
    ...(required.length > 0 ? { required } : {}),
    ...(others ? { additionalProperties: Object.keys(others).length > 0 ? others : true } : {}),
  };
}

/** Adds a key to the path of a refusal. */
export function within<Value>(key: string, write: () => Value): Value {
  try {
    return write();
  } catch (error) {
    if (error instanceof Unsupported) error.path.unshift(key);
    throw error;
  }
}

export function documented(writer: MemberWriter, schema: JsonSchema, doc: Doc | undefined): JsonSchema {
  const description = oneLine(doc?.text ?? "");
  let constraints: JsonSchema = {};
  try {
    if (writer.side === "arguments") constraints = constraintsOf(doc);
  } catch (error) {
    throw new Unsupported(`has a tag that cannot be enforced (${(error as Error).message}). Correct its comment`);
  }
  return { ...constrained(schema, constraints), ...(description ? { description } : {}) };
}

/** In `string | null`, a bound belongs to the string. */
function constrained(schema: JsonSchema, constraints: JsonSchema): JsonSchema {
  const branches = branchesOf(schema) as JsonSchema[] | undefined;
  if (!branches) return { ...schema, ...constraints };
  return {
    ...schema,
    anyOf: branches.map((branch) => (branch.type === "null" ? branch : { ...branch, ...constraints })),
  };
}

function typeNodeOf(declaration: Node | undefined): Node | undefined {
  return (declaration as { type?: Node } | undefined)?.type;
}

function propertyDoc({ checker }: MemberWriter, symbol: TypeSymbol, declaration: Node | undefined): Doc | undefined {
  if (!declaration) return undefined;
  // In JavaScript a property is itself declared inside a comment, by `@property` or `@param`.
  const isInComment =
    /\.[cm]?jsx?$/.test(declaration.getSourceFile().fileName) && declaration.kind === SyntaxKind.PropertySignature;
  return isInComment ? parseDoc(symbol.getDocumentationComment(checker).replace(/^- /, "")) : docOf(declaration);
}

function isFunction(type: Type): boolean {
  if (!type.isObjectType() && !type.isIntersectionType()) return false;
  return type.getCallSignatures().length > 0 || type.getConstructSignatures().length > 0;
}
