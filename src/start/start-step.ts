import { runningExtension } from "../core/extension/extension.js";
import { log } from "../core/extension/log.js";
import { placeInAuthorsCode } from "../core/extension/stacks.js";
import { SetupError } from "../core/protocol/errors.js";
import { describeThrown } from "../core/util/thrown.js";
import { setTimeLimit } from "../core/util/time-limit.js";
import { seconds } from "../core/util/waiting.js";

const SLOW_MS = 5000;

/**
 * Runs a piece of the author's code that the start has to wait for, such as a module or a hook. The log names one that
 * is slow. It rejects with a `SetupError`, also when the code waits for something that can never happen.
 */
export function runStartStep<Value>(label: string, work: () => Value): Promise<Awaited<Value>> {
  return new Promise((resolve, reject) => {
    const slow = setTimeLimit(
      () => log.warn(`${label} has not finished after ${seconds(SLOW_MS)}; the start waits for it.`),
      SLOW_MS,
    ).unref();
    // Node emits this when no timer, socket or process is left that could run any more code.
    const stalled = (): void =>
      reject(new SetupError(`${label} will never finish: it awaits a promise that nothing is left to settle.`));
    process.once("beforeExit", stalled);
    runningExtension.activities
      .runAs(label, work)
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
