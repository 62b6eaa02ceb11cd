import { Readable, Writable } from "node:stream";
import { KIB } from "../protocol/limits.js";

export interface Pipe {
  writer: Writable;
  reader: Readable;
}

const BUFFERED_BYTES = 64 * KIB;

/**
 * A `PassThrough` whose ends are independent. Destroying the reader discards what is written from then on, and a
 * failure of the writer reaches the reader only after the bytes written before it.
 */
export function createPipe(): Pipe {
  const queue: Buffer[] = [];
  let queuedBytes = 0;
  let wanted = false;
  let ending: { error: Error | null } | undefined;
  let resumeWriter: (() => void) | undefined;

  function flow(): void {
    if (reader.destroyed) queuedBytes = queue.length = 0;
    else if (wanted && queue.length > 0) {
      const chunk = queue.shift() as Buffer;
      queuedBytes -= chunk.length;
      wanted = false;
      reader.push(chunk);
    } else if (wanted && ending) {
      wanted = false;
      if (ending.error) reader.destroy(ending.error);
      else reader.push(null);
    }
    if (queuedBytes >= BUFFERED_BYTES) return;
    const resume = resumeWriter;
    resumeWriter = undefined;
    resume?.();
  }

  const reader = new Readable({
    highWaterMark: 0,
    read() {
      wanted = true;
      flow();
    },
  });
  const writer = new Writable({
    write(chunk: Buffer, _encoding, done) {
      if (chunk.length > 0) queue.push(chunk);
      queuedBytes += chunk.length;
      resumeWriter = done;
      flow();
    },
    destroy(error, done) {
      ending = { error };
      flow();
      done(null);
    },
  });
  reader.on("close", flow).on("error", () => {});
  writer.on("error", () => {});
  return { writer, reader };
}

/** Writes, and waits until the stream can take more or has closed. */
export async function writeAndWait(stream: Writable, ...chunks: Buffer[]): Promise<void> {
  if (stream.destroyed || stream.writableEnded) return;
  if (chunks.map((chunk) => stream.write(chunk)).at(-1)) return;
  await new Promise<void>((resolve) => {
    const resume = (): void => {
      stream.off("drain", resume).off("close", resume);
      resolve();
    };
    stream.on("drain", resume).on("close", resume);
  });
}
