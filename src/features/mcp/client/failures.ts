import { type CallToolResult, ProtocolError } from "@modelcontextprotocol/client";
import { ERROR_DETAILS, errorOfMcpResult } from "../../../core/call/results/mcp-result.js";
import type { Extension } from "../../../core/extension/extension.js";
import { STATUS_OF_KIND, ToolError, type ToolErrorKind } from "../../../core/protocol/errors.js";
import { isObject } from "../../../core/protocol/json.js";
import { printable, shorten } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { LoginNeeded } from "./login/login.js";

const REASON_LENGTH = 500;

/** A wrong URL answers with a whole web page, which the client puts in its error. */
export function briefly({ secrets }: Extension, reason: unknown): string {
  return shorten(printable(secrets.redact(describeThrown(reason)).replace(/\s+/g, " ")), REASON_LENGTH);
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
  const message =
    cause instanceof LoginNeeded
      ? cause.message
      : `MCP server "${server}" did not answer: ${briefly(extension, cause)}`;
  return new ToolError(message, { kind: "unavailable", cause });
}
