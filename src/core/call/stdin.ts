import type { ToolError } from "../protocol/errors.js";
import type { JsonSchema } from "../protocol/wire.js";
import { invalidArguments, preview } from "../schema/explain.js";
import { propertiesOf, requiredOf } from "../schema/walk.js";
import { toByteStream } from "../streams/byte-stream.js";
import { asArguments } from "./arguments.js";
import type { CallRequest } from "./call.js";
import type { Arguments, Streams } from "./types.js";

export function requiresStdin(streams: Streams | undefined): boolean {
  return streams?.stdin === true || streams?.stdin === "required";
}

/** To a model, stdin is one more text argument. */
export function withStdinArgument(parameters: JsonSchema, streams: Streams | undefined): JsonSchema {
  if (!streams?.stdin) return parameters;
  const stdin = { type: "string", description: "Text for the tool's standard input." };
  return {
    ...parameters,
    properties: { ...propertiesOf(parameters), stdin },
    ...(requiresStdin(streams) ? { required: [...requiredOf(parameters), "stdin"] } : {}),
  };
}

/** Moves a `stdin` argument to the call, and gives the other arguments. */
export function takeStdin(
  tool: string,
  streams: Streams,
  given: unknown,
  request: Pick<CallRequest, "stdin">,
): Arguments {
  const input: Arguments = asArguments(tool, given);
  if (!streams.stdin) return input;
  const { stdin, ...args } = input;
  if (typeof stdin === "string") request.stdin ??= toByteStream(stdin);
  else if (stdin !== undefined && stdin !== null) {
    throw invalidArguments(tool, [`stdin needs a string, got ${preview(stdin)}`]);
  }
  if (!request.stdin && requiresStdin(streams)) throw invalidArguments(tool, ["stdin is missing and is required"]);
  return args;
}

export function unwantedStdin(tool: string): ToolError {
  return invalidArguments(tool, ["it takes no stdin"]);
}
