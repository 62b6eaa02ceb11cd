import { Readable } from "node:stream";
import type { ReadableStream as WebStream } from "node:stream/web";

/** Text, bytes, or a Node or web stream of either. */
export type StdinSource = string | Uint8Array | AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>;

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
