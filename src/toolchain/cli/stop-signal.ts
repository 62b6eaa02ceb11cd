import { ignoreClosedOutputs } from "../../start/process/exit.js";
import { currentLauncher, watchLauncher } from "../../start/process/launcher.js";

/** Resolves on Ctrl-C, SIGTERM or SIGHUP, or when whatever started this process is gone. */
export function stopRequested({ detached = false } = {}): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => resolve();
    process
      .on("SIGINT", stop)
      .on("SIGTERM", stop)
      .on("SIGHUP", detached ? () => {} : stop);
    if (!detached) watchLauncher(currentLauncher(), stop);
    // A closed terminal must not end this process before its extensions have stopped.
    ignoreClosedOutputs();
  });
}
