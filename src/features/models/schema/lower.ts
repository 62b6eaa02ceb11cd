import { UnsupportedFormat } from "../../../core/protocol/errors.js";
import { isObject } from "../../../core/protocol/json.js";
import { JSON_DEPTH } from "../../../core/protocol/limits.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { distinct, JSON_TYPES, propertiesOf, requiredOf, typesOf } from "../../../core/schema/walk.js";
import { mergeBranches, mergeParts, withUniformItems } from "./combine.js";
import { DIALECTS } from "./dialects.js";
import { described, isWellFormed, modernized, remark, withoutUnspoken } from "./keywords.js";
import { type Reach, References, TooLarge, type Trail } from "./references.js";
import { type ModelTarget, type Target, targetOf } from "./targets.js";

export interface Lowered {
  schema: JsonSchema;
  /** What the target cannot take in any form. With one of these, the schema must not be sent. */
  refusals: string[];
  /** The paths at which a recursive or very large type is named, and not spelled out. */
  cuts: string[];
}

interface Place {
  /** Such as `order.items[].name`. Empty at the root. */
  path: string;
  depth: number;
  trail: Trail;
}

/** These reaches are tried in turn, until the copies of referenced types fit the budget. */
const REACHES: Reach[] = [{ repeats: 2, nesting: 24 }, ...[24, 4, 3, 2, 1].map((nesting) => ({ repeats: 1, nesting }))];
/** A schema may grow to this many times its size, and a small one to this many characters. */
const GROWTH = 4;
const LEAST_BUDGET = 16_000;
/** A level of a schema takes two levels of JSON. */
const DEEPEST = JSON_DEPTH / 2;

const ANNOTATION = /^(description|title|default|examples?|deprecated|readOnly|writeOnly)$/;
/** Keywords that may allow keys that `properties` does not list, as `patternProperties` does. */
const ADDS_KEYS = ["then", "else", "dependentSchemas", "dependencies"];

/**
 * Gives a copy of an object's JSON Schema that the target's server accepts. A keyword that has to be removed is written
 * into the description, so the model still learns of it. Throws `UnsupportedFormat` for the rare schema that the server
 * cannot accept in any form.
 * @example
 * lowerSchema({ type: "object", properties: { url: { type: "string", pattern: "^https://" } } }, "llama.cpp");
 * // { type: "object", properties: { url: { type: "string", description: "(pattern: ^https://)" } } }
 */
export function lowerSchema(schema: JsonSchema, target: ModelTarget): JsonSchema {
  const lowered = lower(schema, target);
  if (lowered.refusals.length === 0) return lowered.schema;
  throw new UnsupportedFormat(`${targetOf(target).label} cannot take the schema: ${lowered.refusals.join("; ")}`);
}

export function lower(schema: JsonSchema, target: ModelTarget): Lowered {
  const budget = Math.max(LEAST_BUDGET, GROWTH * JSON.stringify(schema).length);
  for (const reach of REACHES) {
    try {
      const lowered = new Lowering(schema, target, new References(schema, reach, budget)).run();
      if (targetOf(target).hasRoomFor?.(lowered.schema) ?? true) return lowered;
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
    }
  }
  const room = targetOf(target).room ?? `${budget} characters and ${DEEPEST} levels`;
  return { schema, refusals: [`it is too large, or too deeply nested: the most is ${room}`], cuts: [] };
}

class Lowering {
  readonly #root: JsonSchema;
  readonly #name: ModelTarget;
  readonly #target: Target;
  readonly #references: References;
  readonly #refusals = new Set<string>();
  /** The definitions that references still lead to, with their new names. */
  readonly #definitions = new Map<JsonSchema, { name: string; path: string }>();

  constructor(root: JsonSchema, name: ModelTarget, references: References) {
    this.#root = root;
    this.#name = name;
    this.#target = targetOf(name);
    this.#references = references;
  }

  run(): Lowered {
    const schema = this.#arguments();
    const definitions: [string, JsonSchema][] = [];
    // Lowering one may add others, and this loop reaches those too.
    for (const [definition, { name, path }] of this.#definitions) {
      definitions.push([name, this.#node(definition, { path, depth: 1, trail: [] })]);
    }
    if (definitions.length > 0) schema.$defs = Object.fromEntries(definitions);
    return { schema, refusals: [...this.#refusals], cuts: [...this.#references.cuts] };
  }

  /**
   * The root must be one plain object (code.claude.com/docs/en/mcp#tool-input-schemas-with-a-root-level-combinator), and
   * OpenAI wants `properties` there even when it has none (github.com/openai/openai-agents-python/pull/454).
   */
  #arguments(): JsonSchema {
    const { node, trail } = this.#asOneObject(this.#root, [{ definition: this.#root, path: "" }]);
    const { type, nullable, enum: choices, const: only, ...object } = node;
    if (type && !typesOf(node).includes("object")) this.#refusals.add("its root is not an object");
    for (const key of Object.keys(propertiesOf(node))) {
      if (this.#target.argumentName?.test(key) === false) {
        this.#refusals.add(`the name ${JSON.stringify(key)} must be 1 to 64 letters, digits, "_", "." and "-"`);
      }
    }
    // To llama.cpp, a list of properties closes an object unless it says otherwise.
    const open = !node.properties && this.#name === "llama.cpp" ? { additionalProperties: true } : {};
    const fixed = Object.entries(withoutUnspoken({ enum: choices, const: only })).map((entry) => remark(...entry));
    const root = described({ type: "object", properties: {}, ...open, ...object }, fixed);
    const lowered = this.#node(root, { path: "", depth: 0, trail });
    return { ...lowered, properties: lowered.properties ?? {} };
  }

  #asOneObject(schema: unknown, within: Trail): { node: JsonSchema; trail: Trail } {
    const { node, trail } = this.#references.flatten(schema, "", within);
    const { anyOf, ...own } = node;
    if (!Array.isArray(anyOf)) return { node, trail };
    const union = mergeBranches(anyOf.map((branch) => this.#asOneObject(branch, trail).node));
    return { node: mergeParts([own, union]), trail };
  }

  #node(schema: unknown, outer: Place): JsonSchema {
    if (outer.depth > DEEPEST) throw new TooLarge();
    const dialect = DIALECTS[this.#name];
    const reference = this.#keptReference(schema, outer);
    const { node: flat, trail } = this.#references.flatten(reference?.annotations ?? schema, outer.path, outer.trail);
    const place = { ...outer, trail };
    const modern = flat.anyOf ? flat : modernized(flat);
    const node = withoutUnspoken(modern.anyOf ? modern : (dialect?.split?.(modern) ?? modern));
    const lowered = node.anyOf ? this.#union(node, place) : { ...reference?.link, ...this.#plain(node, place) };
    const refuse = (problem: string): void => void this.#refusals.add(`${place.path || "its root"} ${problem}`);
    return dialect?.finish(lowered, { depth: place.depth, refuse }) ?? lowered;
  }

  #keptReference(schema: unknown, { path }: Place): { link: JsonSchema; annotations: JsonSchema } | undefined {
    if (this.#target.copiesReferences || !isObject(schema)) return undefined;
    const { $ref, ...annotations } = withoutUnspoken(schema);
    const definition = this.#references.resolve($ref);
    if (!definition || !Object.keys(annotations).every((keyword) => ANNOTATION.test(keyword))) return undefined;
    if (!this.#definitions.has(definition)) {
      const given = /\w*$/.exec(String($ref).slice(-64))?.[0] || "Root";
      const isTaken = [...this.#definitions.values()].some(({ name }) => name === given);
      this.#definitions.set(definition, { name: isTaken ? `${given}-${this.#definitions.size}` : given, path });
    }
    return { link: { $ref: `#/$defs/${this.#definitions.get(definition)?.name}` }, annotations };
  }

  /** Only annotations may stand beside `anyOf`, so each branch gets a copy of the other keywords. */
  #union({ anyOf, ...node }: JsonSchema, place: Place): JsonSchema {
    const entries = Object.entries(node);
    const annotations = Object.fromEntries(entries.filter(([keyword]) => ANNOTATION.test(keyword)));
    const shared = Object.fromEntries(entries.filter(([keyword]) => !ANNOTATION.test(keyword)));
    const isShared = Object.keys(shared).length > 0;
    const branches = (anyOf as unknown[])
      .filter((branch) => branch !== false)
      .map((branch) => this.#node(isShared ? { allOf: [branch, shared] } : branch, place));
    const own = this.#plain(annotations, place);
    return branches.length > 0 ? { ...own, anyOf: distinct(branches) } : own;
  }

  #plain(given: JsonSchema, place: Place): JsonSchema {
    const types = typesOf(given).every((type) => JSON_TYPES.includes(type)) ? typesOf(given) : [];
    const node = types.includes("array") ? withUniformItems(given) : given;
    const { type, description, properties, required, additionalProperties, items, ...others } = node;
    const kept: JsonSchema = withoutUnspoken({
      type: types.length > 0 ? type : undefined,
      description: description || undefined,
    });
    const remarks = type && types.length === 0 ? [remark("type", type)] : [];
    for (const [keyword, value] of Object.entries(others)) {
      if (isWellFormed(keyword, value) && this.#target.keeps(keyword, value, node)) kept[keyword] = value;
      else remarks.push(remark(keyword, this.#references.spelledOut(value)));
    }
    if (others.patternProperties && additionalProperties !== undefined) {
      remarks.push(remark("additionalProperties", this.#references.spelledOut(additionalProperties)));
    }
    if (types.includes("array")) kept.items = this.#node(items, { ...place, path: `${place.path}[]` });
    return described(types.includes("object") ? { ...kept, ...this.#members(node, place) } : kept, remarks);
  }

  #members(node: JsonSchema, { path, depth, trail }: Place): JsonSchema {
    const within = (key: string, schema: unknown): JsonSchema =>
      this.#node(schema, { path: path ? `${path}.${key}` : key, depth: depth + 1, trail });
    const isOpened =
      node.patternProperties ||
      (node.additionalProperties === undefined && ADDS_KEYS.some((keyword) => keyword in node));
    const others = isOpened ? {} : node.additionalProperties;
    const listed = new Map(Object.entries(propertiesOf(node)).filter(([, property]) => property !== false));
    const required = distinct(requiredOf(node).filter((key) => typeof key === "string"));
    // Gemini refuses a required key that is not listed, and llama.cpp would never write one.
    for (const key of required) if (!listed.has(key)) listed.set(key, others);
    return withoutUnspoken({
      properties:
        node.properties || listed.size > 0
          ? Object.fromEntries([...listed].map(([key, property]) => [key, within(key, property)]))
          : undefined,
      required: required.length > 0 ? required : undefined,
      additionalProperties: isObject(others) ? within("*", others) : typeof others === "boolean" ? others : undefined,
    });
  }
}
