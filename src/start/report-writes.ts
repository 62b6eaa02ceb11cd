import { runningExtension } from "../core/extension/extension.js";
import { stampOfFile } from "./modules/fingerprint.js";
import type { Supervisor } from "./supervision.js";

/** Lets the supervisor tell a call's own write from the author's save, however the file was written. */
export function reportWrites(supervisor: Supervisor): void {
  let paths: string[] = [];
  let before = new Map<string, string | undefined>();
  let running = 0;
  supervisor.on("data-files", (message) => {
    paths = message.paths;
  });
  runningExtension.events
    .on("call-began", () => {
      if (running++ > 0 || paths.length === 0) return;
      before = new Map(paths.map((path) => [path, stampOfFile(path)]));
      supervisor.tell({ type: "busy" });
    })
    .on("call-ended", () => {
      if (--running > 0 || before.size === 0) return;
      const now = [...before.keys()].map((path): [string, string | undefined] => [path, stampOfFile(path)]);
      supervisor.tell({ type: "idle", written: now.filter(([path, stamp]) => stamp !== before.get(path)) });
      before.clear();
    });
}
