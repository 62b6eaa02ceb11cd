import type { Extension } from "../extension/extension.js";
import { inspectThrown } from "../extension/log.js";
import { STATUS_OF_KIND, ToolError } from "../protocol/errors.js";
import { describeThrown } from "../util/thrown.js";
import { seconds } from "../util/waiting.js";
import type { Call } from "./call.js";

const UNEXPECTED = Symbol.for("golem-agent-sdk.unexpected");

/** A `ToolError` passes. Anything else is a fault of the tool: its stack is logged, and callers get its message. */
export function asToolError(where: Call | { extension: Extension; name: string }, thrown: unknown): ToolError {
  const { extension, name: tool } = where;
  if (thrown instanceof ToolError) return thrown.tool === undefined ? blame(tool, thrown) : thrown;
  extension.log.about("id" in where ? where : undefined, "error", `${tool} failed: ${inspectThrown(thrown)}`);
  const error = blame(tool, new ToolError(describeThrown(thrown), { cause: thrown }));
  return Object.defineProperty(error, UNEXPECTED, { value: true });
}

/** Names the tool on the error itself, since a copy would lose its class. A frozen error stays as it is. */
export function blame(tool: string, error: ToolError): ToolError {
  Reflect.set(error, "tool", tool);
  return error;
}

/** Whether the error stands for a fault in a tool's code, whose stack is in the log already. */
export function isUnexpected(error: ToolError): boolean {
  return UNEXPECTED in error;
}

export function statusOf(error: ToolError): number {
  return isUnexpected(error) ? 500 : (STATUS_OF_KIND[error.kind] ?? STATUS_OF_KIND.failed);
}

/** The same failure in other words. The original may be a constant that the tool throws again. */
export function withMessage(error: ToolError, message: string): ToolError {
  const { kind, payload, name, tool, stack } = error;
  const copy = Object.assign(new ToolError(message, { kind, payload, cause: error.cause }), { name, tool, stack });
  return isUnexpected(error) ? Object.defineProperty(copy, UNEXPECTED, { value: true }) : copy;
}

export function timedOut(tool: string, milliseconds: number, output = ""): ToolError {
  return new ToolError(`${tool} timed out after ${seconds(milliseconds)}${output}`, { kind: "timeout" });
}

export function shuttingDown(): ToolError {
  return new ToolError("the extension is shutting down", { kind: "unavailable" });
}
