import { statSync } from "node:fs";
import { join } from "node:path";
import { currentRelease, LAUNCHER_FILE } from "./layout.js";

const POLL_MS = 500;

/**
 * Changes when a file is written, replaced or touched, and is empty for a missing file. run.json stores this stamp for
 * any later release to compare, so its form must stay, and it cannot be `stampOfFile`.
 */
export function stampOf(file: string): string {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats ? `${stats.ino}:${stats.mtimeMs}` : "";
  } catch {
    return "";
  }
}

interface Watched {
  folder: string;
  release: string;
  /** Whether the settings differ from those that this process started with. */
  hasOtherSettings(): boolean;
}

/** Tells `onChange`, once, why this process should make way for another. Polling works on every file system. */
export function watchForChanges({ folder, release, hasOtherSettings }: Watched, onChange: (why: string) => void): void {
  const launcher = join(folder, LAUNCHER_FILE);
  const stamp = stampOf(launcher);
  // An upgrade may have come between the launcher's start and this watch.
  const wasCurrent = currentRelease(folder) === release;
  const timer = setInterval(() => {
    const isReplaced = !wasCurrent || stampOf(launcher) !== stamp;
    if (!isReplaced && !hasOtherSettings()) return;
    clearInterval(timer);
    onChange(isReplaced ? "it was replaced or removed" : "its settings have changed");
  }, POLL_MS).unref();
}
