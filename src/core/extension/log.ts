import type { EventEmitter } from "node:events";
import { inspect } from "node:util";
import type { Environment } from "../environment/settings.js";
import { encodeWithin } from "../protocol/encode.js";
import { LOG_LINE_LENGTH } from "../protocol/limits.js";
import { shorten } from "../util/text.js";
import { currentActivity } from "./activity.js";
import type { CallInfo, Events, LogLevel } from "./events.js";
import type { Secrets } from "./secrets/secrets.js";
import { placeInAuthorsCode, withoutOwnFrames } from "./stacks.js";

const LEVELS: readonly LogLevel[] = ["debug", "info", "warn", "error"];

interface Source {
  readonly events: EventEmitter<Events>;
  readonly secrets: Secrets;
  readonly env: Environment;
}

/** An extension's log. Its lines are `log` events, with secrets hidden. */
export class Logger {
  readonly #source: Source;

  constructor(source: Source) {
    this.#source = source;
  }

  debug(message: string, details?: unknown): void {
    this.#write("debug", message, details);
  }

  info(message: string, details?: unknown): void {
    this.#write("info", message, details);
  }

  warn(message: string, details?: unknown): void {
    this.#write("warn", message, details);
  }

  error(message: string, details?: unknown): void {
    this.#write("error", message, details);
  }

  /** Writes a line about a call, from code that does not run within it. */
  about(call: CallInfo | undefined, level: LogLevel, message: string): void {
    if (this.takes(level))
      this.#source.events.emit("log", { level, text: this.#lineOf(message), call, isAboutCall: true });
  }

  takes(level: LogLevel): boolean {
    return LEVELS.indexOf(level) >= LEVELS.indexOf(this.#chosenLevel ?? "info");
  }

  warnOfUnknownLevel(): void {
    const given = JSON.stringify(this.#source.env.GOLEM_LOG);
    if (!this.#chosenLevel) this.warn(`GOLEM_LOG is ${given}, so info is used. Set it to ${LEVELS.join(", ")}.`);
  }

  get #chosenLevel(): LogLevel | undefined {
    const name = this.#source.env.GOLEM_LOG?.trim().toLowerCase() || "info";
    return LEVELS.find((level) => level === name.replace(/^warning$/, "warn"));
  }

  #write(level: LogLevel, message: string, details: unknown): void {
    const { events } = this.#source;
    const call = currentActivity()?.call;
    const text = (): string => this.#lineOf(message, details);
    if (this.takes(level)) events.emit("log", { level, text: text(), call });
    if (call) events.emit("call-logged", call, level, text);
  }

  #lineOf(message: string, details?: unknown): string {
    const separator = details instanceof Error ? ": " : " ";
    const text = details === undefined ? asText(message) : asText(message) + separator + asText(details);
    // A secret that was cut in half would go unrecognised, so the line is shortened last.
    return shorten(this.#source.secrets.redact(text), LOG_LINE_LENGTH);
  }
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

/** The first of an error and its causes that the author's code threw, with its stack. */
export function inspectAuthorsError(thrown: unknown): string | undefined {
  const seen = new Set<unknown>();
  for (let error = thrown; error instanceof Error && !seen.has(error); error = error.cause) {
    if (placeInAuthorsCode(error)) return inspectThrown(error);
    seen.add(error);
  }
  return undefined;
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
