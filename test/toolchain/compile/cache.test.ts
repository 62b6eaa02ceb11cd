import { cpSync, existsSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answerOf, toolsHere } from "../../support/compiling.js";
import { extension, temporaryFolder, write } from "../../support/project.js";

const call = (folder, name) => answerOf(folder, name, {}, { cached: true });
const toolsAtStart = (folder) => toolsHere(folder, { cached: true });

test("a change to anything that the code or a schema depends on is seen at the next start", async () => {
  const folder = extension(
    `import type { A } from "./a.js";
import type { B } from "dep";
import type { C } from "@c";
import { text } from "./text";
export const tools = { f(a: A, b: B, c: C) {}, text: () => text };`,
    {
      files: {
        "a.ts": "export type A = string;",
        "c1.ts": "export type C = string;",
        "c2.ts": "export type C = number;",
        "text/index.ts": 'export const text = "one";',
        "tsconfig.json": { extends: "./base.json" },
        "base.json": { compilerOptions: { paths: { "@c": ["./c1.ts"] } } },
        "node_modules/dep/package.json": { name: "dep", types: "index.d.ts" },
        "node_modules/dep/index.d.ts": "export type B = string;",
      },
    },
  );
  const types = async () => Object.values((await toolsAtStart(folder)).f.parameters.properties).map(({ type }) => type);
  const generations = () =>
    readdirSync(join(folder, "node_modules/.cache/golem"), { recursive: true }).filter(
      (name) => /g\w+\/index\.mjs$/.test(name) && !name.includes("/text/"),
    );
  expect(await types()).toEqual(["string", "string", "string"]);
  expect(await call(folder, "text")).toBe("one");
  expect(generations()).toHaveLength(1);

  const { atime, mtime } = statSync(join(folder, "a.ts"));
  write(folder, { "a.ts": "export type A = number;" });
  utimesSync(join(folder, "a.ts"), atime, mtime);
  expect(await types()).toEqual(["number", "string", "string"]);
  write(folder, { "node_modules/dep/index.d.ts": "export type B = number;" });
  expect(await types()).toEqual(["number", "number", "string"]);
  write(folder, { "base.json": { compilerOptions: { paths: { "@c": ["./c2.ts"] } } } });
  expect(await types()).toEqual(["number", "number", "number"]);
  write(folder, { "text.ts": 'export const text = "two";' });
  expect(await call(folder, "text")).toBe("two");
});

test("so is a dependency whose name leads to other files, by its manifest or by its link", async () => {
  const version = (number) => ({
    [`node_modules/.store/${number}/node_modules/dep/package.json`]: { name: "dep", version: `${number}.0.0` },
    [`node_modules/.store/${number}/node_modules/dep/index.d.ts`]: `export type D = "v${number}";`,
  });
  const folder = extension('import type { D } from "dep";\nexport const tools = { f(d: D) {} };', {
    files: { ...version(1), ...version(2) },
  });
  const link = join(folder, "node_modules/dep");
  const choices = async () => (await toolsAtStart(folder)).f.parameters.properties.d.enum;
  for (const number of [1, 2]) {
    rmSync(link, { force: true });
    symlinkSync(`.store/${number}/node_modules/dep`, link);
    expect(await choices()).toEqual([`v${number}`]);
  }
  write(link, { "package.json": { name: "dep", types: "other.d.ts" }, "other.d.ts": 'export type D = "other";' });
  expect(await choices()).toEqual(["other"]);
});

test("a missing type that turns up is seen", async () => {
  const folder = extension('import type { A } from "./a.js";\nexport const tools = { f: (a?: A) => "ran" };');
  expect(await call(folder, "f")).toContain("cannot be found");
  write(folder, { "a.ts": "export type A = string;" });
  expect(await call(folder, "f")).toBe("ran");
});

test("a project that is moved does not run from its old place", async () => {
  const folder = extension("export const tools = { where: () => import.meta.dirname };", {
    files: { "node_modules/keep": "" },
  });
  await call(folder, "where");
  const moved = join(temporaryFolder(), "moved");
  cpSync(folder, moved, { recursive: true });
  rmSync(folder, { recursive: true });
  expect(existsSync(join(moved, "node_modules/.cache/golem"))).toBe(true);
  expect(await call(moved, "where")).toBe(moved);
});
