import { isDeepStrictEqual } from "node:util";
import { isObject } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import {
  asList,
  choicesOf,
  distinct,
  itemSchemas,
  propertiesOf,
  requiredOf,
  typesOf,
} from "../../../core/schema/walk.js";
import { described, remark } from "./keywords.js";

// Each function here gives one node that admits all that its parts admit, and may admit more.

/** The parts of an `allOf`. Where two disagree the first stands, and the other is described. */
export function mergeParts(parts: JsonSchema[]): JsonSchema {
  const merged = new Map<string, unknown>();
  const remarks: string[] = [];
  for (const [keyword, value] of parts.flatMap((part) => Object.entries(part))) {
    if (!merged.has(keyword)) merged.set(keyword, value);
    else if (keyword === "type") merged.set(keyword, commonTypes(merged.get(keyword), value));
    else if (!/^(properties|required|title|description)$/.test(keyword)) {
      if (!isDeepStrictEqual(merged.get(keyword), value)) remarks.push(remark(keyword, value));
    }
  }
  if (merged.has("properties")) merged.set("properties", joinProperties(parts, "allOf"));
  const descriptions = distinct(parts.map(({ description }) => description).filter((text) => typeof text === "string"));
  if (descriptions.length > 0) merged.set("description", descriptions.join(" "));
  else merged.delete("description");
  if (merged.has("required")) merged.set("required", parts.flatMap(requiredOf));
  return described(Object.fromEntries(merged), remarks);
}

function commonTypes(first: unknown, second: unknown): unknown {
  const widened = (type: unknown): unknown[] =>
    [type].flat().flatMap((one) => (one === "number" ? [one, "integer"] : one));
  const common = widened(first).filter((type) => widened(second).includes(type));
  if (common.length === 0) return first;
  return common.includes("number") ? common.filter((type) => type !== "integer") : common;
}

/** The branches of a union as one object, since no API takes a union for a tool's arguments. */
export function mergeBranches(all: JsonSchema[]): JsonSchema {
  const branches = all.filter((branch) => typesOf(branch).length === 0 || typesOf(branch).includes("object"));
  const required = branches.flatMap(requiredOf).filter((key) => branches.every((one) => requiredOf(one).includes(key)));
  const merged = {
    properties: joinProperties(branches, "anyOf"),
    required,
    ...(branches.some((branch) => branch.additionalProperties) ? { additionalProperties: true } : {}),
  };
  return described(merged, branches.length > 1 ? [`give one of: ${branches.map(outline).join(" or ")}`] : []);
}

/** Such as `{ kind: "circle", radius, colour? }`, and then its description. */
function outline(branch: JsonSchema): string {
  const properties = propertiesOf(branch);
  const members = distinct([...Object.keys(properties), ...requiredOf(branch)]).map((key) => {
    const property = properties[key];
    const choices = isObject(property) ? choicesOf(property) : undefined;
    const mark = requiredOf(branch).includes(key) ? "" : "?";
    return key + mark + (choices?.length === 1 ? `: ${JSON.stringify(choices[0])}` : "");
  });
  return [`{ ${members.join(", ")} }`, branch.description].filter(Boolean).join(" ");
}

function joinProperties(nodes: JsonSchema[], joiner: "allOf" | "anyOf"): JsonSchema {
  const versions = new Map<string, unknown[]>();
  for (const [key, schema] of nodes.flatMap((node) => Object.entries(propertiesOf(node)))) {
    versions.set(key, [...(versions.get(key) ?? []), schema]);
  }
  return Object.fromEntries([...versions].map(([key, schemas]) => [key, joined(schemas, joiner)]));
}

function joined(schemas: unknown[], joiner: "allOf" | "anyOf"): unknown {
  const different = distinct(schemas);
  return different.length === 1 ? different[0] : { [joiner]: different };
}

/**
 * OpenAI and Gemini want one schema for every item, so a tuple's order becomes a remark. Their refusals are quoted in
 * github.com/vercel/ai/issues/2271 and github.com/anomalyco/opencode/pull/49392.
 */
export function withUniformItems(node: JsonSchema): JsonSchema {
  const { list, isMixed } = asList(node);
  return described(list, isMixed ? [remark("prefixItems", itemSchemas(node).leading)] : []);
}
