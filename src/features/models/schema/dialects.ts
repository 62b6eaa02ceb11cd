import { isObject } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { choicesOf, distinct, propertiesOf, requiredOf, typesOf } from "../../../core/schema/walk.js";
import { described, remark, typeOfValue } from "./keywords.js";
import type { ModelTarget } from "./targets.js";

// The targets that want a node in another shape, beyond the keywords that they keep. targets.ts names the sources.

interface Position {
  /** How many objects lie around the node. */
  depth: number;
  /** Says what the target cannot take, such as "has no type". */
  refuse(problem: string): void;
}

interface Dialect {
  /** Runs before the node's keywords are sorted. */
  split?(node: JsonSchema): JsonSchema;
  /** Runs when the schemas within the node are lowered. */
  finish(node: JsonSchema, position: Position): JsonSchema;
}

const STRICT_DEPTH = 10;
const SCALARS = ["string", "number", "boolean", "object"].map((type) => ({ type }));
const TYPE_OF_KEYWORD: [RegExp, string[]][] = [
  [/^(properties|required|.*Properties|propertyNames)$/, ["object"]],
  [/^(items|.*Items|contains)$/, ["array"]],
  [/^(pattern|.*Length)$/, ["string"]],
  [/^(multipleOf|.*imum)$/, ["number", "integer"]],
];

const isUntyped = (node: JsonSchema): boolean => !node.type && !node.anyOf && !node.$ref;
const branchesIn = (node: JsonSchema): JsonSchema[] => (node.anyOf ?? [node]) as JsonSchema[];

/** Every object is closed, and every key is required: one that was optional takes null. */
const strict: Dialect = {
  finish(node, { depth, refuse }) {
    if (isUntyped(node)) refuse("has no type");
    if (node.$ref && Object.keys(node).length > 1) {
      const { $ref, ...annotations } = node;
      return { ...annotations, anyOf: [{ $ref }] };
    }
    if (!typesOf(node).includes("object")) return node;
    if (depth >= STRICT_DEPTH) refuse(`is more than ${STRICT_DEPTH} objects deep`);
    const isOpen = node.properties ? isObject(node.additionalProperties) : node.additionalProperties !== false;
    if (isOpen) refuse("takes keys that are not listed");
    const properties = Object.entries(propertiesOf(node) as Record<string, JsonSchema>).map(([key, property]) => [
      key,
      requiredOf(node).includes(key) ? property : orNull(property),
    ]);
    const required = properties.map(([key]) => key);
    return { ...node, properties: Object.fromEntries(properties), required, additionalProperties: false };
  },
};

function orNull({ description, ...node }: JsonSchema): JsonSchema {
  const anyOf = distinct([...branchesIn(node), { type: "null" }]);
  return description ? { description, anyOf } : { anyOf };
}

/** A node has one type, null is a flag, and nothing stands beside `anyOf`. */
const gemini: Dialect = {
  split({ const: only, ...given }) {
    const node = only === undefined ? given : { ...given, enum: [only] };
    if (typesOf(node).length < 2) return node;
    const { description, title, default: preset, ...constraints } = node;
    const anyOf = typesOf(node).flatMap((type) => partOfType(constraints, type) ?? []);
    return anyOf.length > 0 ? { description, title, default: preset, anyOf } : { ...node, type: typesOf(node)[0] };
  },
  finish(node) {
    if (isUntyped(node)) {
      const [first, ...others] = [...SCALARS, { type: "array", items: { anyOf: SCALARS } }];
      return { anyOf: [described({ ...first, ...node, nullable: true }, ["any JSON value"]), ...others] };
    }
    if (node.anyOf) return geminiUnion(node);
    const { additionalProperties: others, properties, enum: choices, ...plain } = node;
    const isString = node.type === "string";
    return described(
      {
        ...plain,
        ...(Object.keys(properties ?? {}).length > 0 ? { properties } : {}),
        ...(choices && isString ? { enum: choices } : {}),
      },
      [
        ...(others ? [remark("additionalProperties", others)] : []),
        ...(choices && !isString ? [remark("enum", choices)] : []),
      ],
    );
  },
};

function partOfType(node: JsonSchema, type: string): JsonSchema | undefined {
  const choices = choicesOf(node)?.filter((choice) => typeOfValue(choice) === type.replace("integer", "number"));
  if (choices?.length === 0) return undefined;
  if (type === "null") return { type };
  const own = Object.entries(node).filter(
    ([keyword]) => TYPE_OF_KEYWORD.find(([keywords]) => keywords.test(keyword))?.[1].includes(type) ?? true,
  );
  return { ...Object.fromEntries(own), type, enum: choices };
}

function geminiUnion(union: JsonSchema): JsonSchema {
  const all = branchesIn(union).flatMap(branchesIn);
  const [first = { type: "null" }, ...others] = all.filter(({ type }) => type !== "null");
  const description = [union.description, first.description].filter(Boolean).join(" ");
  const head = { ...first, ...(description ? { description } : {}) };
  // `@ai-sdk/google` drops the flag, so it is said in words as well.
  const isNullable = first.type !== "null" && all.some(({ type }) => type === "null");
  const marked = isNullable ? described({ ...head, nullable: true }, ["or null"]) : head;
  return others.length > 0 ? { anyOf: [marked, ...others] } : marked;
}

/**
 * llama.cpp's grammar takes `{}` for "an object", and writes the characters of an open object's keys without escapes.
 */
const llama: Dialect = {
  finish(node, { refuse }) {
    const keys = Object.keys(propertiesOf(node));
    if (keys.includes("$ref")) refuse('has a key named "$ref"');
    if (Object.keys(node).length === 0) return described(node, ["any JSON value"]);
    const { additionalProperties: others, ...closed } = node;
    const hasOddKey = keys.some((key) => !/^[\w$@ .:/-]*$/.test(key));
    return others && hasOddKey ? described(closed, [remark("additionalProperties", others)]) : node;
  },
};

export const DIALECTS: Partial<Record<ModelTarget, Dialect>> = { "openai-strict": strict, gemini, "llama.cpp": llama };
