import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { replacePrivateFile } from "../core/extension/state-files.js";
import { TELL_FILE } from "./layout.js";

// What the owner has yet to be told is an empty file in the state folder, so it outlasts the extension and the host.
// tell.ts writes the message from the records as they are when a chat channel can take it.

const SUBJECTS = ["failed-upgrade", "crash-loop"] as const;

export type Subject = (typeof SUBJECTS)[number];

const fileOf = (stateFolder: string, subject: Subject): string => join(stateFolder, "notices", subject);

export function noticesIn(stateFolder: string): Subject[] {
  return SUBJECTS.filter((subject) => existsSync(fileOf(stateFolder, subject)));
}

/** Gives whether it could. */
export function leaveNotice(stateFolder: string, subject: Subject): boolean {
  try {
    replacePrivateFile(fileOf(stateFolder, subject), "");
    return true;
  } catch {
    return false;
  }
}

/** Gives whether there was one. */
export function removeNotice(stateFolder: string, subject: Subject): boolean {
  try {
    rmSync(fileOf(stateFolder, subject));
    return true;
  } catch {
    return false;
  }
}

/** Has any notices told by a process of its own, since this one may be about to fail. */
export function startTelling(releaseFolder: string, stateFolder: string): void {
  if (noticesIn(stateFolder).length === 0) return;
  const { spawn } = process.getBuiltinModule("node:child_process");
  spawn(process.execPath, [join(releaseFolder, TELL_FILE), stateFolder], { cwd: "/", detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
