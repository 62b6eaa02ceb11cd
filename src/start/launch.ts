import { userStateRoot } from "../core/environment/state-root.js";
import type { TimeLimits } from "../core/protocol/limits.js";
import type { LaunchFlags } from "./launch-flags.js";
import { readManifest } from "./manifest/manifest.js";
import { OwnProcess } from "./process/own-process.js";
import type { Serving } from "./serving.js";
import { SERVING } from "./serving.js";
import { isTrial, reportTrial } from "./trial.js";

/** Runs this folder's extension for the host that launched this process, until it is told to stop. */
export async function launch({ detached, ...overrides }: LaunchFlags, limits?: Partial<TimeLimits>): Promise<void> {
  const isTried = isTrial();
  const manifest = readManifest(".", overrides);
  const installed = process.listenerCount(SERVING) > 0 ? {} : undefined;
  const own = new OwnProcess(manifest, {
    stateRoot: isTried ? undefined : userStateRoot(),
    installed,
    limits,
    detached,
  });
  const { extension, lifecycle } = own;
  if (isTried) reportTrial(extension);
  if (installed) {
    // The host starts another copy only when this one has exited, so this one takes calls until then.
    const retire = (): void => void lifecycle.stopWhenIdle().then(() => own.exit(0));
    const serving: Serving = Object.assign(installed, { events: extension.events, secrets: extension.secrets, retire });
    (process as NodeJS.EventEmitter).emit(SERVING, serving);
  }
  const { channel } = await own.serve({ skipsHooks: isTried });
  if (!isTried) channel.start();
}
