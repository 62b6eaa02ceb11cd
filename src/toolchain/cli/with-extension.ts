import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { callerCancelled } from "../../core/call/cancellation.js";
import { environmentOf } from "../../core/environment/env-file.js";
import { placeholderSettings } from "../../core/environment/settings.js";
import { projectStateRoot, userStateRoot } from "../../core/environment/state-root.js";
import { runningExtension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { START_MS } from "../../core/protocol/limits.js";
import { seconds } from "../../core/util/waiting.js";
import { addressSettings } from "../../features/openapi/config.js";
import { currentLauncher, STOP_SIGNALS } from "../../start/launcher.js";
import { Lifecycle } from "../../start/lifecycle.js";
import type { LoadedExtension } from "../../start/load.js";
import { readManifest } from "../../start/manifest/manifest.js";

/** To `look` at what an extension offers, to `call` a tool once, or to `serve` its tools to a client. */
type Purpose = "look" | "call" | "serve";

/**
 * Starts an extension in this process, in its folder and with its `.env`, and stops it afterwards. One that is only
 * looked at needs no real settings, and runs no hooks.
 */
export async function withExtension<Value>(
  path: string,
  purpose: Purpose,
  use: (extension: LoadedExtension) => Promise<Value>,
): Promise<Value> {
  const manifest = readManifest(path);
  const environment = environmentOf(manifest.folder);
  const standIns = placeholderSettings(manifest.env, environment, addressSettings(manifest.openapi));
  Object.assign(process.env, environment, purpose === "look" ? standIns : {});
  process.chdir(manifest.folder);

  // Whoever ends the command has stopped waiting for its calls.
  const lifecycle = new Lifecycle({ grace: 0, launcher: currentLauncher() });
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      runningExtension.calls.cancelAll(callerCancelled());
      void lifecycle.exit({ look: 128 + constants.signals[signal], call: 130, serve: 0 }[purpose]);
    });
  }
  const stateRoot = { look: undefined, call: projectStateRoot(manifest.folder), serve: userStateRoot() }[purpose];
  try {
    const starting = lifecycle.start(manifest, { stateRoot, toolsOnly: purpose !== "look" });
    return await use(await (purpose === "look" ? inTime(starting) : starting));
  } finally {
    await lifecycle.stop();
    await lifecycle.exiting;
  }
}

function inTime<Value>(starting: Promise<Value>): Promise<Value> {
  const problem = `the extension did not load within ${seconds(START_MS)}. Move slow work from the top of a module into onStart().`;
  // A timer that kept the process alive would hide a start that can never finish.
  const late = sleep(START_MS, undefined, { ref: false }).then(() => Promise.reject(new SetupError(problem)));
  return Promise.race([starting, late]);
}
