import { type FSWatcher, statSync, watch } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../../core/protocol/errors.js";

interface Listeners {
  /** An entry of a watched folder was written, made or removed. */
  onEntry(path: string): void;
  /** A folder that is wanted was made, removed or replaced. */
  onFolder(): void;
  onError(error: Error): void;
}

/**
 * Watches folders without what is below them, at one watch for each however many files it has. A watch on a file would
 * be lost when an editor saves by renaming another over it.
 */
export class FolderWatches {
  readonly #listeners: Listeners;
  /** A folder that is not there has neither. */
  readonly #watches = new Map<string, { identity?: string; watcher?: FSWatcher }>();

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
  }

  /** A folder's arrival is seen only if its parent is among them. */
  set(folders: Set<string>): void {
    for (const [folder, { watcher }] of this.#watches) {
      if (folders.has(folder)) continue;
      watcher?.close();
      this.#watches.delete(folder);
    }
    for (const folder of [...folders].sort()) if (!this.#watches.has(folder)) this.#open(folder);
  }

  #open(folder: string): void {
    this.#watches.get(folder)?.watcher?.close();
    const identity = identityOf(folder);
    this.#watches.set(folder, { identity });
    if (!identity) return;
    try {
      const watcher = watch(folder, (_event, name) => name && this.#changed(join(folder, name)));
      this.#watches.set(folder, { identity, watcher: watcher.on("error", this.#listeners.onError) });
    } catch (error) {
      if (errorCode(error) !== "ENOENT") this.#listeners.onError(error as Error);
    }
  }

  #changed(path: string): void {
    const known = this.#watches.get(path);
    if (!known) this.#listeners.onEntry(path);
    else if (known.identity !== identityOf(path)) {
      for (const folder of [...this.#watches.keys()].sort())
        if (join(folder, "/").startsWith(join(path, "/"))) this.#open(folder);
      this.#listeners.onFolder();
    }
  }
}

/** A folder that is made anew often gets the number of the one just removed. */
function identityOf(folder: string): string | undefined {
  try {
    const stats = statSync(folder);
    return stats.isDirectory() ? `${stats.ino}:${stats.birthtimeMs}` : undefined;
  } catch {
    return undefined;
  }
}
