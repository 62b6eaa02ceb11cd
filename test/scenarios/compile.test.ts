import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { printedAnswerOf } from "../support/compiling.js";
import { extension, golem, temporaryFolder, toolsOf, withPackages, write } from "../support/project.js";
import { envFor, hostFor } from "../support/running.js";
import { LIBRARIES } from "../support/schema-libraries.js";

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

test("a signature that is refused ends a launch with status 1, and with no stack", async () => {
  const cwd = extension("function f(...names: string[]) {}\nexport const tools = [f];");
  const { exitCode, stderr } = await golem([], { cwd, env: envFor(await hostFor()) });
  expect(stderr).toMatch(/index\.ts:1: tool "f": parameter "names" is a rest parameter/);
  expect(stderr).not.toMatch(/\n\s+at /);
  expect(exitCode).toBe(1);
});

test("each schema library loads its own converter, and only if it needs one", async () => {
  const converters = ["zod-to-json-schema", "zod", "@valibot/to-json-schema"];
  for (const [name, [schema, packages, converter]] of Object.entries(LIBRARIES)) {
    const source = `import { tool } from "golem-agent-sdk";
${schema}
const { cache } = process.getBuiltinModule("node:module").createRequire(process.execPath);
export const tools = { echo: tool({ input, run() {} }), loaded: () => Object.keys(cache).filter((file) => file.includes("/node_modules/")) };`;
    const folder = withPackages(
      extension("", { golem: { tools: "./mod.js:tools" }, files: { "mod.js": source } }),
      packages,
    );
    const loaded = JSON.parse(await printedAnswerOf(folder, "loaded"));
    expect
      .soft(
        converters.find((one) => loaded.some((file) => file.includes(`/node_modules/${one}/`))),
        name,
      )
      .toBe(converter);
  }
});
