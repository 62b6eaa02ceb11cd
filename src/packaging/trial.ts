import { EmbeddedHost } from "../host/host.js";
import { ExtensionProcess } from "../host/supervisor/extension-process.js";
import { readManifest } from "../manifest/manifest.js";
import { type Environment, placeholderSettings } from "../manifest/settings.js";
import { SetupError } from "../protocol/errors.js";
import { seconds, settlesWithin } from "../protocol/waiting.js";
import type { Registration } from "../protocol/wire.js";

const START_MS = 60_000;

/** Starts an extension against an embedded host, without its channel, and gives what it registered and printed. */
export async function trial(folder: string, environment: Environment, bin?: string) {
  const env = { ...environment, ...placeholderSettings(readManifest(folder).env, environment) };
  const host = await EmbeddedHost.start();
  const running = new ExtensionProcess({ folder, address: host, env, bin, onLine() {} });
  try {
    const settled = running.reaches("settled");
    if (!(await settlesWithin(settled, START_MS)))
      throw new SetupError(`it did not register within ${seconds(START_MS)}.`);
    if (!(await settled)) throw new SetupError(running.lastOutput.replace(/^golem: /gm, ""));
    return { registration: running.registration as Registration, output: running.lastOutput };
  } finally {
    await running.stop();
    await host.close();
  }
}
