import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Found, TaskInfo } from "../../core/extension/events.js";
import { readRecord, recordsIn, writeRecord } from "../../core/extension/state-files.js";

const FORMAT = 1;

/** A task on the disk, from when it begins until its conversation has been told how it ended. */
export interface TaskRecord extends TaskInfo {
  /** The same for calls of one tool with the same arguments. */
  key: string;
  /** The turns that may have made the call. It is absent when any may have. */
  callers?: Found[];
  /** Kept while the task may be run again after a kill. */
  rerun?: { args: unknown };
  /** In milliseconds since 1970. */
  endedAt?: number;
}

/** `undefined` for one that has gone. */
export function readTask(folder: string, id: string): TaskRecord | undefined {
  const record = readRecord<TaskRecord>(join(folder, `${id}.json`), FORMAT);
  return record?.id === id ? record : undefined;
}

/** Oldest first. */
export function readTasks(folder: string): TaskRecord[] {
  return recordsIn(folder)
    .flatMap((id) => readTask(folder, id) ?? [])
    .sort((a, b) => a.startedAt - b.startedAt);
}

export function writeTask(folder: string, record: TaskRecord): void {
  writeRecord(join(folder, `${record.id}.json`), FORMAT, record, { flush: true });
}

export function removeTask(folder: string, id: string): void {
  rmSync(join(folder, `${id}.json`), { force: true });
}
