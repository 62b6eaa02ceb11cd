import { type CallToolResult, ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { ERROR_DETAILS, errorOfMcpResult } from "../../../core/call/results/mcp-result.js";
import type { Extension } from "../../../core/extension/extension.js";
import { STATUS_OF_KIND, ToolError, type ToolErrorKind } from "../../../core/protocol/errors.js";
import { isObject } from "../../../core/protocol/json.js";
import { printable, shorten } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { seconds } from "../../../core/util/waiting.js";
import { BadAnswer } from "./requests.js";

const REASON_LENGTH = 500;

/** A wrong URL answers with a whole web page, which the client puts in its error. */
export function briefly({ secrets }: Extension, reason: unknown): string {
  const text = reason instanceof SdkHttpError ? describeStatus(reason) : describeThrown(reason) + timeWaited(reason);
  return shorten(printable(secrets.redact(text).replace(/\s+/g, " ")), REASON_LENGTH);
}

function describeStatus({ status, statusText = "", message, data: { retryAfter } }: SdkHttpError): string {
  const wait = retryAfter ? ` (Retry-After: ${retryAfter})` : "";
  return `status ${status} ${statusText}`.trim() + wait + (message && `: ${message}`);
}

/** The library's message for a request that timed out names no time. */
function timeWaited(error: unknown): string {
  const { timeout } = Object(isTimeout(error) && (error as SdkError).data);
  return typeof timeout === "number" ? ` after ${seconds(timeout)}` : "";
}

export function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
}

/** For a result with `isError`. */
export function errorOfResult(tool: string, result: CallToolResult): ToolError {
  const error = errorOfMcpResult(tool, result);
  const details = result._meta?.[ERROR_DETAILS];
  if (!isObject(details)) return error;
  const { name, kind, payload = error.payload } = details;
  const isKnown = typeof kind === "string" && Object.hasOwn(STATUS_OF_KIND, kind);
  const detailed = new ToolError(error.message, { kind: isKnown ? (kind as ToolErrorKind) : undefined, payload });
  return typeof name === "string" && name ? Object.assign(detailed, { name }) : detailed;
}

/** For a request that got no result. */
export function errorOfRequest(extension: Extension, server: string, cause: unknown): ToolError {
  if (cause instanceof ProtocolError) return new ToolError(cause.message, { payload: cause.data, cause });
  if (cause instanceof ToolError) return cause;
  const [label, reason] = [`MCP server "${server}"`, briefly(extension, cause)];
  if (cause instanceof BadAnswer)
    return new ToolError(`${label} gave an answer that cannot be used: ${reason}`, { cause });
  if (!(cause instanceof SdkHttpError))
    return new ToolError(`${label} did not answer: ${reason}`, { kind: "unavailable", cause });
  return new ToolError(`${label} answered with ${reason}`, {
    kind: "unavailable",
    payload: { status: cause.status },
    cause,
  });
}
