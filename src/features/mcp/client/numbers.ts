import { randomUUID } from "node:crypto";
import type { CallToolResult, JSONRPCMessage } from "@modelcontextprotocol/client";
import { endOfString, isObject, parseJson, quoteLongIntegers } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { branchesOf, LONG, mapSchema, typesOf } from "../../../core/schema/walk.js";

// Numbers that JavaScript would round, or that JSON lacks, on their way from a server and back to it.

/** Where in `_meta` a result carries its exact content, while the library checks the numbers against the schema. */
const EXACT = "golem-agent-sdk/exact";
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

/** As `parseJson`, but it takes the `NaN` and `Infinity` that Python writes, and an answer keeps its digits. */
export function parseMessage(text: string): unknown {
  const nearest = (word: string): string => (word === "NaN" ? "null" : word.replace("Infinity", `${Number.MAX_VALUE}`));
  const plain = withNonFinite(text, nearest);
  const message = parseJson(plain);
  if (!isObject(message)) return message;
  const { result, error } = message;
  if (!(isObject(result) && "structuredContent" in result) && !isObject(error)) return message;
  const quoted = quoteLongIntegers(withNonFinite(text, (word) => `"${word}"`));
  if (quoted === plain) return message;
  const exact = JSON.parse(quoted);
  if (!isObject(result)) return { ...message, error: exact.error };
  return {
    ...message,
    result: { ...result, _meta: { ...exact.result._meta, [EXACT]: exact.result.structuredContent } },
  };
}

export function exactResult(result: CallToolResult): CallToolResult {
  const exact = result._meta?.[EXACT];
  return exact === undefined ? result : { ...result, structuredContent: exact };
}

function withNonFinite(text: string, replace: (word: string) => string): string {
  if (!/NaN|Infinity/.test(text)) return text;
  const tokens = /"|NaN|-?Infinity/g;
  let replaced = "";
  let copied = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    if (match[0] === '"') tokens.lastIndex = endOfString(text, match.index) + 1;
    else {
      replaced += text.slice(copied, match.index) + replace(match[0]);
      copied = tokens.lastIndex;
    }
  }
  return replaced + text.slice(copied);
}

/** Marks the numbers that may be a string of digits on our side. Where a string is welcome too, it stays one. */
export function withLongIntegers(schema: JsonSchema): JsonSchema {
  const takesString = (node: unknown): boolean => isObject(node) && typesOf(node).includes("string");
  return mapSchema(schema, (node) => {
    const branches = branchesOf(node);
    if (branches?.some(takesString)) for (const branch of branches.filter(isObject)) delete branch[LONG];
    const isNumeric = typesOf(node).some((type) => type === "integer" || type === "number");
    const isBounded = Number(node.maximum ?? node.exclusiveMaximum) <= Number.MAX_SAFE_INTEGER || "enum" in node;
    return isNumeric && !isBounded && !takesString(node) ? { ...node, [LONG]: true } : node;
  });
}

/** The library cannot write a `bigint`, so each passes through it as a marked string, which `unmarked` undoes. */
export function marked(message: JSONRPCMessage): JSONRPCMessage {
  return JSON.parse(JSON.stringify(message, (_key, value) => (typeof value === "bigint" ? MARK + value : value)));
}

export function unmarked(text: string): string {
  return text.replace(MARKED, "$1");
}
