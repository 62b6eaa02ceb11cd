import { currentExtension } from "./ambient.js";

/** Each method takes a message, and `details` to show as JSON. If `details` is an error, its stack is shown. */
export interface Log {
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
}

/**
 * The extension's log. Each line goes to standard error, with secrets hidden, and names the call that is running.
 * `GOLEM_LOG` sets the lowest level that is written; the default is `info`.
 * @example
 * log.info("saved a note", { length: 42 });
 */
export const log: Log = {
  debug: (message, details) => currentExtension().log.debug(message, details),
  info: (message, details) => currentExtension().log.info(message, details),
  warn: (message, details) => currentExtension().log.warn(message, details),
  error: (message, details) => currentExtension().log.error(message, details),
};
