import type { Node } from "typescript/ast";
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import type { JsonSchema } from "../../../core/protocol/wire.js";

/** A type that cannot be a tool's. The message names the parameter and the fix. */
export class Unsupported extends Error {}

/** A known type that JSON cannot carry. A tool can do without an optional argument of such a type. */
export class NotJson extends Unsupported {}

/** What the schema of an object needs from the writer of its document. */
export interface MemberWriter {
  readonly checker: Checker;
  readonly side: "arguments" | "result";
  schemaOf(type: Type, origin?: Node): JsonSchema;
  /** Writes a part, whose key messages then name. */
  within<Value>(key: string, write: () => Value): Value;
  /** `undefined`, and a warning, for a part that JSON cannot carry. */
  optional(write: () => JsonSchema): JsonSchema | undefined;
  notJson(problem: string): JsonSchema;
  refuse(problem: string): never;
  warn(problem: string): void;
}

const NOTHING = TypeFlags.Undefined | TypeFlags.Void;

export function membersOf(type: Type): readonly Type[] {
  return type.isUnionType() ? type.getTypes() : [type];
}

export function presentMembersOf(type: Type): Type[] {
  return membersOf(type).filter(({ flags }) => !(flags & NOTHING));
}
