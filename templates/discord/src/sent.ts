import { appendFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dataDir } from "golem-agent-sdk";

const KEPT = 2000;
const STARTED_AT = Date.now();

/** The file has the id of one message on each line. */
export function noteSent(id: string): void {
  appendFileSync(dataDir("sent.txt"), `${id}\n`);
}

/** Gives a test of whether a message of the bot was sent by another copy, such as one under `golem dev`. */
export function fromAnotherCopy(): (id: string, sentAt: number) => boolean {
  const file = dataDir("sent.txt");
  const own = readFileSync(file, { encoding: "utf8", flag: "a+" }).match(/\S+/g)?.slice(-KEPT) ?? [];
  writeFileSync(`${file}.new`, own.map((id) => `${id}\n`).join(""));
  renameSync(`${file}.new`, file);
  // One that this process is sending just now may not be in the file yet.
  return (id, sentAt) => sentAt < STARTED_AT && !own.includes(id);
}
