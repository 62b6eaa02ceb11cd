import { once } from "node:events";
import { basename, dirname, relative, sep } from "node:path";
import { watch } from "chokidar";
import { SCRIPT } from "../../../runtime/manifest/source-files.js";
import type { Supervisor } from "./supervisor.js";

/** An editor's save is often several writes. */
const QUIET_MS = 25;

export interface Watcher {
  /** Adds what the running and the starting version were made from, which may lie outside the folder. */
  follow(): void;
  close(): Promise<void>;
}

/** Calls `onSave` when a file that the extension depends on changes. */
export async function watchExtension(folder: string, supervisor: Supervisor, onSave: () => void): Promise<Watcher> {
  const isClutter = (path: string): boolean =>
    relative(folder, path)
      .split(sep)
      .some((part) => part === "node_modules" || /^\.(?!\.$|env$)/.test(part));
  const watcher = watch(folder, { ignoreInitial: true, ignored: isClutter, ignorePermissionErrors: true });
  let timer: NodeJS.Timeout | undefined;
  let known = new Set<string>();
  /** While it works, only its own inputs count, so a tool or a hook that saves data beside them causes no reload. */
  function matters(path: string): boolean {
    if (known.has(path) || [".env", "package.json"].includes(basename(path))) return true;
    // A folder is an input when the code loads whatever scripts it has.
    if (known.has(dirname(path)) && SCRIPT.test(path)) return true;
    const { starting, isBroken } = supervisor;
    // Until it has compiled, nobody knows which files it reads.
    if (starting && !starting.sources) return SCRIPT.test(path);
    // While it is broken, the mend may be in any source.
    return isBroken && (SCRIPT.test(path) || (!starting && path.endsWith(".json")));
  }
  watcher.on("error", () => {});
  watcher.on("all", (_event, path) => {
    if (!matters(path)) return;
    clearTimeout(timer);
    timer = setTimeout(onSave, QUIET_MS);
  });
  await once(watcher, "ready");
  return {
    follow() {
      const sources = [supervisor.current, supervisor.starting].flatMap((running) => running?.sources ?? []);
      watcher.add(sources.filter((path) => relative(folder, path).startsWith("..") && !known.has(path)));
      // A version that is broken has no list of its own, so the earlier ones stand.
      known = new Set(supervisor.isBroken || supervisor.starting ? [...known, ...sources] : sources);
    },
    async close() {
      clearTimeout(timer);
      await watcher.close();
    },
  };
}
