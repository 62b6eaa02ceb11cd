import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { precompiled } from "../support/in-process.js";
import { extension, write } from "../support/project.js";
import { dev, eventually } from "../support/running.js";

const onLinux = process.platform === "linux";

const giving = (expression, top = "") => `${top}\nexport const tools = { value: () => ${expression} };`;
const becomes = (say, text) => eventually(async () => expect(await say("value")).toBe(text));
const count = (text, part) => text.split(part).length - 1;

test("a file in a dot-folder, one named by a URL, and a folder that is made anew", async () => {
  const top = `import { readFileSync } from "node:fs";
import { word } from "./.generated/word.js";
const prompt = readFileSync(new URL("./prompts/main.txt", import.meta.url), "utf8");`;
  const cwd = extension(giving("word + prompt", top), {
    files: { ".generated/word.ts": 'export const word = "a";', "prompts/main.txt": "1" },
  });
  const { say, shows } = await dev(await precompiled(cwd));
  write(cwd, { ".generated/word.ts": 'export const word = "b";' });
  await shows("reloaded");
  await becomes(say, "b1");
  // As an editor saves.
  renameSync(join(write(cwd, { "prompts/main.tmp": "2" }), "prompts/main.tmp"), join(cwd, "prompts/main.txt"));
  await becomes(say, "b2");
  rmSync(join(cwd, ".generated"), { recursive: true });
  write(cwd, { ".generated/word.ts": 'export const word = "c";' });
  await becomes(say, "c2");
  write(cwd, { ".generated/word.ts": 'export const word = "d";' });
  await becomes(say, "d2");
});

test("a missing import is mended by making its folder and file, also at the first start", async () => {
  const cwd = extension(giving("word", 'import { word } from "./lib/deep/word.js";'));
  const { say, shows } = await dev(cwd, ["--ui"], { until: "Save a fix" });
  write(cwd, { "lib/deep/word.ts": 'export const word = "here";' });
  await shows("ready: value");
  expect(await say("value")).toBe("here");
});

test("a named file that is missing is watched for, and what the failed start wrote brings on no other", async () => {
  const top = `import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
appendFileSync("starts.log", "x");
writeFileSync(new URL("./state.json", import.meta.url), JSON.stringify(Date.now()));
const prompt = readFileSync(new URL("./prompt.txt", import.meta.url), "utf8");`;
  const cwd = extension(giving("prompt", top));
  // Without a terminal or the inspector, a first start that fails ends the command.
  const { say, shows } = await dev(await precompiled(cwd), ["--ui"], { until: "Save a fix" });
  await shows("No language model");
  write(cwd, { "prompt.txt": "here" });
  await shows("ready: value");
  expect(await say("value")).toBe("here");
  expect(readFileSync(join(cwd, "starts.log"), "utf8")).toBe("xx");
});

test("a call's write causes no reload, however it is made, and a save of the same file does", async () => {
  const top = `import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { writeFile as save } from "node:fs/promises";
import seed from "./seed.json";
const notes = readFileSync(new URL("./notes.txt", import.meta.url), "utf8");
const kept = new URL("./kept.json", import.meta.url);`;
  const writes =
    'writeFileSync(kept, "[1]"), execSync("echo own > notes.txt"), save("seed.json", "2").then(() => notes + seed)';
  const cwd = extension(giving(`(${writes})`, top), {
    files: { "kept.json": "[]", "seed.json": "1", "notes.txt": "a" },
  });
  const { say, shows, printed } = await dev(await precompiled(cwd));
  expect(await say("value")).toBe("a1");
  await shows("notes.txt changed during a call");
  await shows("seed.json changed during a call");
  expect(printed()).not.toContain("reloaded");
  write(cwd, { "notes.txt": "b" });
  await shows("reloaded");
  expect(await say("value")).toBe("b2");
  expect(count(printed(), "reloaded")).toBe(1);
});

test.runIf(onLinux)("data files and their folders take no watches", async () => {
  const data = Array.from({ length: 300 }, (_, index) => [`data/${index % 50}/${index}.json`, "{}"]);
  const { child } = await dev(await precompiled(extension(giving("1"), { files: Object.fromEntries(data) })));
  const info = readdirSync(`/proc/${child.pid}/fdinfo`).map((fd) =>
    existsSync(`/proc/${child.pid}/fdinfo/${fd}`) ? readFileSync(`/proc/${child.pid}/fdinfo/${fd}`, "utf8") : "",
  );
  // The project's folder, and the one above it, where a file of the folder's name would shadow its index.
  expect(count(info.join(""), "inotify wd:")).toBe(2);
});

test("a watcher's error is shown once, with its fix", async () => {
  const full = `require("node:fs").watch = () => {
  throw Object.assign(new Error("ENOSPC: System limit for number of file watchers reached"), { code: "ENOSPC" });
};`;
  const files = { "full.cjs": full, "lib/a.ts": "export const a = 1;" };
  const cwd = extension(giving("a", 'import { a } from "./lib/a.js";'), { files });
  const { printed } = await dev(await precompiled(cwd), [], {
    env: { NODE_OPTIONS: `--require ${join(cwd, "full.cjs")}` },
  });
  expect(count(printed(), "cannot watch for saves")).toBe(1);
  expect(printed()).toMatch(onLinux ? /System limit.*max_user_watches/ : /System limit/);
});
