import type { Writable } from "node:stream";
import type { Secrets } from "./secrets.js";

/** So few bytes may begin a secret by chance, as at the end of a prompt, and a reader may be waiting for them. */
const CHANCE_LENGTH = 3;
/** How long a write of nothing but such bytes waits for the rest of the secret. */
const HOLD_MS = 50;

/**
 * Hides the secrets in all that is written to a stream from now on, also one that is spread over several writes.
 * Returns the way to write what is held back at once.
 */
export function redactWrites(stream: Writable, secrets: Secrets, options?: { isLog: boolean }): () => void {
  const [write, end, destroy] = [stream.write.bind(stream), stream.end.bind(stream), stream.destroy.bind(stream)];
  /** The last bytes, which may be the start of a secret, and how many of them have been written all the same. */
  let held: Buffer = Buffer.alloc(0);
  let written = 0;
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    clearTimeout(timer);
    if (held.length > written && stream.writable) write(held.subarray(written));
    written = held.length;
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
    // An empty write is how a caller waits for all that came before it.
    if (fresh.length === 0) flush();
    const bytes = secrets.redactBytes(held.length > 0 ? Buffer.concat([held, fresh]) : fresh, options);
    let start = 0;
    while (start < written && bytes[start] === held[start]) start++;
    const ready = bytes.length - secrets.unfinishedLength(bytes);
    clearTimeout(timer);
    held = Buffer.from(bytes.subarray(ready));
    const isByChance = held.length <= CHANCE_LENGTH;
    const until = isByChance && ready > start ? bytes.length : Math.max(start, ready);
    written = until - ready;
    if (isByChance && held.length > written) timer = setTimeout(flush, HOLD_MS);
    return write(bytes.subarray(start, until), done);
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
