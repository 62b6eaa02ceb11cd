import { type Node, SyntaxKind } from "typescript/ast";
import { ObjectFlags, SymbolFlags, type Type, type Symbol as TypeSymbol } from "typescript/sync";
import { setOwn } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { branchesOf } from "../../../core/schema/walk.js";
import { nameText } from "./constants.js";
import { constraintsOf, type Doc, descriptionOf, docOf, hasTag, parseDoc } from "./jsdoc.js";
import { type MemberWriter, membersOf, presentMembersOf } from "./types.js";

const CALLBACK = "is a function, which a model cannot send. Take plain data instead";
const COLLAPSED =
  "has lost its fields, as happens when Omit is used on a type with an index signature, so it accepts any object. " +
  "Use Pick with the names of the fields that you want";

export function objectSchema(writer: MemberWriter, type: Type): JsonSchema {
  if (isFunction(type)) return writer.notJson(CALLBACK);
  const symbols = type.getProperties();
  const isResult = writer.side === "result";
  if (isResult && symbols.some(({ name }) => name === "toJSON")) return {};
  if (!isResult && symbols.some(({ flags }) => flags & SymbolFlags.Method && !(flags & SymbolFlags.Optional))) {
    const fix =
      type.getSymbol()?.name === "AbortSignal" ? "Take a ToolContext, which has a signal" : "Take plain data instead";
    return writer.notJson(`is an object with methods, which a model cannot send. ${fix}`);
  }
  const properties: Record<string, JsonSchema | false> = {};
  const required: string[] = [];
  const [index] = type.getIndexInfos();
  for (const symbol of symbols) {
    // Keys that are symbols or private names never reach JSON, and nor do methods and a class's getters.
    if (/^(__@|__#|#)/.test(symbol.name) || (isResult && symbol.flags & (SymbolFlags.Method | SymbolFlags.Accessor)))
      continue;
    const propertyType = writer.checker.getTypeOfSymbol(symbol);
    const present = presentMembersOf(propertyType);
    if (present.length === 0 || (isResult && present.some(isFunction))) continue;
    const declaration = symbol.declarations[0]?.resolve();
    const doc = propertyDoc(writer, symbol, declaration);
    const isOptional = symbol.flags & SymbolFlags.Optional || present.length < membersOf(propertyType).length;
    const schema = writer.within(symbol.name, () =>
      memberSchema(writer, Boolean(isOptional), doc, () => writer.schemaOf(propertyType, typeNodeOf(declaration))),
    );
    // An index signature would let in what was left out.
    if (schema || index) setOwn(properties, symbol.name, schema ?? false);
    if (!isOptional) required.push(symbol.name);
  }
  if (!isResult && hasCollapsed(type)) writer.warn(COLLAPSED);
  const others = index && writer.within("*", () => writer.schemaOf(index.valueType));
  return {
    type: "object",
    ...(symbols.length > 0 ? { properties } : {}),
    ...(required.length > 0 ? { required } : {}),
    ...(others ? { additionalProperties: Object.keys(others).length > 0 ? others : true } : {}),
  };
}

/** The schema of a property or a parameter, with what its comment says. `undefined` when a model is not offered it. */
export function memberSchema(
  writer: MemberWriter,
  isOptional: boolean,
  doc: Doc | undefined,
  write: () => JsonSchema,
): JsonSchema | undefined {
  if (writer.side === "arguments" && isOptional && hasTag(doc, "internal")) return undefined;
  if (writer.side === "arguments" && hasTag(doc, "internal"))
    writer.warn("is required, so its comment cannot hide it. Make it optional");
  const schema = isOptional ? writer.optional(write) : write();
  return schema && documented(writer, schema, doc);
}

/** `Omit` and `Pick` keep only the index signature of a type that has one. */
function hasCollapsed(type: Type): boolean {
  if (type.isIntersectionType()) return type.getTypes().some(hasCollapsed);
  if (!type.isObjectType() || !(type.objectFlags & ObjectFlags.Mapped) || type.getProperties().length > 0) return false;
  const alias = type.getSymbol()?.declarations[0]?.resolve()?.parent as { name?: Node } | undefined;
  return type.getIndexInfos().length > 0 && nameText(alias?.name) === "Pick";
}

export function documented(writer: MemberWriter, schema: JsonSchema, doc: Doc | undefined): JsonSchema {
  const description = descriptionOf(doc);
  let constraints: JsonSchema = {};
  try {
    if (writer.side === "arguments") constraints = constraintsOf(doc);
  } catch (error) {
    writer.refuse(`has a tag that cannot be enforced (${(error as Error).message}). Correct its comment`);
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
