import { cpSync, existsSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { copyInstalled, copyWritten, listInstalledFiles, writtenIn } from "../../src/installed/written-files.js";
import { temporaryFolder, write } from "../support/project.js";

const OWN = "node_modules/own";
const shipped = (version) => ({
  "package.json": {},
  [`${OWN}/package.json`]: { version },
  [`${OWN}/index.js`]: version,
  [`${OWN}/seed.json`]: version,
  [`${OWN}/prompt.md`]: version,
  [`${OWN}/only-in-${version}.js`]: version,
  "node_modules/server/package.json": {},
  "golem-release.json": {},
});
const ADDED = { [`${OWN}/notes/a.md`]: "mine", "node_modules/server/dist/memory.jsonl": "mine" };
const EDITED = {
  [`${OWN}/seed.json`]: "mine",
  [`${OWN}/index.js`]: "mine",
  [`${OWN}/node_modules/.cache/golem/a`]: "",
};

function folderWith(files) {
  const folder = write(temporaryFolder(), files);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function upgraded(old) {
  const next = folderWith(shipped("2"));
  copyWritten(old, next);
  const textOf = (path) => (existsSync(join(next, path)) ? readFileSync(join(next, path), "utf8") : undefined);
  const paths = [...Object.keys({ ...ADDED, ...EDITED }), `${OWN}/prompt.md`, `${OWN}/only-in-1.js`];
  return { next, texts: paths.map(textOf) };
}

/** As release 0.1.0 left it: with no list, and installed some time ago. */
function installedWithoutList() {
  const old = folderWith(shipped("1"));
  for (const path of readdirSync(old, { recursive: true })) {
    const time = { "package.json": 1000, "golem-release.json": 1009 }[path] ?? 1005;
    utimesSync(join(old, path), time, time);
  }
  return write(old, { ...ADDED, ...EDITED });
}

test("what was added or changed is carried over, and no code, cache or file that was only installed", () => {
  const old = folderWith(shipped("1"));
  listInstalledFiles(old);
  write(old, { ...ADDED, ...EDITED, [`${OWN}/scripts/made.js`]: "mine" });
  symlinkSync("notes", join(old, OWN, "latest"));
  const { next, texts } = upgraded(old);
  expect(texts).toEqual(["mine", "mine", "mine", "2", undefined, "2", undefined]);
  expect([readlinkSync(join(next, OWN, "latest")), readdirSync(join(next, OWN, "scripts"))]).toEqual([
    "notes",
    ["made.js"],
  ]);
});

test("a release with no list is judged by its files' times", () => {
  expect(upgraded(installedWithoutList()).texts).toEqual(["mine", "mine", "mine", "2", undefined, "2", undefined]);
});

test("such a release that was copied without its times still gives up the files that were added", () => {
  const copy = folderWith({});
  cpSync(installedWithoutList(), copy, { recursive: true });
  expect(upgraded(copy).texts).toEqual(["mine", "mine", "2", "2", undefined, "2", undefined]);
});

test.each(["with", "without"])("a copy of an earlier release %s a list has its code, and today's files", (list) => {
  const old = list === "with" ? folderWith(shipped("1")) : installedWithoutList();
  if (list === "with") listInstalledFiles(old);
  write(old, { ...ADDED, [`${OWN}/index.js`]: "1", [`${OWN}/seed.json`]: "mine" });
  const [current, copy] = [folderWith(shipped("2")), folderWith({})];
  listInstalledFiles(current);
  copyWritten(old, current);
  rmSync(join(current, OWN, "notes"), { recursive: true });
  write(current, { [`${OWN}/seed.json`]: "today" });

  copyInstalled(old, copy, current);
  copyWritten(current, copy);
  const texts = ["index.js", "only-in-1.js", "prompt.md", "seed.json"].map((file) =>
    readFileSync(join(copy, OWN, file), "utf8"),
  );
  expect([texts, existsSync(join(copy, OWN, "notes"))]).toEqual([["1", "1", "1", "today"], false]);
  expect(writtenIn(copy).sort()).toEqual([`${OWN}/seed.json`, "node_modules/server/dist/memory.jsonl"]);
});
