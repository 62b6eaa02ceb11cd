import { printable } from "../util/text.js";
import type { LogLine } from "./events.js";
import { mainExtension } from "./shared.js";

export function formatLogLine({ level, text, call }: LogLine): string {
  const source = call ? `[${call.label} #${call.id}] ` : "";
  // Later lines are indented, so that no text in a message can pass for an entry of its own.
  return `${level === "warn" ? "warning" : level}: ${source}${text.replace(/\n(?=\S)/g, "\n  ")}`;
}

export function printLogLine(line: LogLine): void {
  writeToStderr(formatLogLine(line));
}

/** Prints a command's own message, which is no part of an extension's log. */
export function tellUser(message: string): void {
  writeToStderr(mainExtension()?.secrets.redact(message) ?? message);
}

function writeToStderr(line: string): void {
  // A closed standard error must not take the extension down with it.
  if (process.stderr.listenerCount("error") === 0) process.stderr.on("error", () => {});
  process.stderr.write(`${printable(line)}\n`);
}
