import type { PermissionRules } from "../manifest/manifest.js";
import { processWide } from "../protocol/process-wide.js";
import type { Approve } from "./types.js";

interface RunningExtension {
  name?: string;
  permissions?: PermissionRules;
  uses?: string[];
  /** Asks the person at the terminal, where there is one. */
  askTerminal?: Approve;
}

/** The extension that this process runs. Empty in a process that `golem` did not start. */
export const runningExtension = processWide<RunningExtension>("extension", () => ({}));
