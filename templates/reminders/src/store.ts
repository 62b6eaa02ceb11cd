import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dataDir } from "golem-agent-sdk";
import { checkedZone, nextOf } from "./times.js";

const FORMAT = 1;

export interface Reminder {
  id: string;
  text: string;
  isPrompt: boolean;
  /** An ISO time. It moves on only once the reminder has been delivered. */
  due: string;
  timeZone: string;
  /** Set for one that repeats. */
  cron?: string;
  /** The conversation in which it was set, if a chat channel delivers there. Otherwise it goes to the owner. */
  conversation?: { id: string; channel: string };
  /** Only in a file of an earlier version, which ran a prompt's turn itself: how far that had come. */
  run?: { text: string; turn?: string; reply?: string };
}

/** Each reminder has a file of its own, so a damaged one harms no other. `problems` names those files. */
export function readAll(): { reminders: Reminder[]; problems: string[] } {
  const reminders: Reminder[] = [];
  const problems: string[] = [];
  for (const name of fileNames()) {
    try {
      reminders.push(read(name.slice(0, -".json".length)));
    } catch (error) {
      problems.push(`${dataDir(name)} is passed over: ${(error as Error).message}. Mend or delete it.`);
    }
  }
  return { reminders: reminders.sort((a, b) => Date.parse(a.due) - Date.parse(b.due)), problems };
}

export function count(): number {
  return fileNames().length;
}

export function isSet({ id }: Reminder): boolean {
  return existsSync(pathOf(id));
}

/** Golem stops an extension with SIGKILL, so the file is replaced in one step. */
export function save(reminder: Reminder): void {
  renameSync(writeDraft(reminder), pathOf(reminder.id));
}

/** Gives the way to put the change in place, which needs no room on the disk. One that was cancelled stays cancelled. */
export function prepareUpdate(reminder: Reminder): () => void {
  const draft = writeDraft(reminder);
  return () => (isSet(reminder) ? renameSync(draft, pathOf(reminder.id)) : remove(reminder));
}

export function remove({ id }: Reminder): void {
  for (const path of [pathOf(id), `${pathOf(id)}.new`]) rmSync(path, { force: true });
}

function writeDraft({ id, ...fields }: Reminder): string {
  const draft = `${pathOf(id)}.new`;
  writeFileSync(draft, `${JSON.stringify({ format: FORMAT, ...fields }, null, 2)}\n`, { flush: true });
  return draft;
}

function read(id: string): Reminder {
  const { format, ...fields } = JSON.parse(new TextDecoder().decode(readFileSync(pathOf(id))));
  if (format !== FORMAT) throw new Error(`its format is ${format}, and this version reads ${FORMAT}`);
  if (typeof fields.text !== "string" || Number.isNaN(Date.parse(fields.due))) throw new Error("it needs text and due");
  // Both throw for a value that they cannot use.
  checkedZone(fields.timeZone);
  if (fields.cron) nextOf(fields.cron, fields.timeZone);
  return { ...fields, id };
}

function fileNames(): string[] {
  return readdirSync(dataDir()).filter((name) => name.endsWith(".json"));
}

function pathOf(id: string): string {
  return dataDir(`${id}.json`);
}
