import { StringDecoder } from "node:string_decoder";
import { LOG_LINE_LENGTH } from "../core/protocol/limits.js";

/** Gives `onLines` a copy of what this process writes to a stream, in whole lines. Returns the way to get the rest. */
export function copyOutput(stream: NodeJS.WriteStream, onLines: (text: string) => void): () => void {
  const decoder = new StringDecoder();
  const write = stream.write.bind(stream) as (...parameters: unknown[]) => boolean;
  let unfinished = "";

  function flush(): void {
    if (unfinished) onLines(unfinished);
    unfinished = "";
  }

  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const hasRoom = write(chunk, ...rest);
    const text = unfinished + (typeof chunk === "string" ? chunk : decoder.write(chunk));
    const end = text.lastIndexOf("\n");
    unfinished = text.slice(end + 1);
    if (end !== -1) onLines(text.slice(0, end));
    if (unfinished.length > LOG_LINE_LENGTH) flush();
    return hasRoom;
  };
  return flush;
}
