import * as ts from "typescript/ast";
import { type Checker, SymbolFlags, type Type, type Symbol as TypeSymbol } from "typescript/sync";
import type { Signature } from "../../../runtime/extension/signatures.js";
import { readCallable } from "./callable.js";
import { symbolOf } from "./constants.js";
import { commentHolders, declaredName } from "./functions.js";
import { type Doc, docOf, isHidden, summaryOf } from "./jsdoc.js";
import { isFromSdk } from "./sdk-calls.js";
import { placeOf, signatureOfCallable } from "./signature.js";
import { presentMembersOf } from "./types.js";

/** What the type of a listed value says: of a function its signature, and of an object its members'. */
export interface ListedType {
  signature?: Signature;
  members?: Record<string, ListedType>;
  /** For a member: it is public and has a comment, so an instance offers it. */
  isOffered?: boolean;
}

const DEEPEST_GROUP = 4;
const NOT_PUBLIC = ts.ModifierFlags.Private | ts.ModifierFlags.Protected;
const BUILT_IN = /\/lib\.[\w.]+\.d\.ts$|\/node_modules\/(@types\/node|undici-types)\//;

export function readListedType(checker: Checker, root: string, expression: ts.Node): ListedType | undefined {
  const isName = ts.isIdentifier(expression) || ts.isPropertyAccessExpression(expression);
  const symbol = isName ? symbolOf(checker, expression) : undefined;
  const docs = [...commentHolders(expression).map(docOf), ...docsOf(symbol)];
  const name = declaredName(expression) ?? symbol?.name;

  function read(
    type: Type,
    label: { name?: string; docs: (Doc | undefined)[] },
    from: ts.Node | undefined,
    outer: Type[],
  ): ListedType | undefined {
    const [only, ...others] = presentMembersOf(type);
    if (!only || others.length > 0 || !(only.isObjectType() || only.isIntersectionType())) return undefined;
    const at = placeOf(root, expression);
    if (only.getProperty("~tool")) {
      return { signature: { at, name: label.name, description: label.docs.map(summaryOf).find(Boolean) } };
    }
    const callable = readCallable(checker, only, from);
    if (callable) return { signature: signatureOfCallable(checker, root, callable, { ...label, at }) };
    if (isFromSdk(only) || checker.isArrayLikeType(only) || outer.includes(only) || outer.length >= DEEPEST_GROUP)
      return undefined;

    const isInstance = ((only.getSymbol()?.flags ?? 0) & SymbolFlags.Class) !== 0;
    const members = only.getProperties().flatMap((member) => {
      if (!isOwnMember(member, only)) return [];
      const memberDocs = docsOf(member);
      const isOffered = isPublic(member) && memberDocs.some(Boolean) && !memberDocs.some(isHidden);
      const memberType = checker.getTypeOfSymbol(member);
      if (isInstance && !(isOffered && readCallable(checker, memberType))) return [];
      const listed = read(memberType, { name: member.name, docs: memberDocs }, initializerOfMember(member), [
        ...outer,
        only,
      ]);
      return listed ? [[member.name, { ...listed, isOffered: isOffered || undefined }] as const] : [];
    });
    return members.length > 0 || isInstance ? { members: Object.fromEntries(members) } : undefined;
  }

  return read(checker.getTypeAtLocation(expression), { name, docs }, expression, []);
}

function docsOf(symbol: TypeSymbol | undefined): (Doc | undefined)[] {
  const declarations = symbol?.declarations.flatMap((handle) => handle.resolve() ?? []) ?? [];
  const written = declarations.filter((node) => !ts.isSourceFile(node));
  return written.flatMap((node) => (ts.isVariableDeclaration(node) ? [node, node.parent.parent] : [node])).map(docOf);
}

/** What a class inherits from another package, such as `emit` from `EventEmitter`, is not what its author offers. */
function isOwnMember({ name, declarations: [declaration] }: TypeSymbol, owner: Type): boolean {
  if (!declaration || /^(__@|__#|#)/.test(name) || BUILT_IN.test(declaration.path)) return false;
  const symbol = owner.getSymbol();
  const packageOf = (path = ""): string | undefined => /.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
  return (
    !((symbol?.flags ?? 0) & SymbolFlags.Class) ||
    packageOf(declaration.path) === packageOf(symbol?.declarations[0]?.path)
  );
}

function isPublic({ declarations: [declaration] }: TypeSymbol): boolean {
  const node = declaration?.resolve();
  return node !== undefined && (ts.getCombinedModifierFlags(node) & NOT_PUBLIC) === 0;
}

function initializerOfMember({ valueDeclaration }: TypeSymbol): ts.Node | undefined {
  return (valueDeclaration?.resolve() as { initializer?: ts.Node } | undefined)?.initializer;
}
