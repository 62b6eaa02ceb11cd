import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";

/** `note` adds to a file that outlives the process, so that it shows the order across processes too. */
export const withHooks = (body) => `import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { onStart, onStop } from "golem-agent-sdk";
const note = (text: string) => appendFileSync("notes.txt", text + "\\n");
const until = async (file: string) => { while (!existsSync(file)) await sleep(20); };
${body}`;

export const place = (folder, line) => `${join(realpathSync(folder), "index.ts")}:${line}`;
export const notesOf = (folder) => readFileSync(join(folder, "notes.txt"), "utf8").trim().split("\n");

/** An extension that says where its data is, and writes there when its hooks run. */
export const KEEPS_DATA = `import { appendFileSync, readFileSync } from "node:fs";
import { dataDir, onStart, onStop } from "golem-agent-sdk";
console.error("data is in " + dataDir() + ".");
onStart(() => appendFileSync(dataDir("hooks.txt"), "start "));
onStart(() => console.error("the hooks ran"));
onStop(() => appendFileSync(dataDir("hooks.txt"), "stop "));
export const tools = {
  hooks: () => readFileSync(dataDir("hooks.txt"), "utf8"),
  path: (parts: string[]) => dataDir(...parts),
};`;
