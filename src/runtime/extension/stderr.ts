import { printable } from "../util/text.js";
import type { LogLevel, LogLine } from "./events.js";

const PREFIXES: Record<LogLevel, string> = { debug: "", info: "", warn: "warning: ", error: "" };

export function printLogLine({ level, text }: LogLine): void {
  writeToStderr(PREFIXES[level] + text);
}

export function writeToStderr(line: string): void {
  // A closed standard error must not take the extension down with it.
  if (process.stderr.listenerCount("error") === 0) process.stderr.on("error", () => {});
  process.stderr.write(`${printable(line)}\n`);
}
