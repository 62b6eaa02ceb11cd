import { basename, join } from "node:path";
import { readReleaseRecord } from "../../../installed/layout.js";
import { releasesIn } from "../../../installed/leftovers.js";
import { listProcesses, usesRelease } from "../../../installed/processes.js";
import { readableRun } from "../../../installed/run-record.js";
import { stateFolderOf } from "./host-conf.js";

/** A process that the launcher of an installed extension became. */
export interface Copy {
  pid: number;
  release: string;
  /** Only such a copy exits by itself when it is replaced or removed. */
  hasWrapper: boolean;
}

/** Leaves out the programs that the extension has started. */
export function runningCopies(folder: string, processes = listProcesses() ?? []): Copy[] {
  const name = basename(folder);
  // An extension that sets `process.title` loses its command line.
  const recorded = readableRun(stateFolderOf(name))?.pid;
  const candidates = processes.filter(({ pid, command }) => pid === recorded || command.endsWith(` --name ${name}`));
  return releasesIn(folder).flatMap((release) => {
    const hasWrapper = readReleaseRecord(join(folder, release)) !== undefined;
    return candidates.flatMap((running) =>
      usesRelease(running, release) ? [{ pid: running.pid, release, hasWrapper }] : [],
    );
  });
}
