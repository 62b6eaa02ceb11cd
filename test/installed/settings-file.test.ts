import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "dotenv";
import fc from "fast-check";
import { afterAll, beforeEach, expect, test } from "vitest";
import { changeSettingsFile, readSettingsFile } from "../../src/installed/settings-file.js";

const folder = mkdtempSync(join(tmpdir(), "settings-"));
const file = join(folder, "settings.env");
beforeEach(() => rmSync(file, { force: true }));
afterAll(() => rmSync(folder, { recursive: true }));

const read = () => Object.fromEntries(readSettingsFile(file));
const change = (changes) => changeSettingsFile(file, new Map(Object.entries(changes)));

test("any text comes back as it was, beside any other", () => {
  const awkward = fc.constantFrom(..."'\"`\\\n\r\t #$={}n\u2028\ufeff\u0085\u00a0😀", "\\n", "\nB=1", "export ");
  const unit = fc.oneof(
    awkward,
    fc.string({ unit: "binary", maxLength: 2 }).filter((text) => !text.includes("\0")),
  );
  const value = fc.string({ unit, minLength: 1 }).filter(Boolean);
  const property = fc.property(value, value, (A, B) => {
    change({ A });
    change({ B });
    expect(read()).toEqual({ A, B });
  });
  fc.assert(property, { seed: 13, numRuns: 300 });
});

const BY_HAND = `# keys
A=plain
export B = two words  # a comment
  C='single # $X'
D="line\\nbreak"
E="over
two lines"
F=
G=C:\\new
A=last`;

test.each([
  ["as it is", BY_HAND],
  ["with a byte order mark and CRLF", `\ufeff${BY_HAND.replaceAll("\n", "\r\n")}\r\n`],
])("a file written by hand, %s, means what it does to dotenv", (_, text) => {
  writeFileSync(file, text);
  expect(read()).toEqual(parse(BY_HAND));
});

test("a file behind a link is changed where it is", () => {
  writeFileSync(join(folder, "kept.env"), "");
  symlinkSync("kept.env", file);
  change({ A: "1" });
  expect(readSettingsFile(join(folder, "kept.env")).get("A")).toBe("1");
});

test("a change keeps comments and other settings as they were written, and an empty value removes one", () => {
  writeFileSync(file, "# mine\nA = 1 # why\nB=2\nC=3\nB=4");
  change({ B: "five", C: "" });
  expect(readFileSync(file, "utf8")).toBe("# golem settings, format 1\n# mine\nA = 1 # why\nB=five\n");
});

test.each([String.raw`C:\temp\bin`, String.raw`C:\new\users`, String.raw`\\nas\files`, String.raw`.\tools`])(
  "the Windows path %s stays as it is written, in double quotes too",
  (path) => {
    writeFileSync(file, `A="${path}"\nB=${JSON.stringify(path)}\nC=${path}\nD=Tr0ub4dor#3xyz\n`);
    change({ E: "C:\temp", F: path });
    expect(Object.values(read())).toEqual([path, path, path, "Tr0ub4dor#3xyz", "C:\temp", path]);
  },
);

test.each([
  ["an open quote", 'A=1\nKEY="hunter2\n', /settings\.env:2: this line is not NAME=value/],
  ["a line that is no setting", "hunter2\n", /settings\.env:1: this line is not NAME=value/],
  ["a stray backslash in double quotes", 'KEY="a\\hunter2"\n', /settings\.env:1: a backslash.*Use single quotes/],
  ["a later format", "# golem settings, format 2\nKEY=hunter2\n", /has format 2, which a newer release wrote/],
])("%s is named without being quoted, and nothing is written over it", (_, text, message) => {
  writeFileSync(file, text);
  expect(() => change({ A: "2" })).toThrow(message);
  expect(read).not.toThrow("hunter2");
  expect(readFileSync(file, "utf8")).toBe(text);
});
