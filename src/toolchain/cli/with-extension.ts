import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { callerCancelled } from "../../runtime/call/cancellation.js";
import { runningExtension } from "../../runtime/extension/extension.js";
import { currentLauncher, STOP_SIGNALS } from "../../runtime/lifecycle/launcher.js";
import { Lifecycle } from "../../runtime/lifecycle/lifecycle.js";
import type { LoadedExtension } from "../../runtime/lifecycle/load.js";
import { environmentOf } from "../../runtime/manifest/env-file.js";
import { readManifest } from "../../runtime/manifest/manifest.js";
import { addressSettings } from "../../runtime/manifest/openapi.js";
import { placeholderSettings } from "../../runtime/manifest/settings.js";
import { projectStateRoot, userStateRoot } from "../../runtime/manifest/state-root.js";
import { SetupError } from "../../runtime/protocol/errors.js";
import { START_MS } from "../../runtime/protocol/limits.js";
import { seconds } from "../../runtime/util/waiting.js";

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
