import { isObject, type JsonObject, setOwn } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { distinct, mapSchema, propertiesOf, requiredOf, SUBTYPE_KEYS } from "../../core/schema/walk.js";
import { mergeParts } from "../../features/models/schema/combine.js";
import { described, remark } from "../../features/models/schema/keywords.js";
import { type Document, itemsOf, membersOf } from "./document.js";
import { isFile, isUntyped, ownKeywords, type Side } from "./keywords.js";

/** In characters. Once an operation's schema is this long, the types that lie deeper are left open. */
const BUDGET = { input: 24_000, output: 48_000 };
const MOST_NODES = 50_000;
/** A shared type that is no longer than this is copied, since a reference would save next to nothing. */
const COPIED_LENGTH = 200;
/** Marks a property that does not travel in this direction, until the parts of its `allOf` have been merged. */
const ABSENT = "x-absent";

/** The definitions that the value in hand is already being judged by. */
type Chain = ReadonlySet<JsonObject>;

/** Turns the schemas of one operation's request or response into one JSON Schema that stands alone. */
export class SchemaBuilder {
  readonly #document: Document;
  readonly #side: Side;
  /** The key in `$defs` of each definition, nearest first. */
  readonly #keys = new Map<JsonObject, string>();
  readonly #taken = new Set<string>();
  #nodes = 0;

  constructor(document: Document, side: Side) {
    this.#document = document;
    this.#side = side;
  }

  /** Converts a schema, following the references at its top so that its type and its properties can be seen. */
  convert(schema: unknown): JsonSchema {
    return this.#convert(schema, new Set());
  }

  /** The root, with the definitions that it needs. It is whole once it has been through `withoutAbsent`. */
  finish(root: JsonSchema): JsonSchema {
    const definitions = new Map<string, JsonSchema>();
    let room = BUDGET[this.#side] - JSON.stringify(root).length;
    // The map grows while it is walked, as each definition brings in others.
    for (const [target, key] of this.#keys) {
      const { type, description } = ownKeywords(target, this.#side);
      const isOpen = room < 0 && (type === "object" || type === "array" || type === undefined);
      const definition = isOpen ? { type, description } : this.#convert(target, new Set([target]));
      room -= JSON.stringify(definition).length;
      definitions.set(`#/$defs/${key}`, definition);
    }
    return withDefinitions(root, definitions);
  }

  /**
   * Within a `chain`, a reference is replaced by its target. That ends the circle of a `Pet` that is one of `Cat` and
   * `Dog`, each of which is all of `Pet`. Below a property or an item it stays a reference.
   */
  #convert(given: unknown, chain?: Chain): JsonSchema {
    if (++this.#nodes > MOST_NODES) throw new Error("its schema is too large");
    if (!isObject(given)) return {};
    const own = ownKeywords(given, this.#side);
    const parts = typeof given.$ref === "string" ? [this.#follow(given, chain)] : [];
    parts.push(...itemsOf(given.allOf).map((part) => this.#convert(part, chain)));
    const branches = this.#branches(given, chain);
    if (branches) own.anyOf = branches;
    const merged = merge({ ...own, ...this.#members(given) }, parts);
    if (given.discriminator && this.#side === "input") this.#admitSubtypes(merged, given, chain);
    const isNullable = (given.nullable ?? given["x-nullable"]) === true;
    return isNullable && (parts.length > 0 || own.anyOf) ? orNull(merged) : merged;
  }

  /** A value under a discriminator is of some subtype, so it may have that one's keys, whatever its base forbids. */
  #admitSubtypes(converted: JsonSchema, base: JsonObject, chain: Chain | undefined): void {
    if (converted.additionalProperties === false) delete converted.additionalProperties;
    const subtypes = this.#document.subtypesOf(base);
    if (converted.anyOf || subtypes.length === 0 || subtypes.some((subtype) => chain?.has(subtype))) return;
    const parts = subtypes.flatMap((subtype) => [subtype, ...itemsOf(subtype.allOf)]);
    const keys = parts.flatMap((part) => membersOf(ownMember(part, "properties")).map(([name]) => name));
    converted[SUBTYPE_KEYS] = distinct(keys);
  }

  /** Documents often have a `oneOf` whose branches overlap, so it is read as `anyOf`, and the API is the judge. */
  #branches({ anyOf, oneOf, discriminator }: JsonObject, chain: Chain | undefined): JsonSchema[] | undefined {
    const given = itemsOf(anyOf ?? oneOf);
    // A value that is known to be of one branch needs none of the others.
    if (given.length === 0 || given.some((branch) => chain?.has(this.#document.resolve(branch)))) return undefined;
    const branches = given.map((branch) => withTag(this.#convert(branch, chain), branch, discriminator));
    return branches.every((branch) => Object.keys(branch).length > 0) ? distinct(branches) : undefined;
  }

  #follow(reference: JsonObject, chain: Chain | undefined): JsonSchema {
    const target = this.#document.resolve(reference);
    if (chain) return chain.has(target) ? {} : this.#convert(target, new Set([...chain, target]));
    // A form has to see which of its fields are files.
    if ([target, target.items].some((one) => isFile(one) || isUntyped(one))) return this.#convert(target);
    if (!this.#keys.has(target)) {
      const name = (String(reference.$ref).split("/").at(-1) as string).replace(/[^\w.-]+/g, "_");
      this.#keys.set(target, this.#taken.has(name) ? `${name}_${this.#keys.size}` : name);
      this.#taken.add(name);
    }
    return { $ref: `#/$defs/${this.#keys.get(target)}` };
  }

  #members({ properties, required, additionalProperties, items, prefixItems }: JsonObject): JsonSchema {
    const converted = isObject(properties)
      ? Object.entries(properties).map(([name, schema]) => [name, this.#property(schema)])
      : undefined;
    const names = itemsOf(required).filter((name) => typeof name === "string");
    const leading = itemsOf(prefixItems ?? items).map((item) => this.#convert(item));
    return {
      ...(converted && { properties: Object.fromEntries(converted) }),
      ...(names.length > 0 && { required: names }),
      ...(typeof additionalProperties === "boolean" && { additionalProperties }),
      ...(isObject(additionalProperties) && { additionalProperties: this.#convert(additionalProperties) }),
      ...(leading.length > 0 && { prefixItems: leading }),
      ...(isObject(items) && { items: this.#convert(items) }),
    };
  }

  #property(schema: unknown): JsonSchema {
    const flag = this.#side === "input" ? "readOnly" : "writeOnly";
    const isFlagged = [schema, this.#document.resolve(schema)].some((one) => isObject(one) && one[flag] === true);
    return isFlagged || schema === false ? { [ABSENT]: true } : this.#convert(schema);
  }
}

/** Only the union's discriminator says which value picks a branch. */
function withTag(converted: JsonSchema, branch: unknown, discriminator: unknown): JsonSchema {
  const reference = ownMember(branch, "$ref");
  if (!isObject(discriminator) || typeof reference !== "string" || Object.keys(converted).length === 0)
    return converted;
  const name = reference.split("/").at(-1);
  const mapping = Object.entries(isObject(discriminator.mapping) ? discriminator.mapping : {});
  const [tag = name] = mapping.find(([, target]) => target === reference || target === name) ?? [];
  return described(converted, [remark(String(discriminator.propertyName), tag)]);
}

function merge(own: JsonSchema, parts: JsonSchema[]): JsonSchema {
  if (parts.length === 0) return own;
  if (!parts.some(({ $ref }) => $ref)) return mergeParts([own, ...parts]);
  return parts.length === 1 && !own.properties ? { ...parts[0], ...own } : { ...own, allOf: parts };
}

function orNull({ description, ...schema }: JsonSchema): JsonSchema {
  return { ...(description !== undefined && { description }), anyOf: [schema, { type: "null" }] };
}

/** A definition that is used once, or is short, takes the place of its references. */
function withDefinitions(root: JsonSchema, definitions: Map<string, JsonSchema>): JsonSchema {
  const uses = new Map<unknown, number>();
  for (const schema of [root, ...definitions.values()]) {
    mapSchema(schema, (node) => {
      uses.set(node.$ref, (uses.get(node.$ref) ?? 0) + 1);
      return node;
    });
  }
  const kept = new Set<string>();
  const inline = (schema: JsonSchema): JsonSchema =>
    mapSchema(schema, (node) => {
      const { $ref, ...own } = node;
      const definition = definitions.get($ref as string);
      if (!definition) return node;
      if (!kept.has($ref as string) && (uses.get($ref) === 1 || isShort(definition)))
        return { ...inline(definition), ...own };
      kept.add($ref as string);
      return node;
    });
  const whole = inline(root);
  const $defs: JsonObject = {};
  // The set grows while it is walked.
  for (const ref of kept) setOwn($defs, ref.slice("#/$defs/".length), inline(definitions.get(ref) as JsonSchema));
  return kept.size > 0 ? { ...whole, $defs } : whole;
}

function isShort(definition: JsonSchema): boolean {
  const text = JSON.stringify(definition);
  return text.length <= COPIED_LENGTH && !text.includes('"$ref"');
}

export function isAbsent(property: unknown): boolean {
  return isObject(property) && (ABSENT in property || itemsOf(property.allOf).some(isAbsent));
}

export function withoutAbsent(schema: JsonSchema): JsonSchema {
  return mapSchema(schema, withoutAbsentProperties);
}

function withoutAbsentProperties(node: JsonSchema): JsonSchema {
  if (!node.properties) return node;
  const properties = propertiesOf(node);
  const { required, ...rest } = node;
  const needed = distinct(requiredOf(node)).filter((name) => !isAbsent(properties[name]));
  return {
    ...rest,
    properties: Object.fromEntries(Object.entries(properties).filter(([, property]) => !isAbsent(property))),
    ...(needed.length > 0 && { required: needed }),
  };
}
