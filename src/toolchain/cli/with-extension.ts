import { constants } from "node:os";
import { callerCancelled } from "../../runtime/call/cancellation.js";
import { runningExtension } from "../../runtime/extension/extension.js";
import { STOP_SIGNALS } from "../../runtime/lifecycle/exit.js";
import { Lifecycle } from "../../runtime/lifecycle/lifecycle.js";
import type { LoadedExtension } from "../../runtime/lifecycle/load.js";
import { environmentOf } from "../../runtime/manifest/env-file.js";
import { readManifest } from "../../runtime/manifest/manifest.js";
import { placeholderSettings } from "../../runtime/manifest/settings.js";

/** To `look` at what an extension offers, to `call` a tool once, or to `serve` its tools to a client. */
type Purpose = "look" | "call" | "serve";

/**
 * Starts an extension in this process, in its folder and with its `.env`, and stops it afterwards. One that is only
 * looked at needs no real settings.
 */
export async function withExtension<Value>(
  path: string,
  purpose: Purpose,
  use: (extension: LoadedExtension) => Promise<Value>,
): Promise<Value> {
  const manifest = readManifest(path);
  const environment = environmentOf(manifest.folder);
  Object.assign(process.env, environment, purpose === "look" ? placeholderSettings(manifest.env, environment) : {});
  process.chdir(manifest.folder);

  // Whoever ends the command has stopped waiting for its calls.
  const lifecycle = new Lifecycle({ grace: 0 });
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      runningExtension.calls.cancelAll(callerCancelled());
      void lifecycle.exit({ look: 128 + constants.signals[signal], call: 130, serve: 0 }[purpose]);
    });
  }
  try {
    return await use(await lifecycle.start(manifest, { toolsOnly: purpose !== "look" }));
  } finally {
    await lifecycle.stop();
    await lifecycle.exiting;
  }
}
