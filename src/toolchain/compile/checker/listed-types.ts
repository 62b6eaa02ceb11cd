import * as ts from "typescript/ast";
import { type Checker, SymbolFlags, type Type, type Symbol as TypeSymbol } from "typescript/sync";
import type { Signature } from "../../../core/extension/signatures.js";
import { readCallable } from "./callable.js";
import { symbolOf } from "./constants.js";
import { commentHolders, declaredName } from "./functions.js";
import { commentsOn, type Doc, docOf, hasTag } from "./jsdoc.js";
import { isFromSdk } from "./sdk-calls.js";
import { placeOf, signatureOfCallable } from "./signature.js";
import { presentMembersOf } from "./types.js";

/** What the type of a listed value says: of a function its signature, and of an object its members'. */
export interface ListedType {
  signature?: Signature;
  members?: Record<string, ListedType>;
  /** Set for a member that is public and has a comment, so that an instance offers it as a tool. */
  isOffered?: boolean;
}

/** What the place of a value says of it. `from` is the expression that gives it. */
interface Place {
  name: string | undefined;
  docs: (Doc | undefined)[];
  from: ts.Node | undefined;
}

const HIDING_TAGS = ["internal", "private", "protected"];
const DEEPEST_GROUP = 4;
const NOT_PUBLIC = ts.ModifierFlags.Private | ts.ModifierFlags.Protected;
const BUILT_IN = /\/lib\.[\w.]+\.d\.ts$|\/node_modules\/(@types\/node|undici-types)\//;

export function readListedType(checker: Checker, root: string, expression: ts.Node): ListedType | undefined {
  const isName = ts.isIdentifier(expression) || ts.isPropertyAccessExpression(expression);
  const symbol = isName ? symbolOf(checker, expression) : undefined;
  const at = placeOf(root, expression);

  /** `outer` are the types of the objects that hold it. */
  function read(type: Type, { from, ...label }: Place, outer: Type[]): ListedType | undefined {
    const [only, ...others] = presentMembersOf(type);
    if (!only || others.length > 0 || !(only.isObjectType() || only.isIntersectionType())) return undefined;
    if (only.getProperty("~tool")) return { signature: { at, name: label.name, ...commentsOn(label.docs) } };
    const callable = readCallable(checker, only, from);
    if (callable) return { signature: signatureOfCallable(checker, root, callable, { ...label, at }) };
    const isGroup = !isFromSdk(only) && !checker.isArrayLikeType(only);
    return isGroup && !outer.includes(only) && outer.length < DEEPEST_GROUP ? readMembers(only, outer) : undefined;
  }

  function readMembers(owner: Type, outer: Type[]): ListedType | undefined {
    const members = owner.getProperties().flatMap((member) => {
      if (!isOwnMember(member, owner)) return [];
      const docs = docsOf(member);
      const isOffered = isPublic(member, docs) && docs.some(Boolean);
      const type = checker.getTypeOfSymbol(member);
      if (isInstance(owner) && !(isOffered && readCallable(checker, type))) return [];
      const listed = read(type, { name: member.name, docs, from: initializerOfMember(member) }, [...outer, owner]);
      return listed ? [[member.name, { ...listed, isOffered: isOffered || undefined }] as const] : [];
    });
    return members.length > 0 || isInstance(owner) ? { members: Object.fromEntries(members) } : undefined;
  }

  const docs = [...commentHolders(expression).map(docOf), ...docsOf(symbol)];
  return read(
    checker.getTypeAtLocation(expression),
    { name: nameOf(expression) ?? symbol?.name, docs, from: expression },
    [],
  );
}

/** The name that an expression is declared under. The `run` of a `tool()` has that tool's name. */
function nameOf(expression: ts.Node): string | undefined {
  const name = declaredName(expression);
  const call = expression.parent.parent?.parent;
  return (name === "run" || name === "args") && call && ts.isCallExpression(call) ? declaredName(call) : name;
}

function isInstance(type: Type): boolean {
  return ((type.getSymbol()?.flags ?? 0) & SymbolFlags.Class) !== 0;
}

function docsOf(symbol: TypeSymbol | undefined): (Doc | undefined)[] {
  const declarations = symbol?.declarations.flatMap((handle) => handle.resolve() ?? []) ?? [];
  const written = declarations.filter((node) => !ts.isSourceFile(node));
  return written.flatMap((node) => (ts.isVariableDeclaration(node) ? [node, node.parent.parent] : [node])).map(docOf);
}

/** What a class inherits from another package, such as `emit` from `EventEmitter`, is not what its author offers. */
function isOwnMember({ name, declarations: [declaration] }: TypeSymbol, owner: Type): boolean {
  if (!declaration || /^(__@|__#|#)/.test(name) || BUILT_IN.test(declaration.path)) return false;
  const packageOf = (path = ""): string | undefined => /.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
  return !isInstance(owner) || packageOf(declaration.path) === packageOf(owner.getSymbol()?.declarations[0]?.path);
}

function isPublic({ declarations: [declaration] }: TypeSymbol, docs: Place["docs"]): boolean {
  if (docs.some((doc) => HIDING_TAGS.some((tag) => hasTag(doc, tag)))) return false;
  const node = declaration?.resolve();
  return node !== undefined && (ts.getCombinedModifierFlags(node) & NOT_PUBLIC) === 0;
}

function initializerOfMember({ valueDeclaration }: TypeSymbol): ts.Node | undefined {
  return (valueDeclaration?.resolve() as { initializer?: ts.Node } | undefined)?.initializer;
}
