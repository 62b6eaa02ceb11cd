import type { Node } from "typescript/ast";
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import type { JsonSchema } from "../../../runtime/protocol/wire.js";

/** A type that JSON cannot carry. */
export class Unsupported extends Error {
  readonly path: string[] = [];
}

/** What the schema of an object needs from the writer of its document. */
export interface MemberWriter {
  readonly checker: Checker;
  readonly side: "arguments" | "result";
  schemaOf(type: Type, origin?: Node): JsonSchema;
  unsupported(problem: string): JsonSchema;
}

const NOTHING = TypeFlags.Undefined | TypeFlags.Void;

export function membersOf(type: Type): readonly Type[] {
  return type.isUnionType() ? type.getTypes() : [type];
}

export function presentMembersOf(type: Type): Type[] {
  return membersOf(type).filter(({ flags }) => !(flags & NOTHING));
}
