import type { Writable } from "node:stream";
import type { Secrets } from "./secrets.js";

/** How long bytes that may be the start of a secret wait for the rest of it. */
const HOLD_MS = 50;

/**
 * Hides the secrets in all that is written to a stream from now on, also one that is spread over several writes.
 * Returns the way to write what is held back at once.
 */
export function redactWrites(stream: Writable, secrets: Secrets, options?: { isLog: boolean }): () => void {
  const [write, end, destroy] = [stream.write.bind(stream), stream.end.bind(stream), stream.destroy.bind(stream)];
  let held: Buffer = Buffer.alloc(0);
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    clearTimeout(timer);
    if (held.length > 0 && stream.writable) write(secrets.redactBytes(held, options));
    held = Buffer.alloc(0);
  }

  stream.write = (chunk: unknown, ...rest: unknown[]): boolean => {
    const done = rest.find((parameter) => typeof parameter === "function") as (() => void) | undefined;
    const encoding = typeof rest[0] === "string" ? (rest[0] as BufferEncoding) : "utf8";
    // The stream itself refuses any other value.
    if (typeof chunk !== "string" && !(chunk instanceof Uint8Array)) return write(chunk, encoding, done);
    const fresh =
      typeof chunk === "string"
        ? Buffer.from(chunk, encoding)
        : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const bytes = secrets.redactBytes(held.length > 0 ? Buffer.concat([held, fresh]) : fresh, options);
    const ready = bytes.length - (fresh.length > 0 ? secrets.unfinishedLength(bytes) : 0);
    clearTimeout(timer);
    held = Buffer.from(bytes.subarray(ready));
    if (held.length > 0) timer = setTimeout(flush, HOLD_MS);
    return write(bytes.subarray(0, ready), done);
  };
  stream.end = (...parameters: unknown[]): Writable => {
    const [chunk, encoding] = parameters.filter((parameter) => typeof parameter !== "function");
    if (chunk !== undefined && chunk !== null) stream.write(chunk, encoding as BufferEncoding);
    flush();
    return end(parameters.find((parameter) => typeof parameter === "function"));
  };
  stream.destroy = (error?: Error): Writable => {
    flush();
    return destroy(error);
  };
  return flush;
}
