import { Readable } from "node:stream";
import type { ReadableStream as WebStream } from "node:stream/web";
import type { ToolError } from "../protocol/errors.js";
import type { JsonSchema } from "../protocol/wire.js";
import { invalidArguments, preview } from "../schema/explain.js";
import { propertiesOf, requiredOf } from "../schema/walk.js";
import { asArguments } from "./arguments.js";
import type { Invocation } from "./call.js";
import type { Arguments, StdinSource, Streams } from "./types.js";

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

/** Moves a `stdin` argument to the invocation, and gives the other arguments. */
export function takeStdin(
  tool: string,
  streams: Streams,
  given: unknown,
  invocation: Pick<Invocation, "stdin">,
): Arguments {
  const input: Arguments = asArguments(tool, given);
  if (!streams.stdin) return input;
  const { stdin, ...args } = input;
  if (typeof stdin === "string") invocation.stdin ??= toByteStream(stdin);
  else if (stdin !== undefined && stdin !== null) {
    throw invalidArguments(tool, [`stdin needs a string, got ${preview(stdin)}`]);
  }
  if (!invocation.stdin && requiresStdin(streams)) throw invalidArguments(tool, ["stdin is missing and is required"]);
  return args;
}

export function unwantedStdin(tool: string): ToolError {
  return invalidArguments(tool, ["it takes no stdin"]);
}

/** Reads nothing from the source until the tool does. */
export function toByteStream(given: StdinSource): Readable {
  const source = given instanceof ReadableStream ? Readable.fromWeb(given as WebStream) : given;
  const chunks = typeof source === "string" || source instanceof Uint8Array ? [source] : source;
  // The tool meets a failure of the source when it reads; one that never reads must not crash the process.
  const bytes = Readable.from(chunks, { objectMode: false }).on("error", () => {});
  if (!(source instanceof Readable)) return bytes;
  // A stream's iterator cannot be stopped while it waits for a chunk, so an idle source would stay open.
  const stopIterating = bytes._destroy;
  bytes._destroy = (error, done) => {
    source.destroy();
    stopIterating.call(bytes, error, done);
  };
  return bytes;
}
