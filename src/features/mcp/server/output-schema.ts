import { MCP_RESULT_KEYS } from "../../../core/call/results/mcp-result.js";
import { type ListedTool, outputOf } from "../../../core/catalog/resolve.js";
import { isObject } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import {
  choicesOf,
  KEEPS_DIGITS,
  mapSchema,
  propertiesOf,
  schemaForModels,
  typesOf,
  withRootInline,
} from "../../../core/schema/walk.js";

/** Validators disagree on other formats, so a client could reject what passed here. */
const SURE_FORMATS: unknown[] = ["date", "date-time"];
const NULL = { type: "null" };

const known = new WeakMap<ListedTool, JsonSchema | undefined>();

/** The schema that a client is shown, and holds every result to. */
export function outputSchemaOf(tool: ListedTool): JsonSchema | undefined {
  if (!known.has(tool)) known.set(tool, makeSchema(tool));
  return known.get(tool);
}

function makeSchema(tool: ListedTool): JsonSchema | undefined {
  // A result over `maxResult` goes without its value, which a schema would oblige us to send.
  const output = tool.maxResult === undefined ? outputOf(tool) : undefined;
  const whole = output && withRootInline(output);
  // Most clients take only an object as a structured result.
  if (whole?.type !== "object" || describesMcpResult(whole)) return undefined;
  return mapSchema(schemaForModels(tool.input[KEEPS_DIGITS] ? mapSchema(whole, orDigits) : whole), loosened);
}

/** Another service's long number has become a string by now. */
function orDigits(node: JsonSchema): JsonSchema {
  const types = typesOf(node);
  const isNumeric = types.includes("integer") || types.includes("number");
  return isNumeric && !choicesOf(node) ? { ...node, type: [...new Set([...types, "string"])] } : node;
}

/** Such a handler's value is its `structuredContent`, and not the whole that its type describes. */
function describesMcpResult(schema: JsonSchema): boolean {
  const properties = propertiesOf(schema);
  const { content } = properties;
  if (!isObject(content) || !Object.keys(properties).every((key) => MCP_RESULT_KEYS.includes(key))) return false;
  const block = isObject(content.items) ? content.items : {};
  const mayBeBlock = block.type === undefined || "type" in propertiesOf(block);
  return content.type === undefined || (content.type === "array" && mayBeBlock);
}

/** TypeScript calls `list[0]` a string and `NaN` a number, and JSON has only `null` for what they may be. */
function loosened(node: JsonSchema): JsonSchema {
  const { format, oneOf, ...loose } = node;
  if (SURE_FORMATS.includes(format)) loose.format = format;
  // With nulls allowed, a value may fit more than one branch.
  if (oneOf) loose.anyOf ??= oneOf;
  for (const keyword of ["items", "additionalProperties"]) if (keyword in node) loose[keyword] = orNull(node[keyword]);
  for (const keyword of ["properties", "patternProperties"]) {
    const members = node[keyword];
    if (isObject(members))
      loose[keyword] = Object.fromEntries(Object.entries(members).map(([key, member]) => [key, orNull(member)]));
  }
  return loose;
}

/** A schema is changed in place where it can be, since a `$ref` may point into it. */
function orNull(schema: unknown): unknown {
  if (!isObject(schema)) return schema;
  if (schema.$ref || schema.allOf) return { anyOf: [schema, NULL] };
  const { const: only, ...loose } = schema;
  const types = typesOf(schema);
  const choices = choicesOf(schema);
  if (types.length > 0 && !types.includes("null")) loose.type = [...types, "null"];
  if (choices) loose.enum = choices.includes(null) ? choices : [...choices, null];
  if (Array.isArray(schema.anyOf)) loose.anyOf = [...schema.anyOf, NULL];
  return loose;
}
