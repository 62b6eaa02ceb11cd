import type { Readable } from "node:stream";
import type { ToolError } from "../protocol/errors.js";
import { createPipe } from "../streams/pipe.js";
import { callerWithin, currentFrame, type Invocation } from "./call.js";
import { Cancellation, cancelled } from "./cancellation.js";
import { toByteStream } from "./stdin.js";
import type { Callable, CallOptions, ToolRun } from "./types.js";

export type StreamingInvocation = Invocation & Required<Pick<Invocation, "stdout" | "stderr">>;

/** Carries out one call, here or in another process. It rejects only with a `ToolError`. */
export type Perform = (args: unknown, invocation: StreamingInvocation) => Promise<unknown>;

/** The one shape of a tool for code. `performFor` is given the name from `on`, if any. */
export function callable<Args, Result>(performFor: (name?: string) => Perform, name?: string): Callable<Args, Result> {
  const start = (args?: unknown, options?: CallOptions): ToolRun<Result> => startRun(performFor(name), args, options);
  return {
    start,
    call: (args?: unknown, options?: CallOptions) => start(args, options).wait(),
    on: (other) => callable(performFor, other),
  };
}

export function startRun<Result>(
  perform: Perform,
  args: unknown,
  { stdin, signal }: CallOptions = {},
  origin: Partial<Pick<Invocation, "caller" | "parentHold" | "cancellation">> = {},
): ToolRun<Result> {
  const frame = currentFrame();
  const cancellation = origin.cancellation ?? new Cancellation();
  const links = [cancellation.follow(signal), frame?.cancellation.onCancel((reason) => cancellation.cancel(reason))];
  const pipes = { stdout: createPipe(), stderr: createPipe() };
  const invocation: StreamingInvocation = {
    caller: origin.caller ?? callerWithin(frame),
    parentHold: origin.parentHold ?? frame?.hold,
    cancellation,
    stdin: stdin === undefined ? undefined : toByteStream(stdin),
    stdout: pipes.stdout.writer,
    stderr: pipes.stderr.writer,
  };
  const result = perform(args, invocation).finally(() => {
    for (const unlink of links) unlink?.();
    invocation.stdin?.destroy();
    invocation.stdout.end();
    invocation.stderr.end();
  }) as Promise<Result>;
  // A caller may read the outputs to their end before asking how the call went.
  result.catch(() => {});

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
    cancel: () => cancellation.cancel(cancelled("the caller cancelled the call")),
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
