import { asArguments } from "../../core/call/arguments.js";
import { MOCKED_HEADER, mockedFor } from "../../core/call/caller.js";
import { takeStdin, unwantedStdin } from "../../core/call/stdin.js";
import type { StreamingRequest } from "../../core/call/tool-run.js";
import type { Streams } from "../../core/call/types.js";
import { PARENT_HEADER, pathOf } from "../../core/extension/call-path.js";
import type { Extension } from "../../core/extension/extension.js";
import { toJsonValue } from "../../core/protocol/encode.js";
import { ToolError } from "../../core/protocol/errors.js";
import { writeAndWait } from "../../core/streams/pipe.js";
import { outgoingFields } from "../../features/tracing/load.js";
import { requestHeaders } from "../client/address.js";
import { httpRequest } from "../client/http.js";
import { CALL_HEADER, decodeAnswer, encodeCallHeader, NotRun, neverRan } from "./envelope.js";
import { FRAME, finishStream, frame, framesOf, readFrames, STREAM_TYPE, type StreamEnd } from "./frames.js";
import { shareCall } from "./tickets.js";

/** Where a tool was last seen. */
export interface Target {
  name: string;
  url: string;
  token: string;
  streams: Streams | undefined;
}

/** One attempt at a call. */
export async function send(
  extension: Extension,
  target: Target,
  given: unknown,
  request: StreamingRequest,
): Promise<unknown> {
  const { name, url, token, streams } = target;
  if (request.stdin && !streams?.stdin) throw unwantedStdin(name);
  const args = toJsonValue(
    streams ? takeStdin(name, streams, given, request) : asArguments(name, given),
    `the input of ${name}`,
  );
  const trace = await outgoingFields(extension, request.parent);
  const { withdraw, ...shared } = shareCall(extension, request);
  const mocked = mockedFor(request.parent);
  const parentPath = request.remoteParent ?? (request.parent && pathOf(request.parent));
  const headers = {
    ...trace,
    ...(mocked && { [MOCKED_HEADER]: mocked }),
    ...requestHeaders(token),
    [CALL_HEADER]: encodeCallHeader({ ...request.caller, ...shared }),
    ...(parentPath && { [PARENT_HEADER]: parentPath }),
  };
  const options = { method: "POST", headers, signal: request.cancellation.signal };
  try {
    if (streams) return await sendWithStreams(extension, target, args, request, options);
    const { statusCode, body } = await httpRequest(url, { ...options, body: JSON.stringify(args) });
    return decodeAnswer(name, statusCode, await body.text());
  } finally {
    withdraw();
  }
}

async function sendWithStreams(
  { secrets }: Extension,
  { name, url }: Target,
  args: unknown,
  request: StreamingRequest,
  options: { method: string; headers: Record<string, string>; signal: AbortSignal },
): Promise<unknown> {
  const { stdin, stdout, stderr, cancellation } = request;
  async function* upload(): AsyncGenerator<Buffer> {
    yield Buffer.concat(frame(FRAME.call, JSON.stringify({ args, stdin: Boolean(stdin) })));
    if (stdin) for await (const parts of framesOf(secrets, "stdin", stdin)) yield* parts;
  }
  const headers = { ...options.headers, "content-type": STREAM_TYPE };
  try {
    // No `Connection: close`: a server that closes with input unread resets the connection, and loses its last output.
    const { statusCode, body } = await httpRequest(url, { ...options, headers, body: upload() as never });
    if (statusCode !== 200) return decodeAnswer(name, statusCode, await body.text());
    for await (const { kind, bytes } of readFrames(body)) {
      if (kind === FRAME.answer) return decodeAnswer(name, statusCode, bytes.toString());
      if (kind === FRAME.end) {
        const end: StreamEnd = JSON.parse(bytes.toString());
        finishStream(end.stream === "stdout" ? stdout : stderr, end);
      } else if (kind !== FRAME.pulse)
        await cancellation.race(writeAndWait(kind === FRAME.stdout ? stdout : stderr, bytes));
    }
    throw new Error("the connection closed before the result");
  } catch (error) {
    // What was read of stdin cannot be sent again.
    if (error instanceof NotRun && stdin) throw new ToolError(error.message, { kind: "unavailable" });
    const isCutShort = !(error instanceof ToolError || neverRan(error) || cancellation.reason);
    const cutShort = isCutShort ? [stdout, stderr].filter((output) => !output.writableEnded) : [];
    for (const output of cutShort) output.destroy(new Error(`the connection to ${name} broke`));
    throw error;
  }
}
