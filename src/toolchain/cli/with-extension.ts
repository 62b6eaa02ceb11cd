import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { callerCancelled } from "../../core/call/cancellation.js";
import { environmentOf } from "../../core/environment/env-file.js";
import { placeholderSettings } from "../../core/environment/settings.js";
import { projectStateRoot, userStateRoot } from "../../core/environment/state-root.js";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { START_MS } from "../../core/protocol/limits.js";
import { seconds } from "../../core/util/waiting.js";
import { addressSettings } from "../../features/openapi/config.js";
import { readManifest } from "../../start/manifest/manifest.js";
import type { ProcessOptions } from "../../start/process/own-process.js";
import { OwnProcess } from "../../start/process/own-process.js";
import type { Started } from "../../start/start.js";

interface Use extends Pick<ProcessOptions, "person" | "debug"> {
  /** To `look` at what an extension offers, to `call` a tool once, or to `serve` its tools to a client. */
  purpose: "look" | "call" | "serve";
  /** Called before any of the author's code runs. */
  onCreated?(extension: Extension): void;
}

/**
 * Starts an extension in this process, in its folder and with its `.env`, and stops it afterwards. One that is only
 * looked at needs no real settings, and runs no hooks.
 */
export async function withExtension<Value>(
  path: string,
  { purpose, onCreated, ...options }: Use,
  use: (started: Started) => Promise<Value>,
): Promise<Value> {
  const manifest = readManifest(path);
  const isLook = purpose === "look";
  const environment = environmentOf(manifest.folder);
  const placeholders = placeholderSettings(manifest.env, environment, addressSettings(manifest.openapi));
  Object.assign(process.env, environment, isLook ? placeholders : {});
  process.chdir(manifest.folder);

  const own: OwnProcess = new OwnProcess(manifest, {
    ...options,
    stateRoot: { look: undefined, call: projectStateRoot(manifest.folder), serve: userStateRoot() }[purpose],
    // Whoever ends the command has stopped waiting for its calls.
    limits: { shutdownGrace: 0 },
    onSignal(signal) {
      for (const call of own.extension.calls.list()) call.cancel(callerCancelled());
      return { look: 128 + constants.signals[signal], call: 130, serve: 0 }[purpose];
    },
  });
  try {
    onCreated?.(own.extension);
    const starting = own.start({ toolsOnly: !isLook, skipsHooks: isLook });
    return await use(await (isLook ? inTime(starting) : starting));
  } finally {
    await own.stop();
  }
}

function inTime<Value>(starting: Promise<Value>): Promise<Value> {
  const problem = `the extension did not load within ${seconds(START_MS)}. Move slow work from the top of a module into onStart().`;
  // A timer that kept the process alive would hide a start that can never finish.
  const late = sleep(START_MS, undefined, { ref: false }).then(() => Promise.reject(new SetupError(problem)));
  return Promise.race([starting, late]);
}
