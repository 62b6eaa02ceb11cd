import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isFolder, isSourceEntry, SCRIPT } from "../../core/environment/source-files.js";
import { errorCode } from "../../core/protocol/errors.js";
import { stampOfFile } from "../../core/util/hash.js";
import { FolderWatches } from "./folder-watches.js";
import { ReadFiles } from "./read-files.js";
import type { Supervisor } from "./supervisor.js";

/** An editor's save is often several writes. */
const QUIET_MS = 25;

const CONFIGURATION = /^(package\.json|\.env|[jt]sconfig.*\.json)$/;

const LIMITS: Record<string, string> = {
  ENOSPC: "fs.inotify.max_user_watches",
  EMFILE: "fs.inotify.max_user_instances",
};

interface Listeners {
  onSave(): void;
  report(problem: string): void;
}

/** Watches the files that an extension depends on, and no others, so a tool that saves data causes no reload. */
export class Watcher {
  readonly #folder: string;
  readonly #supervisor: Supervisor;
  readonly #listeners: Listeners;
  readonly #watches: FolderWatches;
  readonly #readFiles = new ReadFiles();
  readonly #reported = new Set<string | undefined>();
  /** What it was compiled from. A folder is among them when the code loads whatever scripts it has. */
  #sources = new Set<string>();
  readonly #sourceFolders = new Set<string>();
  /** What its code names and reads. */
  #data = new Set<string>();
  /** Data files that have changed, while it is not known who changed them. */
  readonly #undecided = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(folder: string, supervisor: Supervisor, listeners: Listeners) {
    this.#folder = folder;
    this.#supervisor = supervisor;
    this.#listeners = listeners;
    this.#watches = new FolderWatches({
      onEntry: (path) => this.#matters(path) && this.#changed(path),
      onFolder: () => this.#saved(),
      onError: (error) => this.#report(error),
    });
    this.follow();
  }

  /** Takes up what the running and the starting version were made from, which may lie outside the folder. */
  follow(): void {
    if (this.#isClosed) return;
    const { current, starting, isBroken } = this.#supervisor;
    const settings = ["package.json", ".env"].map((name) => join(this.#folder, name));
    const sources = [
      ...settings.flatMap((file) => (existsSync(file) ? [file, realpathSync(file)] : [file])),
      ...[current, starting].flatMap((running) => running?.sources ?? []),
    ];
    const added = sources.filter((path) => !this.#sources.has(path));
    // A start is waiting for this process, and has seldom any file that the last one lacked.
    if (starting && added.length === 0) return void this.#tellDataFiles();
    // A version that is broken has no list of its own, so the earlier ones stand.
    this.#sources = new Set(isBroken || starting ? [...this.#sources, ...sources] : sources);
    for (const path of added) if (isFolder(path)) this.#sourceFolders.add(path);
    if (!starting) this.#data = this.#readFiles.namedBy([...this.#sources].filter((path) => SCRIPT.test(path)));
    this.#watches.set(this.#foldersToWatch());
    this.#tellDataFiles();
    if (starting && added.some((path) => hasChangedSince(path, starting.startedAt))) this.#saved();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#watches.set(new Set());
  }

  #foldersToWatch(): Set<string> {
    const folders = new Set([this.#folder]);
    const isAbove = (folder: string): boolean => join(this.#folder, "/").startsWith(join(folder, "/"));
    for (const path of [...this.#sources, ...this.#data])
      folders.add(this.#sourceFolders.has(path) ? path : dirname(path));
    for (const folder of folders) if (!isAbove(dirname(folder))) folders.add(dirname(folder));
    return folders;
  }

  #matters(path: string): boolean {
    if (this.#sources.has(path)) return true;
    if (this.#sources.has(dirname(path)))
      if (isSourceEntry({ name: basename(path), isDirectory: () => isFolder(path) })) return true;
    const { starting, isBroken } = this.#supervisor;
    // What a start writes itself would bring on another, for ever.
    if (starting) return false;
    return this.#data.has(path) || (isBroken && (SCRIPT.test(path) || path.endsWith(".json")));
  }

  /** No reading of the code finds every way to write a file, so one that changes during a call counts as that call's. */
  async #changed(path: string): Promise<void> {
    if (!isData(path)) return this.#saved();
    if (this.#undecided.has(path)) return;
    this.#undecided.add(path);
    const { processes } = this.#supervisor;
    // The news of the call may be just behind that of the file.
    do await sleep(QUIET_MS);
    while (!this.#isClosed && this.#supervisor.processes.some(({ isBusy }) => isBusy));
    this.#undecided.delete(path);
    if (this.#isClosed) return;
    if (!processes.some(({ written }) => written.has(path) && written.get(path) === stampOfFile(path)))
      return this.#saved();
    if (this.#reported.has(path)) return;
    this.#reported.add(path);
    this.#listeners.report(
      `${basename(path)} changed during a call, so it causes no reload. If you saved it, save it again.`,
    );
  }

  #tellDataFiles(): void {
    const paths = [...this.#sources, ...this.#data].filter((path) => isData(path) && !this.#sourceFolders.has(path));
    const { current, starting } = this.#supervisor;
    for (const running of paths.length > 0 ? [current, starting] : []) void running?.remote.watchWrites.asEvent(paths);
  }

  #saved(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#listeners.onSave, QUIET_MS);
  }

  #report(error: Error): void {
    const code = errorCode(error);
    if (this.#reported.has(code)) return;
    this.#reported.add(code);
    const limit = code && process.platform === "linux" && LIMITS[code];
    const fix = limit ? ` Close other programs that watch files, or raise ${limit} with sysctl.` : "";
    this.#listeners.report(`cannot watch for saves, so some will not reload: ${error.message}.${fix}`);
  }
}

function isData(path: string): boolean {
  return !SCRIPT.test(path) && !CONFIGURATION.test(basename(path));
}

function hasChangedSince(path: string, time: number): boolean {
  if (!existsSync(path) || isFolder(path)) return false;
  const { ctimeMs } = statSync(path);
  return ctimeMs > time && ctimeMs <= Date.now() + 1;
}
