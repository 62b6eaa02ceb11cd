import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readEnvFile } from "../../../src/core/environment/env-file.js";
import { temporaryFolder, write } from "../../support/project.js";

const folder = temporaryFolder();
afterAll(() => rmSync(folder, { recursive: true }));
const read = (line) => readEnvFile(join(write(folder, { ".env": `\uFEFF# mine\r\n${line}\r\n` }), ".env"));

test.each([
  ["A='Tr0ub4dor#3xyz'", "Tr0ub4dor#3xyz"],
  ["export A = b # why", "b"],
  ["A= # none yet", ""],
  [String.raw`A="C:\temp\bin"`, String.raw`C:\temp\bin`],
  [String.raw`A="one\ntwo"`, "one\ntwo"],
  ['A="one\r\nB=c#d"', "one\nB=c#d"],
  [`A='"quoted"'`, '"quoted"'],
])("%j is read", (line, value) => {
  expect(read(line)).toEqual({ A: value });
});

test.each([
  ["A=hunter2#3xyz", 'would be cut at its "#"'],
  ["A=#hunter2", 'would be cut at its "#"'],
  ["A=hunter2 x#3", 'would be cut at its "#"'],
  ['A="hunter2', "has a quote that is not closed"],
  [String.raw`A="C:\new\hunter2"`, "would get a line break"],
])("%j is refused by its line, without being quoted", (line, problem) => {
  expect(() => read(line)).toThrow(`.env:2: the value of A ${problem}`);
  expect(() => read(line)).not.toThrow("hunter2");
});
