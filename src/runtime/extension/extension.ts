import type { Approve } from "../call/types.js";
import type { PermissionRules } from "../manifest/manifest.js";
import { processWide } from "../util/process-wide.js";

interface RunningExtension {
  name?: string;
  permissions?: PermissionRules;
  uses?: string[];
  /** Asks the person at the terminal, where there is one. */
  askTerminal?: Approve;
}

/** The extension that this process runs. Empty in a process that `golem` did not start. */
export const runningExtension = processWide<RunningExtension>("extension", () => ({}));
