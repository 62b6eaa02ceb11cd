import { type CallToolResult, type ContentBlock, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { CallRequest, Result } from "../../../core/call/call.js";
import { asToolError } from "../../../core/call/failures.js";
import { ERROR_DETAILS } from "../../../core/call/results/mcp-result.js";
import type { Part } from "../../../core/call/results/parts.js";
import type { Catalog } from "../../../core/catalog/catalog.js";
import type { ListedTool } from "../../../core/catalog/resolve.js";
import type { Extension } from "../../../core/extension/extension.js";
import type { Secrets } from "../../../core/extension/secrets/secrets.js";
import { encodeWithin, tooLarge } from "../../../core/protocol/encode.js";
import type { ToolError } from "../../../core/protocol/errors.js";
import { isObject, jsonBytes } from "../../../core/protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../../../core/protocol/limits.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { outputSchemaOf } from "./output-schema.js";
import { fitToSchema } from "./structured.js";

/** Runs a tool, and gives its result or its failure in a form that no client rejects. */
export async function callTool(
  catalog: Catalog,
  name: string,
  args: unknown,
  request: CallRequest,
): Promise<CallToolResult> {
  const { extension } = catalog;
  const isKnown = catalog.has(name);
  // The tool is read first, since the call may remove or disable its own tool.
  const tool = usableTool(catalog, catalog.targetOf(name, args)?.name ?? name);
  // A client is not shown the schema of a tool that is behind a search.
  const schema = tool && !tool.search ? outputSchemaOf(tool) : undefined;
  try {
    return success(extension, name, await catalog.answer(name, args, { ...request, takesFiles: true }), schema);
  } catch (error) {
    if (!isKnown) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `unknown tool: ${name}`);
    return failure(extension, asToolError({ extension, name }, error), schema, tool?.maxResult);
  }
}

function usableTool(catalog: Catalog, name: string): ListedTool | undefined {
  try {
    return catalog.find(name);
  } catch {
    // The call fails for the same reason, and says so.
    return undefined;
  }
}

function success(
  { secrets, log }: Extension,
  name: string,
  result: Result,
  schema: JsonSchema | undefined,
): CallToolResult {
  const content = (result.parts ?? [result.text ?? ""]).map(blockOf);
  if (result.isShortened) return { content };
  const { json, isCut, unread } = encodeWithin(result.value, CALLBACK_BODY_BYTES);
  if (isCut) throw tooLarge(`the result of ${name}`);
  // A part is still unread when the tool's own `format` has had it.
  if (!schema)
    return isObject(json) && unread.length === 0
      ? { content, structuredContent: secrets.redactJson(json) }
      : { content };

  const nulls = new Map(unread.map(([part]) => [part, null]));
  const whole = nulls.size > 0 ? encodeWithin(result.value, CALLBACK_BODY_BYTES, undefined, nulls).json : json;
  const { value, problem } = fitToSchema(schema, secrets.redactJson(JSON.parse(JSON.stringify(whole) ?? "null")));
  if (!problem) return { content, structuredContent: value };
  log.warn(`the result of ${name} does not fit its return type. Correct the type, or what the tool returns.`);
  const note = `${name} did run, but its result does not fit its output schema (${secrets.redact(problem)}). The result was:`;
  return { content: [blockOf(note), ...content], isError: true };
}

function failure(
  { secrets }: Extension,
  { message, name, kind, payload }: ToolError,
  schema: JsonSchema | undefined,
  maxResult = Infinity,
): CallToolResult {
  const shown = withoutSecrets(secrets, payload);
  // Clients of the first MCP SDK hold even a failure's structured content to the output schema.
  const isStructured = !schema && isObject(shown) && jsonBytes(shown) <= maxResult;
  return {
    content: [blockOf(secrets.redact(message))],
    isError: true,
    ...(isStructured && { structuredContent: shown }),
    _meta: { [ERROR_DETAILS]: { name, kind, payload: shown } },
  };
}

/** A payload that cannot be sent is left out, so that the failure itself still arrives. */
function withoutSecrets(secrets: Secrets, payload: unknown): unknown {
  try {
    const { json, isCut } = encodeWithin(payload, CALLBACK_BODY_BYTES);
    return isCut ? undefined : secrets.redactJson(json);
  } catch {
    return undefined;
  }
}

export function blockOf(part: Part, index = 0): ContentBlock {
  if (typeof part === "string") return { type: "text", text: part };
  const { type: mimeType, bytes, text, name } = part;
  // What a handler gave as a resource stays one, since an image has no place for its address.
  const medium = part.uri ? undefined : mimeType.split("/")[0]?.toLowerCase();
  if (medium === "image" || medium === "audio") return { type: medium, mimeType, data: bytes.toString("base64") };
  // Going through bytes mends half a surrogate pair, which cannot be put in a URI.
  const uri = part.uri ?? `attachment:///${encodeURIComponent(Buffer.from(name || `part-${index + 1}`).toString())}`;
  const body = text === undefined ? { blob: bytes.toString("base64") } : { text };
  return { type: "resource", resource: { uri, mimeType, ...body } };
}
