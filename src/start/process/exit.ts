import type { Extension } from "../../core/extension/extension.js";
import { inspectThrown } from "../../core/extension/log.js";
import { mainExtension } from "../../core/extension/shared.js";
import { tellUser } from "../../core/extension/stderr.js";
import { GolemError, SetupError, UsageError } from "../../core/protocol/errors.js";
import { settlesWithin } from "../../core/util/waiting.js";

const FLUSH_MS = 1000;

let isExiting = false;

/** Exits though an author's timer or socket is still open, but not before what was printed has left. */
export async function exit(code: number): Promise<never> {
  const flushed = [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve)));
  ignoreClosedOutputs();
  await settlesWithin(Promise.all(flushed), FLUSH_MS);
  exitAtOnce(code);
}

export function exitAtOnce(code: number): never {
  isExiting = true;
  process.exit(code);
}

/** Tells our own exit from a `process.exit()` in the author's code. */
export function isOwnExit(): boolean {
  return isExiting;
}

/** A mistake of the user's is a message; only a fault in code gets a stack. */
export function exitWithError(error: unknown): Promise<never> {
  if (error instanceof UsageError) {
    tellUser(`golem: ${error.message}`);
    return exit(2);
  }
  const isSystemError = error instanceof Error && "syscall" in error;
  const isMistake = error instanceof SetupError || error instanceof GolemError || isSystemError;
  const reason = isMistake ? error.message : inspectThrown(error);
  tellUser(`golem: ${reason}`);
  reportFatal(reason);
  return exit(1);
}

export function ignoreClosedOutputs(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
}

/** Tells the subscribers of this process's extension, if it has one yet, why the process is about to end. */
export function reportFatal(reason: string): void {
  const extension = mainExtension() as Extension | undefined;
  extension?.events.emit("fatal", extension.secrets.redact(reason));
}
