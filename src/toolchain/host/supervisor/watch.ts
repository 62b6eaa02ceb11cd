import { once } from "node:events";
import { basename, relative, sep } from "node:path";
import { watch } from "chokidar";
import type { Supervisor } from "./supervisor.js";

/** An editor's save is often several writes. */
const QUIET_MS = 25;
const SOURCE = /\.([cm]?[jt]sx?|json)$/;

export interface Watcher {
  /** Adds what the running version was made from, which may lie outside the folder. */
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
  let known: string[] = [];
  watcher.on("error", () => {});
  watcher.on("all", (_event, path) => {
    // While it works, only its own inputs count, so a tool that saves data beside them causes no reload.
    // While it is broken, the mend may be in any source.
    const isBroken = !supervisor.current || supervisor.failure !== "";
    const matters =
      known.includes(path) || [".env", "package.json"].includes(basename(path)) || (isBroken && SOURCE.test(path));
    if (!matters) return;
    clearTimeout(timer);
    timer = setTimeout(onSave, QUIET_MS);
  });
  await once(watcher, "ready");
  return {
    follow() {
      const sources = supervisor.current?.sources ?? known;
      watcher.add(sources.filter((path) => relative(folder, path).startsWith("..") && !known.includes(path)));
      known = sources;
    },
    async close() {
      clearTimeout(timer);
      await watcher.close();
    },
  };
}
