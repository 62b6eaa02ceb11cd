import { closeSync } from "node:fs";
import { culprit } from "../../core/extension/activity.js";
import type { Extension } from "../../core/extension/extension.js";
import { inspectThrown } from "../../core/extension/log.js";
import { redactWrites } from "../../core/extension/secrets/streams.js";
import { tellUser } from "../../core/extension/stderr.js";
import { SetupError, ToolError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { HUNG } from "../watchdog/pulse.js";
import { exitAtOnce, ignoreClosedOutputs, isOwnExit, reportFatal } from "./exit.js";

interface Guarded {
  /** Stops in good order. */
  onCrash(): void;
  /** The process is about to end, so only what is done at once counts. */
  onSuddenEnd(reason: ToolError): void;
}

/** Deals with the ways in which one piece of an author's code can bring down the whole process, or print a secret. */
export function guardProcess({ log, secrets }: Extension, { onCrash, onSuddenEnd }: Guarded): void {
  const place = (): string => (culprit() ? ` in ${culprit()}` : "");
  const ended = (cause: string): ToolError =>
    new ToolError(`the extension has ended: ${cause}`, { kind: "unavailable" });
  ignoreClosedOutputs();
  const flushes = [process.stdout, process.stderr].map((stream) => redactWrites(stream, secrets, { isLog: true }));
  process.prependListener("exit", () => {
    for (const flush of flushes) flush();
  });

  // Node's own reports bypass `process.stderr`, and would print secrets.
  process.on("unhandledRejection", (reason) => {
    log.error(
      `unhandled rejection${place()}: ${reason instanceof SetupError ? reason.message : inspectThrown(reason)}`,
    );
  });
  // A throw may have left a library halfway through a change, so the process is not trusted with more calls.
  process.on("uncaughtException", (error) => {
    if (error instanceof SetupError) tellUser(`golem: ${error.message}`);
    else log.error(`uncaught error${place()}: ${inspectThrown(error)}`);
    reportFatal(`uncaught error${place()}: ${describeThrown(error)}`);
    onCrash();
  });
  process.on("exit", (status) => {
    if (isOwnExit()) return;
    const cause = `process.exit(${status}) was called${place()}`;
    log.warn(`${cause}, so running calls are cut short and no stop hook runs.`);
    reportFatal(cause);
    onSuddenEnd(ended(cause));
  });
  // The watchdog emits this in the middle of the code that is stuck.
  (process as NodeJS.EventEmitter).on(HUNG, (cause: string) => {
    reportFatal(cause);
    onSuddenEnd(ended(cause));
    // Node takes the watchdog for a debugger, and would print that it waits for one to disconnect.
    process.on("exit", () => closeSync(2));
    exitAtOnce(1);
  });
}
