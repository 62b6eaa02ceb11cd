import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { stampOfFile } from "../../../src/core/util/hash.js";
import { Watcher } from "../../../src/toolchain/dev/watch.js";
import { temporaryFolder, write } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const MARKERS = ["first.marker", "second.marker"];

/** Watches a project of one script, for a supervisor whose version is at this `stage`: `current` or `starting`. */
function watching(source, { files, stage = "current" } = {}) {
  const markers = Object.fromEntries(MARKERS.map((name) => [name, ""]));
  const folder = write(temporaryFolder(), { "index.ts": source, ...markers, ...files });
  const running = {
    sources: ["index.ts", ...MARKERS].map((name) => join(folder, name)),
    startedAt: Number.POSITIVE_INFINITY,
    remote: { watchWrites: { asEvent() {} } },
    written: { has: (path) => path.endsWith(".marker"), get: stampOfFile },
  };
  const supervisor = { [stage]: running, processes: [running], isBroken: false };
  const listeners = { onSave: vi.fn(), report: vi.fn() };
  const watcher = new Watcher(folder, supervisor, listeners);
  onTestFinished(() => watcher.close());

  /**
   * Waits until every earlier write has been judged. A marker counts as a call's own write, which is reported after one
   * quiet period, and a save takes two at most.
   */
  async function judged() {
    for (const name of MARKERS) {
      write(folder, { [name]: "written" });
      await eventually(() => expect(listeners.report).toHaveBeenCalledWith(expect.stringContaining(name)));
    }
  }
  return { folder, supervisor, judged, onSave: listeners.onSave };
}

const READS_PROMPT = `const file = new URL("./prompt.txt", import.meta.url);
const prompt = readFileSync(file, "utf8");`;

test("a write to a file that the code reads is a save", async () => {
  const { folder, judged, onSave } = watching(READS_PROMPT);
  write(folder, { "prompt.txt": "here" });
  await judged();
  expect(onSave).toHaveBeenCalled();
});

test.for([
  ["a named log", "app.log", 'export const forLibrary = new URL("./app.log", import.meta.url);'],
  [
    "a file that a tool writes",
    "notes.json",
    'const notes = new URL("./notes.json", import.meta.url);\nexport const tools = () => writeFileSync(notes, "[1]");',
  ],
])("%s causes no reload, and a prompt beside it does", async ([, name, code]) => {
  const files = { "notes.json": "[]", "prompt.txt": "a" };
  const { folder, judged, onSave } = watching(`${READS_PROMPT}\n${code}`, { files });
  write(folder, { [name]: "[1]" });
  await judged();
  expect(onSave).not.toHaveBeenCalled();
  write(folder, { "prompt.txt": "b" });
  await eventually(() => expect(onSave).toHaveBeenCalled());
});

test("a JSON file that a start writes causes no reload, though the code is broken", async () => {
  const source = 'writeFileSync(new URL("./state.json", import.meta.url), "1");';
  const { folder, supervisor, judged, onSave } = watching(source, { stage: "starting" });
  supervisor.isBroken = true;
  write(folder, { "state.json": "1" });
  await judged();
  expect(onSave).not.toHaveBeenCalled();
});
