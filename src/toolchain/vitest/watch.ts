import { resolve, sep } from "node:path";
import type { TestProject } from "vitest/node";
import { SCRIPT } from "../../core/environment/source-files.js";
import type { Sources } from "./sources.js";

type Server = TestProject["vite"];

/** Keeps schemas fresh in watch mode. Vite cannot, because it never sees an import of types. */
export function followChanges(sources: Sources, server: Server, watcher: Server["watcher"]): void {
  let inputs = new Set<string>();
  let changesBeingRead = 0;
  let isTelling = false;

  function invalidate(files: Iterable<string>): void {
    for (const file of files) server.moduleGraph.onFileChange(file.replaceAll(sep, "/"));
  }

  sources.events.on("read", (read, remarked) => {
    watcher.add(read.filter((file) => !inputs.has(file) && !file.startsWith(resolve(server.config.root) + sep)));
    inputs = new Set(read);
    invalidate(remarked);
    if (changesBeingRead === 0) return;
    // Vitest then runs the tests that import these, as if they had been saved.
    isTelling = true;
    for (const file of remarked) watcher.emit("change", file);
    isTelling = false;
  });

  function onChange(file: string, mayBeAwaited = false): void {
    if (isTelling || sources.loaded.size === 0 || !(inputs.has(resolve(file)) || mayBeAwaited)) return;
    // Vitest may start a run before the reading ends, and that run must wait for it.
    invalidate(sources.loaded.keys());
    changesBeingRead++;
    const done = (): number => changesBeingRead--;
    // A failure is reported by the next module that is loaded.
    sources.refresh().then(done, done);
  }
  watcher.on("change", (file) => onChange(file));
  watcher.on("unlink", (file) => onChange(file));
  watcher.on("add", (file) => onChange(file, SCRIPT.test(file)));
}
