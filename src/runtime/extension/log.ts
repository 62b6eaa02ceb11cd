import { inspect } from "node:util";
import type { LogLevel } from "./events.js";
import { redact, runningExtension } from "./extension.js";
import { writeToStderr } from "./stderr.js";

export const log = {
  info: (message: string): void => write("info", message),
  warn: (message: string): void => write("warn", message),
  // A string that `inspect` shortened could end halfway through a secret, which would then go unrecognised.
  error: (message: string, thrown: unknown): void =>
    write("error", `${message}: ${inspect(thrown, { maxStringLength: null })}`),
};

/** A command's own message, which is no part of an extension's log. */
export function tellUser(message: string): void {
  writeToStderr(redact(message));
}

function write(level: LogLevel, text: string): void {
  const { events, activities } = runningExtension;
  events.emit("log", { level, text: redact(text), call: activities.current?.call });
}
