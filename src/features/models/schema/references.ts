import { isObject } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { resolveRef } from "../../../core/schema/walk.js";
import { mergeParts } from "./combine.js";
import { described, remark, withoutUnspoken } from "./keywords.js";

/** How far references are followed. */
export interface Reach {
  /** How often a type is copied on the way to one node. */
  repeats: number;
  /** How many copies lie within each other, the root included. */
  nesting: number;
}

/** Each definition that was copied on the way to a node, and the path at which that happened. */
export type Trail = readonly { definition: JsonSchema; path: string }[];

export class TooLarge extends Error {}

/** What a node costs at the least, in characters. */
const NODE_LENGTH = 8;

/** The references of one schema. Copies multiply, so all that is read is paid for from a budget of characters. */
export class References {
  /** Where a copy was left out. */
  readonly cuts = new Set<string>();
  readonly #root: JsonSchema;
  readonly #reach: Reach;
  #budget: number;

  constructor(root: JsonSchema, reach: Reach, budget: number) {
    this.#root = root;
    this.#reach = reach;
    this.#budget = budget;
  }

  /** `undefined` for a reference that leads nowhere, or out of the schema. */
  resolve(ref: unknown): JsonSchema | undefined {
    try {
      const found = typeof ref === "string" ? resolveRef(this.#root, ref) : undefined;
      return isObject(found) ? found : undefined;
    } catch {
      return undefined;
    }
  }

  /** A keyword's value for a description, where a reference would lead nowhere. Each definition is copied once. */
  spelledOut(value: unknown): unknown {
    const copied = new Set([this.#root]);
    const text = JSON.stringify(value, (_key, member) => {
      const definition = isObject(member) ? this.resolve(member.$ref) : undefined;
      if (!definition || copied.has(definition) || copied.size >= this.#reach.nesting) return member;
      copied.add(definition);
      this.#pay(JSON.stringify(definition).length);
      return definition;
    });
    return JSON.parse(text);
  }

  /** The node with its `$ref` and `allOf` merged into it, and `oneOf` as `anyOf`. */
  flatten(schema: unknown, path: string, trail: Trail): { node: JsonSchema; trail: Trail } {
    const copied = [...trail];
    const partsOf = (part: unknown, within: Trail): JsonSchema[] => {
      const { $ref, allOf, oneOf, anyOf, ...own } = withoutUnspoken(isObject(part) ? part : {});
      const { properties, items, additionalProperties, ...flat } = own;
      this.#pay(NODE_LENGTH + JSON.stringify(flat).length);
      const parts = [own];
      for (const union of [anyOf, oneOf]) if (Array.isArray(union) && union.length > 0) parts.push({ anyOf: union });
      if (Array.isArray(allOf)) parts.push(...allOf.flatMap((inner) => partsOf(inner, within)));
      if ($ref === undefined) return parts;
      const definition = this.resolve($ref);
      if (!definition) return [...parts, described({}, [remark("$ref", $ref)])];
      const earlier = within.filter((step) => step.definition === definition);
      if (earlier.length >= this.#reach.repeats || (path !== "" && within.length >= this.#reach.nesting)) {
        this.cuts.add(path);
        const sameAs = earlier.at(-1)?.path;
        const shape = sameAs === undefined ? remark("$ref", $ref) : `shaped like ${sameAs || "the whole"}`;
        return [...parts, described(withoutUnspoken({ type: definition.type }), [shape])];
      }
      copied.push({ definition, path });
      return [...parts, ...partsOf(definition, [...within, { definition, path }])];
    };
    return { node: mergeParts(partsOf(schema, trail)), trail: copied };
  }

  #pay(characters: number): void {
    this.#budget -= characters;
    if (this.#budget < 0) throw new TooLarge();
  }
}
