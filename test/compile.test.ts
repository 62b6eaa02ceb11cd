import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { extension, golem, temporaryFolder, toolsOf, write } from "./support/project.js";
import { hostFor } from "./support/running.js";

const call = async (folder, name, options = {}) => {
  const { stdout, stderr } = await golem(["call", name], { cwd: folder, ...options });
  return stdout || stderr;
};

test("source runs as it is, from an oddly named folder, saved with a BOM and CRLF", async () => {
  const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const folder = write(join(temporaryFolder(), "my tools #2 100%"), {
    "package.json": windows(JSON.stringify({ name: "@acme/odd", golem: { tools: "src/mod.ts:tools" } }, null, 2)),
    "tsconfig.json": windows(
      '{\n  // old style\n  "compilerOptions": { "baseUrl": "src", "moduleResolution": "node" }\n}',
    ),
    "src/mod.ts": windows(`#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { where } from "./deep/where.js";
import type { Mood } from "deep/where";
import data from "./data.json";
enum Level { Low, High }
/**
 * Reads a
 * file. é😀
 */
function load(mood?: Mood) { return readFileSync(where, "utf8") + Level.High + data.n; }
function crash() {
  throw new Error("here");
}
const lazy = async () => (await import("./lazy.js")).value;
export const tools = [load, crash, lazy];`),
    "src/deep/where.ts": 'export type Mood = "up";\nexport const where = new URL("./note.txt", import.meta.url);',
    "src/deep/note.txt": "note",
    "src/data.json": windows('{ "n": 2 }'),
    "src/lazy.ts": "export const value: string = await Promise.resolve(import.meta.dirname);",
  });
  expect((await toolsOf(folder)).load).toMatchObject({
    description: "Reads a file. é😀",
    parameters: { properties: { mood: { enum: ["up"] } } },
  });
  expect(await call(folder, "load")).toBe("note12");
  expect(await call(folder, "lazy")).toBe(join(folder, "src"));
  expect(await call(folder, "crash")).toContain(`${join(folder, "src/mod.ts")}:13:9`);
});

test("CommonJS finds its packages and its own folder", async () => {
  const folder = extension("", {
    golem: { tools: "./lib/mod.cjs:tools" },
    files: {
      "lib/mod.cjs": '"use strict";\nexports.tools = { where: () => require("dep").name + __dirname };',
      "node_modules/dep/package.json": { name: "dep", main: "main.js" },
      "node_modules/dep/main.js": 'exports.name = "dep:";',
    },
  });
  expect(await call(folder, "where")).toBe(`dep:${join(folder, "lib")}`);
});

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
  const types = async () => Object.values((await toolsOf(folder)).f.parameters.properties).map(({ type }) => type);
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
  const choices = async () => (await toolsOf(folder)).f.parameters.properties.d.enum;
  for (const number of [1, 2]) {
    rmSync(link, { force: true });
    symlinkSync(`.store/${number}/node_modules/dep`, link);
    expect(await choices()).toEqual([`v${number}`]);
  }
  write(link, { "package.json": { name: "dep", types: "other.d.ts" }, "other.d.ts": 'export type D = "other";' });
  expect(await choices()).toEqual(["other"]);
});

test("an import by a template finds the files that it could name", async () => {
  const source = `export const tools = { load: async (name = "a") => (await import(\`./plugins/\${name}.ts\`)).value };`;
  const folder = extension(source, { files: { "plugins/a.ts": 'export const value: string = "from a";' } });
  expect(await call(folder, "load")).toBe("from a");
});

test("a missing type that turns up is seen", async () => {
  const folder = extension('import type { A } from "./a.js";\nexport const tools = { f: (a?: A) => "ran" };');
  expect(await call(folder, "f")).toContain("cannot be found");
  write(folder, { "a.ts": "export type A = string;" });
  expect(await call(folder, "f")).toBe("ran");
});

test("a linked package is imported, and its TypeScript compiled", async () => {
  const linked = write(temporaryFolder(), {
    "package.json": { name: "kit", exports: "./kit.ts" },
    "kit.ts": "export const hi = (n = 1) => n;",
  });
  const folder = extension('import { hi } from "kit";\nexport const tools = [hi];');
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(linked, join(folder, "node_modules/kit"));
  expect(await call(folder, "hi")).toBe("1");
});

const HELLO = 'export const tools = { hello: () => "hi" };';

test("several first starts at once all work", async () => {
  const folder = extension(HELLO);
  expect(await Promise.all([1, 2, 3, 4].map(() => call(folder, "hello")))).toEqual(["hi", "hi", "hi", "hi"]);
});

test("a start killed at any point leaves nothing that harms the next", async () => {
  const host = await hostFor();
  const folder = extension(HELLO);
  for (const delay of [100, 250, 400, 550]) {
    write(folder, { "index.ts": `export const tools = { hello: () => ${delay} };` });
    const child = golem([], { cwd: folder, env: { GOLEM_URL: host.url } });
    await sleep(delay);
    child.kill("SIGKILL");
    await child;
    expect(await call(folder, "hello")).toBe(String(delay));
  }
});

test("nothing is written where it cannot be, and the start still works", async () => {
  // Root may write anywhere, so files stand where the caches' folders would go.
  const folder = extension(HELLO, { files: { "node_modules/.cache": "", home: "" } });
  chmodSync(folder, 0o555);
  const before = readdirSync(folder, { recursive: true });
  expect(await call(folder, "hello", { env: { HOME: join(folder, "home") } })).toBe("hi");
  expect(readdirSync(folder, { recursive: true })).toEqual(before);
  chmodSync(folder, 0o755);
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

test("the types of each entry point are read from this copy when the project has none installed", async () => {
  const folder = extension(`import type { HostOptions } from "golem-agent-sdk/testing";
import type { Integer } from "golem-agent-sdk";
const plan = (host: Pick<HostOptions, "extensions" | "model">, turns: Integer) => [host, turns];
export const tools = [plan];`);
  expect((await toolsOf(folder)).plan.parameters.properties).toMatchObject({
    host: { properties: { extensions: { type: "array", items: { type: "string" } }, model: { type: "string" } } },
    turns: { type: "integer" },
  });
});
