import { SetupError } from "../protocol/errors.js";
import type { TimeLimits } from "../protocol/limits.js";
import { describeThrown } from "../util/thrown.js";
import { setTimeLimit } from "../util/time-limit.js";
import { seconds } from "../util/waiting.js";
import { runAs } from "./activity.js";
import type { Logger } from "./log.js";
import type { Owner } from "./shared.js";
import { placeInAuthorsCode } from "./stacks.js";

/** What a step needs of its extension. */
export interface Starting extends Owner {
  readonly log: Logger;
  readonly limits: TimeLimits;
}

/**
 * Runs a piece of the author's code that the start has to wait for, such as a module or a hook. The log names one that
 * is slow. It rejects with a `SetupError`, also when the code waits for something that can never happen.
 */
export function runStartStep<Value>(extension: Starting, label: string, work: () => Value): Promise<Awaited<Value>> {
  const { log, limits } = extension;
  return new Promise((resolve, reject) => {
    const slow = setTimeLimit(
      () => log.warn(`${label} has not finished after ${seconds(limits.slowStart)}; the start waits for it.`),
      limits.slowStart,
    ).unref();
    // Node emits this when no timer, socket or process is left that could run any more code.
    const stalled = (): void =>
      reject(new SetupError(`${label} will never finish: it awaits a promise that nothing is left to settle.`));
    process.once("beforeExit", stalled);
    runAs(extension, label, work)
      .finally(() => {
        clearTimeout(slow);
        process.off("beforeExit", stalled);
      })
      .then(resolve, (error) => reject(failure(label, error)));
  });
}

/** Of the stack, only the line in the author's code is worth showing. */
function failure(label: string, error: unknown): SetupError {
  if (error instanceof SetupError) return error;
  const place = error instanceof Error ? placeInAuthorsCode(error) : undefined;
  return new SetupError(
    `${place && !label.endsWith(place) ? `${place}: ` : ""}${label} failed: ${describeThrown(error)}`,
  );
}
