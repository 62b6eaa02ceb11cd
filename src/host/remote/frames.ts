import type { Writable } from "node:stream";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { CALLBACK_BODY_BYTES } from "../../core/protocol/limits.js";
import { describeThrown } from "../../core/util/thrown.js";

/** A call with streams is one request and one response, each a run of frames: a kind byte, a 32-bit length, the bytes. */
export const STREAM_TYPE = "application/vnd.golem.frames";

export const FRAME = {
  /** First in a request: `{ args, stdin }`, where `stdin` says whether any follows. */
  call: 1,
  stdin: 2,
  stdout: 3,
  stderr: 4,
  /** `{ stream, error? }` */
  end: 5,
  /** Last in a response: the body that a call without streams would get. */
  answer: 6,
  /** Empty. A side that has stopped reading learns of a closed connection only by writing to it. */
  pulse: 7,
} as const;

export interface StreamEnd {
  stream: "stdin" | "stdout" | "stderr";
  error?: string;
}

const HEADER_BYTES = 5;

export function frame(kind: number, content: Buffer | string): [Buffer, Buffer] {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32BE(bytes.length, header.writeUInt8(kind));
  return [header, bytes];
}

/** A stream's bytes are passed on as they arrive, uncopied. Other frames come whole. */
export async function* readFrames(source: AsyncIterable<Buffer>): AsyncGenerator<{ kind: number; bytes: Buffer }> {
  let header: Buffer = Buffer.alloc(0);
  let remaining = 0;
  let gathered: Buffer[] = [];
  for await (let chunk of source) {
    while (chunk.length > 0) {
      if (header.length < HEADER_BYTES) {
        const missing = HEADER_BYTES - header.length;
        header = Buffer.concat([header, chunk.subarray(0, missing)]);
        chunk = chunk.subarray(missing);
        if (header.length < HEADER_BYTES) break;
        remaining = header.readUInt32BE(1);
      }
      const kind = header.readUInt8();
      const isData = kind >= FRAME.stdin && kind <= FRAME.stderr;
      if (!isData && remaining > CALLBACK_BODY_BYTES) throw new Error("a frame is larger than 64 MiB");
      const bytes = chunk.subarray(0, remaining);
      chunk = chunk.subarray(bytes.length);
      remaining -= bytes.length;
      if (!isData) gathered.push(bytes);
      else if (bytes.length > 0) yield { kind, bytes };
      if (remaining > 0) break;
      if (!isData) yield { kind, bytes: Buffer.concat(gathered) };
      header = Buffer.alloc(0);
      gathered = [];
    }
  }
}

/** A stream as frames, ending with how it ended. */
export async function* framesOf(
  secrets: Secrets,
  stream: StreamEnd["stream"],
  source: AsyncIterable<Buffer>,
): AsyncGenerator<[Buffer, Buffer]> {
  const end: StreamEnd = { stream };
  try {
    for await (const chunk of source) yield frame(FRAME[stream], chunk);
  } catch (error) {
    end.error = secrets.redact(describeThrown(error));
  }
  yield frame(FRAME.end, JSON.stringify(end));
}

/** Ends the writer once what it holds has gone through, or fails it with the other side's error. */
export function finishStream(writer: Writable, { error }: StreamEnd): void {
  if (error === undefined) writer.end();
  else if (!writer.writableEnded) writer.write(Buffer.alloc(0), () => writer.destroy(new Error(error)));
}
