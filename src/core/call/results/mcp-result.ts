import { ToolError } from "../../protocol/errors.js";
import { isObject, isPlainObject } from "../../protocol/json.js";
import { shorten } from "../../util/text.js";
import { joinParts, type Part, UNKNOWN_TYPE } from "./parts.js";

type Block =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string; mimeType: string }
  | { type: "resource_link"; uri: string; name: string }
  | { type: "resource"; resource: { uri: string; mimeType?: string; text?: string; blob?: string } };

/** What an MCP server answers, and what a handler that was written for one returns. */
export interface McpResult {
  content: Block[];
  structuredContent?: unknown;
  isError?: boolean;
}

export const MCP_RESULT_KEYS = ["content", "structuredContent", "isError", "_meta"];

/** Where in `_meta` a failure of `golem mcp` has what MCP has no place for. */
export const ERROR_DETAILS = "golem-agent-sdk/error";

const URI_LENGTH = 500;

/** Strict, since `content` is a common name for data, as in a page of search results. */
export function isMcpResult(value: unknown): value is McpResult {
  const content = (value as Partial<McpResult> | undefined)?.content;
  if (!Array.isArray(content) || !isPlainObject(value)) return false;
  const keys = Object.keys(value);
  return (
    keys.every((key) => MCP_RESULT_KEYS.includes(key)) && content.every(isBlock) && content.length + keys.length > 1
  );
}

function isBlock(block: unknown): boolean {
  if (!isObject(block)) return false;
  const has = (holder: unknown, ...keys: string[]): boolean =>
    isObject(holder) && keys.every((key) => typeof holder[key] === "string");
  if (block.type === "text") return has(block, "text");
  if (block.type === "image" || block.type === "audio") return has(block, "data", "mimeType");
  if (block.type === "resource_link") return has(block, "uri", "name");
  return block.type === "resource" && (has(block.resource, "uri", "text") || has(block.resource, "uri", "blob"));
}

/** A result that has only structured content is shown as its JSON. */
export function partsOfMcpResult({ content, structuredContent }: McpResult): Part[] {
  return content.length === 0 && structuredContent !== undefined
    ? [JSON.stringify(structuredContent)]
    : content.map(partOf);
}

function partOf(block: Block): Part {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[link: ${block.name}, ${shorten(block.uri, URI_LENGTH)}]`;
  if (block.type !== "resource") return { type: block.mimeType, bytes: Buffer.from(block.data, "base64") };
  const { uri, mimeType, text, blob = "" } = block.resource;
  if (text !== undefined) return { uri, type: mimeType ?? "text/plain", text, bytes: Buffer.from(text) };
  return { uri, type: mimeType ?? UNKNOWN_TYPE, name: uri.split("/").at(-1), bytes: Buffer.from(blob, "base64") };
}

/** The failure that a result with `isError` stands for. Its structured content is the payload. */
export function errorOfMcpResult(tool: string, result: McpResult): ToolError {
  const message = joinParts(partsOfMcpResult(result), () => "left out");
  return new ToolError(message || `${tool} failed`, { payload: result.structuredContent });
}
