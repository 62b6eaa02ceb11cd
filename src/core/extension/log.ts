import { inspect } from "node:util";
import { encodeWithin } from "../protocol/encode.js";
import { LOG_LINE_LENGTH } from "../protocol/limits.js";
import { shorten } from "../util/text.js";
import type { CallInfo, LogLevel } from "./events.js";
import { redact, runningExtension } from "./extension.js";
import { withoutOwnFrames } from "./stacks.js";
import { writeToStderr } from "./stderr.js";

// Not an interface: an author's declaration file can spell out a type alias that this package does not export.
/** Each method takes a message, and `details` to show as JSON. If `details` is an error, its stack is shown. */
export type Log = {
  /**
   * Logs a line that is written only when `GOLEM_LOG` is `debug`.
   * @example
   * log.debug("cache miss", { key: "rates" });
   */
  readonly debug: (message: string, details?: unknown) => void;
  /**
   * Logs something that happened. `details` is shown as JSON.
   * @example
   * log.info("saved a note", { length: 42 });
   */
  readonly info: (message: string, details?: unknown) => void;
  /**
   * Logs a problem that the extension can work around.
   * @example
   * log.warn("the rates are old", { days: 3 });
   */
  readonly warn: (message: string, details?: unknown) => void;
  /**
   * Logs a failure. If `details` is an error, its stack is shown.
   * @example
   * await user.tell("The backup finished.").catch((error) => log.error("cannot report back", error));
   */
  readonly error: (message: string, details?: unknown) => void;
};

const LEVELS: readonly LogLevel[] = ["debug", "info", "warn", "error"];

/**
 * The extension's log. Each line goes to standard error, with secrets hidden, and names the call that is running.
 * `GOLEM_LOG` sets the lowest level that is written; the default is `info`.
 * @example
 * log.info("saved a note", { length: 42 });
 */
export const log: Log = {
  debug: (message, details) => write("debug", message, details),
  info: (message, details) => write("info", message, details),
  warn: (message, details) => write("warn", message, details),
  error: (message, details) => write("error", message, details),
};

/** An MCP client chooses its own level, and gets none of the lines that `logFor` writes about its call. */
function write(level: LogLevel, message: string, details: unknown): void {
  const call = currentCall();
  if (isLogged(level)) runningExtension.events.emit("log", { level, text: lineOf(message, details), call });
  const client = call && runningExtension.clientOf?.(call);
  if (client?.wantsLog(level)) client.log(level, lineOf(message, details));
}

/** A line about a call, from code that does not run within it. */
export function logFor(call: CallInfo | undefined, level: LogLevel, message: string, details?: unknown): void {
  if (isLogged(level))
    runningExtension.events.emit("log", { level, text: lineOf(message, details), call, isAboutCall: true });
}

function lineOf(message: string, details: unknown): string {
  const separator = details instanceof Error ? ": " : " ";
  const text = details === undefined ? asText(message) : asText(message) + separator + asText(details);
  // A secret that was cut in half would go unrecognised, so the line is shortened last.
  return shorten(redact(text), LOG_LINE_LENGTH);
}

export function isLogged(level: LogLevel): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(chosenLevel() ?? "info");
}

export function warnOfUnknownLevel(): void {
  if (chosenLevel()) return;
  log.warn(`GOLEM_LOG is ${JSON.stringify(process.env.GOLEM_LOG)}, so info is used. Set it to ${LEVELS.join(", ")}.`);
}

/** A command's own message, which is no part of an extension's log. */
export function tellUser(message: string): void {
  writeToStderr(redact(message));
}

/** Tells subscribers why the process is about to end. */
export function reportFatal(reason: string): void {
  runningExtension.events.emit("fatal", redact(reason));
}

/** Anything thrown, with its stack if it has one, less the frames of this package. */
export function inspectThrown(thrown: unknown): string {
  // A string that `inspect` shortened could end halfway through a secret, which would then go unrecognised.
  const show = (value: unknown): string => inspect(value, { maxStringLength: null });
  return showSafely(() => {
    try {
      return show(withoutOwnFrames(thrown));
    } catch {
      // An error's getters may refuse a copy.
      return show(thrown);
    }
  });
}

function asText(value: unknown): string {
  if (typeof value === "string") return value;
  return showSafely(() =>
    value instanceof Error
      ? inspectThrown(value)
      : (JSON.stringify(encodeWithin(value, LOG_LINE_LENGTH).json) ?? String(value)),
  );
}

/** A line of the log is not worth a failed call. */
function showSafely(show: () => string): string {
  try {
    return show();
  } catch {
    return "[a value that cannot be shown]";
  }
}

function chosenLevel(): LogLevel | undefined {
  const name = process.env.GOLEM_LOG?.trim().toLowerCase() || "info";
  return LEVELS.find((level) => level === name.replace(/^warning$/, "warn"));
}

function currentCall(): CallInfo | undefined {
  return runningExtension.activities.current?.call;
}
