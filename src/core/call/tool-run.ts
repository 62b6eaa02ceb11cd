import type { Readable } from "node:stream";
import type { ToolError } from "../protocol/errors.js";
import { toByteStream } from "../streams/byte-stream.js";
import { createPipe } from "../streams/pipe.js";
import { type CallRequest, currentScope } from "./call.js";
import { callerWithin } from "./caller.js";
import { Cancellation, callerCancelled } from "./cancellation.js";
import type { Callable, CallOptions, ToolRun } from "./types.js";

export type StreamingRequest = CallRequest & Required<Pick<CallRequest, "stdout" | "stderr">>;

/** Carries out one call, here or in another process. It rejects only with a `ToolError`. */
export type CallHandler = (args: unknown, request: StreamingRequest) => Promise<unknown>;

/** The one shape of a tool for code. `handlerFor` is given the name from `on`, if any. */
export function callable<Args, Result>(
  handlerFor: (name?: string) => CallHandler,
  name?: string,
): Callable<Args, Result> {
  const start = (args?: unknown, options?: CallOptions): ToolRun<Result> => startRun(handlerFor(name), args, options);
  return {
    start,
    call: (args?: unknown, options?: CallOptions) => start(args, options).wait(),
    on: (other) => callable(handlerFor, other),
  };
}

export function startRun<Result>(
  handle: CallHandler,
  args: unknown,
  { stdin, signal }: CallOptions = {},
  origin: Partial<
    Pick<
      CallRequest,
      "caller" | "remoteParent" | "carrier" | "findCallers" | "parentTicket" | "cancellation" | "isRemote"
    >
  > = {},
): ToolRun<Result> {
  const scope = currentScope();
  const cancellation = origin.cancellation ?? new Cancellation();
  const links = [cancellation.follow(signal), scope?.cancellation.onCancel((reason) => cancellation.cancel(reason))];
  const pipes = { stdout: createPipe(), stderr: createPipe() };
  const request: StreamingRequest = {
    caller: origin.caller ?? callerWithin(scope?.call),
    parent: scope?.call,
    remoteParent: origin.remoteParent,
    carrier: origin.carrier,
    findCallers: origin.findCallers,
    parentTicket: origin.parentTicket ?? scope?.ticket,
    cancellation,
    isRemote: origin.isRemote,
    stdin: stdin === undefined ? undefined : toByteStream(stdin),
    stdout: pipes.stdout.writer,
    stderr: pipes.stderr.writer,
  };
  const result = handle(args, request).finally(() => {
    for (const unlink of links) unlink?.();
    request.stdin?.destroy();
    request.stdout.end();
    request.stderr.end();
  }) as Promise<Result>;
  // A caller may read the outputs to their end before asking how the call went.
  result.catch((error: ToolError) => scope?.call.noteNestedFailure(error));

  const untaken = new Set([pipes.stdout.reader, pipes.stderr.reader]);
  const take = (reader: Readable): Readable => {
    untaken.delete(reader);
    return reader;
  };
  return {
    get stdout() {
      return take(pipes.stdout.reader);
    },
    get stderr() {
      return take(pipes.stderr.reader);
    },
    wait() {
      // Not at once, so that `Promise.all([run.wait(), text(run.stdout)])` takes the output in time.
      queueMicrotask(() => {
        for (const reader of untaken) reader.resume();
      });
      return result;
    },
    async collect() {
      const [outcome, stdout, stderr] = await Promise.all([
        result.then(
          (value) => ({ result: value, error: undefined }),
          (error: ToolError) => ({ result: undefined, error }),
        ),
        readAll(take(pipes.stdout.reader)),
        readAll(take(pipes.stderr.reader)),
      ]);
      return {
        ...outcome,
        stdout: stdout.bytes,
        stdoutError: stdout.error,
        stderr: stderr.bytes,
        stderrError: stderr.error,
      };
    },
    cancel: () => cancellation.cancel(callerCancelled()),
  };
}

async function readAll(reader: Readable): Promise<{ bytes: Buffer; error: Error | undefined }> {
  const chunks: Buffer[] = [];
  let error = reader.errored ?? undefined;
  try {
    if (!reader.destroyed) for await (const chunk of reader) chunks.push(chunk);
  } catch (thrown) {
    error = thrown as Error;
  }
  return { bytes: Buffer.concat(chunks), error };
}
