import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { temporaryFolder } from "../support/project.js";
import { eventually } from "../support/running.js";
/** A script whose child and grandchild ignore SIGTERM, and a way to learn their ids. */
export function stubbornFamily() {
  const cwd = temporaryFolder();
  const script = "trap '' TERM; (sleep 600 & echo $! > grandchild; wait) & echo $$ > child; wait";
  const read = (name) => Number(readFileSync(join(cwd, name), "utf8")) || expect.fail("not written yet");
  return { args: { script, cwd }, pids: () => eventually(() => ["child", "grandchild"].map(read)) };
}
