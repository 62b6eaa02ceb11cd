import type { Node } from "typescript/ast";
import { type Checker, ElementFlags, type Type, TypeFlags, type TypeReference } from "typescript/sync";
import { NATIVE, NATIVE_SCHEMAS } from "../../../core/protocol/natives.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { distinct } from "../../../core/schema/walk.js";
import { escapeRegExp } from "../../../core/util/text.js";
import { inWrittenOrder } from "./constants.js";
import { objectSchema } from "./object-schema.js";
import { membersOf, NotJson, presentMembersOf, Unsupported } from "./types.js";

const DEEPEST = 64;
/** A tool works without a schema of its result, so that gets the smaller budget. */
const MOST_NODES = { arguments: 20_000, result: 2_000 };
/** When a tool returns one of these types, the content takes its place in the result, and has no known type. */
const READ_AS_RESULTS = ["Response", "Blob", "File", "RegExp", "ArrayBuffer", "DataView"];
const PRIMITIVE = TypeFlags.StringLike | TypeFlags.NumberLike | TypeFlags.BigIntLike | TypeFlags.BooleanLike;

/** Writes types as the schemas of one document. Arguments must be exact; a result says what JSON keeps of it. */
export class SchemaWriter {
  readonly checker: Checker;
  readonly side: "arguments" | "result";
  readonly warnings: string[] = [];
  readonly #path: string[] = [];
  readonly #owner: Node | undefined;
  readonly #definitions: Record<string, JsonSchema> = {};
  readonly #names = new Map<string, string>();
  readonly #open: string[] = [];
  /** A type that expands exponentially repeats itself, and then reaches the budget with little work. */
  readonly #results = new Map<string, { schema: JsonSchema; nodes: number }>();
  #nodes = 0;

  /** `owner` is the function, whose own type parameters may stand for anything within their bounds. */
  constructor(checker: Checker, side: SchemaWriter["side"], owner?: Node) {
    this.checker = checker;
    this.side = side;
    this.#owner = owner;
  }

  document(root: JsonSchema): JsonSchema {
    return Object.keys(this.#definitions).length > 0 ? { ...root, $defs: this.#definitions } : root;
  }

  /** A value that may be `undefined` has a schema only as a result; elsewhere its key is optional. */
  resultSchema(type: Type): JsonSchema {
    const nothing = { type: "null", [NATIVE]: "undefined" };
    if (presentMembersOf(type).length === 0) return nothing;
    const schema = this.schemaOf(type);
    return membersOf(type).length > presentMembersOf(type).length ? { anyOf: [schema, nothing] } : schema;
  }

  /** `origin` is where the type is written. */
  schemaOf(type: Type, origin?: Node): JsonSchema {
    if (++this.#nodes > MOST_NODES[this.side] || this.#open.length > DEEPEST) {
      this.refuse(
        `has a type that is too large or never ends: the most is ${MOST_NODES[this.side]} parts and ${DEEPEST} levels. Use a smaller type, or Pick the fields that you need`,
      );
    }
    const members = presentMembersOf(type);
    const write = (): JsonSchema =>
      members.length === 1 ? this.#single(members[0] as Type, origin) : this.#union(members, origin);
    const canRecur = members.some(({ flags }) => flags & (TypeFlags.Object | TypeFlags.Intersection));
    // In `Menu[]` it is `Menu` that recurs.
    if (!canRecur || (members.length === 1 && this.checker.isArrayType(members[0] as Type) && !type.getAliasSymbol())) {
      return write();
    }
    const key = members.map(({ id }) => id).join("|");
    if (this.#open.includes(key) && !this.#names.has(key)) this.#names.set(key, this.#freshName(type));
    if (!this.#names.has(key)) {
      const known = this.#results.get(key);
      this.#nodes += known?.nodes ?? 0;
      if (known) return known.schema;
      const before = this.#nodes;
      this.#open.push(key);
      const schema = write();
      this.#open.pop();
      const name = this.#names.get(key);
      if (!name && this.side === "result") this.#results.set(key, { schema, nodes: this.#nodes - before });
      if (!name) return schema;
      this.#definitions[name] = schema;
    }
    return { $ref: `#/$defs/${this.#names.get(key)}` };
  }

  within<Value>(key: string, write: () => Value): Value {
    this.#path.push(key);
    try {
      return write();
    } finally {
      this.#path.pop();
    }
  }

  optional(write: () => JsonSchema): JsonSchema | undefined {
    const [open, warned, named] = [this.#open.length, this.warnings.length, this.#names.size];
    try {
      return write();
    } catch (error) {
      if (!(error instanceof NotJson)) throw error;
      this.#open.length = open;
      this.warnings.length = warned;
      for (const [key, name] of [...this.#names].slice(named)) {
        this.#names.delete(key);
        delete this.#definitions[name];
      }
      this.warn("is left out, since JSON cannot carry its type. To hide it on purpose, mark it @internal or Omit it");
      return undefined;
    }
  }

  notJson(problem: string): JsonSchema {
    if (this.side === "result") return {};
    throw new NotJson(this.#placed(problem));
  }

  refuse(problem: string): never {
    throw new Unsupported(this.#placed(problem));
  }

  warn(problem: string): void {
    this.warnings.push(`${this.#placed(problem)}.`);
  }

  #placed(problem: string): string {
    const [parameter, ...keys] = this.#path;
    return `parameter "${parameter}"${keys.length > 0 ? ` at ${keys.join(".")}` : ""} ${problem}`;
  }

  /** A result whose type is not known may be anything. */
  #unknown(problem: string): JsonSchema {
    return this.side === "result" ? {} : this.refuse(problem);
  }

  #freshName(type: Type): string {
    const named = type.getNonNullableType();
    const written = (named.getAliasSymbol() ?? named.getSymbol())?.name ?? "";
    const name = /^[A-Za-z]\w*$/.test(written) ? written : "Node";
    return [...this.#names.values()].includes(name) ? `${name}${this.#names.size + 1}` : name;
  }

  #union(members: Type[], origin: Node | undefined): JsonSchema {
    if (members.length === 0) return this.notJson("can only be undefined. Remove it");
    const literals = members.flatMap((member) =>
      member.isLiteralType() && typeof member.value !== "bigint" ? [member.value] : [],
    );
    const others = members.filter((member) => !member.isLiteralType() || typeof member.value === "bigint");
    const byKind = ["string", "number", "boolean"].flatMap((kind) => {
      const values = literals.filter((value) => typeof value === kind);
      if (values.length === 0) return [];
      const isWhole = kind === "boolean" && values.length === 2;
      return [isWhole ? { type: kind } : { type: kind, enum: inWrittenOrder(this.checker, values, origin) }];
    });
    const nullLast = others.toSorted((a, b) => (a.flags & TypeFlags.Null) - (b.flags & TypeFlags.Null));
    const branches = distinct([...byKind, ...nullLast.map((member) => this.schemaOf(member, origin))]);
    return branches.length === 1 ? (branches[0] as JsonSchema) : { anyOf: branches };
  }

  #single(type: Type, origin: Node | undefined): JsonSchema {
    const { flags } = type;
    if (type.isErrorType()) {
      return this.#unknown(
        "has a type that cannot be found. Correct its import, or install the package that declares it",
      );
    }
    if (flags & (TypeFlags.Any | TypeFlags.Unknown)) return {};
    if (flags & TypeFlags.Null) return { type: "null" };
    if (type.isBigIntLiteralType()) return { type: "string", enum: [String(type.value)], [NATIVE]: "bigint" };
    if (type.isLiteralType()) return { type: typeof type.value, enum: [type.value] };
    if (type.isTemplateLiteralType()) {
      const holes = type
        .getTypes()
        .map((hole) => (hole.flags & TypeFlags.NumberLike ? "-?[0-9]+(?:\\.[0-9]+)?" : "[\\s\\S]*"));
      const parts = type.texts.map((text, index) => escapeRegExp(text) + (holes[index] ?? ""));
      return { type: "string", pattern: `^${parts.join("")}$` };
    }
    if (flags & TypeFlags.StringLike) return { type: "string" };
    if (flags & TypeFlags.NumberLike) return { type: "number" };
    if (flags & TypeFlags.BigIntLike) return { ...NATIVE_SCHEMAS.bigint };
    if (flags & TypeFlags.NonPrimitive) return { type: "object" };
    if (flags & TypeFlags.ESSymbolLike) return this.notJson("is a symbol, which JSON cannot carry. Use a string");
    if (flags & TypeFlags.Never) return this.notJson("has the type `never`. Give it a type annotation");
    if (type.isTypeParameter()) return this.#typeParameter(type, origin);
    if (type.isIntersectionType()) {
      // A brand, such as `string & { id: true }`, is its primitive at run time.
      const primitive = type.getTypes().find((part) => part.flags & PRIMITIVE);
      if (primitive) return type.getProperty("~integer") ? { type: "integer" } : this.#single(primitive, origin);
      return objectSchema(this, type);
    }
    if (!type.isObjectType()) return this.#unknown("has a type that depends on a type parameter. Use a concrete type");
    return this.#builtIn(type, origin) ?? objectSchema(this, type);
  }

  #typeParameter(type: Type, origin: Node | undefined): JsonSchema {
    if (type.getSymbol()?.declarations[0]?.resolve()?.parent !== this.#owner) {
      return this.#unknown(
        "has a type that the function which makes this tool decides. Use a concrete type, or `input`",
      );
    }
    const bound = this.checker.getBaseConstraintOfType(type);
    return bound ? this.schemaOf(bound, origin) : {};
  }

  #builtIn(type: Type, origin: Node | undefined): JsonSchema | undefined {
    const parts = (): readonly Type[] => this.checker.getTypeArguments(type as TypeReference);
    const part = (index: number): JsonSchema => this.schemaOf(parts()[index] as Type, origin);
    if (this.checker.isArrayType(type)) return { type: "array", items: part(0) };
    if (type.isTupleType()) {
      const kinds = type.getTarget().elementFlags;
      const fixed = kinds.filter((kind) => kind & ElementFlags.Fixed).length;
      if (fixed < kinds.length && (kinds.at(-1) ?? 0) & ElementFlags.Fixed) {
        return this.notJson("is a tuple with items after its rest. Use an object");
      }
      return {
        type: "array",
        prefixItems: kinds.slice(0, fixed).map((_, index) => part(index)),
        minItems: kinds.filter((kind) => kind & ElementFlags.Required).length,
        ...(fixed < kinds.length ? { items: part(fixed) } : { maxItems: fixed }),
      };
    }
    // An author's own `Map` or `Date` has the name without the methods.
    const name = type.getSymbol()?.name.replace(/^Readonly/, "");
    if ((name === "Date" || name === "URL") && type.getProperty("toJSON")) return { ...NATIVE_SCHEMAS[name] };
    if (name === "Set" && type.getProperty("has")) return { type: "array", items: part(0), [NATIVE]: "Set" };
    if (name === "Map" && type.getProperty("has")) {
      if (this.side === "result" && parts()[0]?.isObjectType()) return {};
      if (!((parts()[0]?.flags ?? 0) & TypeFlags.String) && part(0).type !== "string" && this.side === "arguments") {
        return this.notJson("is a Map whose keys are not strings. Use Map<string, …>, or an array of pairs");
      }
      return { type: "object", additionalProperties: part(1), [NATIVE]: "Map" };
    }
    if (this.side === "arguments") return undefined;
    if (name === "Uint8Array" || name === "Buffer") return { type: "string", [NATIVE]: "bytes" };
    const members = type.getProperties().map((member) => member.name);
    const awaited = members.includes("then") && this.checker.getAwaitedType(type);
    if (awaited && awaited !== type) return this.resultSchema(awaited);
    const isIterable = members.some((member) => /^__@(asyncI|i)terator/.test(member));
    return isIterable || READ_AS_RESULTS.includes(name ?? "") ? {} : undefined;
  }
}
