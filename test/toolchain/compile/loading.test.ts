// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are source code

import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { golemHere } from "../../support/cli-here.js";
import { answerOf, toolsHere } from "../../support/compiling.js";
import { buildHere, listHere } from "../../support/in-process.js";
import { createProject, expectedOf, PROJECTS } from "../../support/loading-projects.js";
import { extension, ROOT, temporaryFolder, write } from "../../support/project.js";

const probe = (folder) => answerOf(folder, "probe");

test.each(Object.entries(PROJECTS).filter(([, { needsProcess, addon }]) => !needsProcess && !addon))(
  "%s",
  async (_title, project) => {
    expect(await probe(createProject(project))).toBe(expectedOf(project));
  },
);

// The rest is what `golem` runs, or says, beyond what `tsx` does.

const UNTYPED = { "package.json": { name: "sample", golem: { tools: "./index.ts:tools" } } };
const HELPER = { "helper.ts": "export default 2;" };
const withHelper = (importing) =>
  `${importing}\nimport two from "./helper";\nexport const tools = { probe: () => one + two };`;

test.each([
  [
    "a top-level await outside a module package",
    withHelper("const one = await Promise.resolve(1);"),
    { ...UNTYPED, ...HELPER },
  ],
  [
    "a package that awaits, in a project of CommonJS",
    withHelper('import one from "dep";'),
    {
      ...{ ...UNTYPED, ...HELPER },
      "node_modules/dep/package.json": { type: "module", exports: "./index.js" },
      "node_modules/dep/index.js": 'export { default } from "./inner.js";',
      "node_modules/dep/inner.js": "export default await 1;",
    },
  ],
  [
    "a package that offers nothing to require",
    withHelper('import one from "dep";'),
    {
      ...{ ...UNTYPED, ...HELPER },
      "node_modules/dep/package.json": { exports: { import: "./index.mjs" } },
      "node_modules/dep/index.mjs": "export default 1;",
    },
  ],
  [
    "the default of a file whose package has no type",
    withHelper('import one from "./kit/one";'),
    { ...HELPER, "kit/package.json": {}, "kit/one.ts": "export default 1;" },
  ],
  [
    "require and __dirname in an ES module",
    withHelper('const one = require("./one.cjs") * Number(__dirname === import.meta.dirname);'),
    { ...HELPER, "one.cjs": "module.exports = 1;" },
  ],
  [
    "a CommonJS file under a banner of slashes",
    withHelper('import one from "./one.cjs";'),
    { ...HELPER, "one.cjs": `//! ${"/".repeat(100)}\nmodule.exports = 1;` },
  ],
  [
    "a name that Node cannot find in CommonJS",
    withHelper('import { one } from "./one.cjs";'),
    { ...HELPER, "one.cjs": "const all = { one: 1 };\nmodule.exports = all;" },
  ],
  [
    "a type that is imported or exported with no `type`",
    withHelper('import { One, one } from "./all";\nexport { One };'),
    {
      ...HELPER,
      "tsconfig.json": { compilerOptions: { verbatimModuleSyntax: true } },
      "all.ts": 'export { One, one } from "./one";',
      "one.ts": "export interface One {}\nexport const one = 1;",
    },
  ],
  [
    "a function that is sent elsewhere as text",
    withHelper("function a() { function a() { return 1; } return a(); }\nconst one = new Function(`return ${a}`)()();"),
    HELPER,
  ],
])("%s", async (_title, source, files) => {
  expect(await probe(extension(source, { files }))).toBe("3");
});

test.each([{}, UNTYPED])("text and bytes are imported, and a build holds them: %j", async (manifest) => {
  const source = `import note from "./note.txt";
import prompt from "./prompt.md" with { type: "text" };
import bytes from "./prompt.md" with { type: "bytes" };
export const tools = { probe: () => [note, prompt, bytes.length] };`;
  const types = 'declare module "*.txt";\ndeclare module "*.md";';
  const tsconfig = { compilerOptions: { module: "preserve" } };
  const files = {
    "note.txt": "\ufeff`${a}`",
    "prompt.md": "é\r\n",
    "files.d.ts": types,
    "tsconfig.json": tsconfig,
    ...manifest,
  };
  const folder = extension(source, { files });
  const expected = JSON.stringify(["`${a}`", "é\r\n", 4]);
  expect(await probe(folder)).toBe(expected);
  await buildHere(folder);
  for (const name of ["index.ts", "note.txt", "prompt.md"]) rmSync(join(folder, name));
  expect(await probe(folder)).toBe(expected);
});

test.each([
  ['import a from "./a.md";', { "a.md": "" }, /index\.ts:1:15: "\.\/a\.md" is not a script.*with \{ type: "text" \}/],
  ['import a from "./b";', {}, /index\.ts:1:15: Could not resolve "\.\/b"/],
  ['import a from "./a.json";', { "a.json": '{\n"a": }' }, /a\.json:2:6: Unexpected/],
  ["const a = 1;", { "tsconfig.json": '{\n"a": ' }, /tsconfig\.json:2: .*Correct the file's JSON/],
])("a fault names its place: %s", async (source, files, message) => {
  expect(await probe(extension(`${source}\nexport const tools = { probe: () => a };`, { files }))).toMatch(message);
});

test("a project that exports itself under a dependency's name gets the dependency, and its types", async () => {
  const golemSection = { tools: "./index.ts:tools" };
  const folder = extension(
    'import { type Size, who } from "dep";\nexport const tools = { probe: (size: Size = "s") => who + size };',
    {
      files: {
        "package.json": { name: "dep", type: "module", exports: "./dist/index.js", golem: golemSection },
        "node_modules/dep/package.json": { name: "dep", type: "module", exports: "./main.js" },
        "node_modules/dep/main.js": 'export const who = "dep ";',
        "node_modules/dep/main.d.ts": 'export const who: string;\nexport type Size = "s";',
      },
    },
  );
  expect(await probe(folder)).toBe("dep s");
  // The second build could take the first one's declarations for the dependency's.
  for (const _ of [1, 2]) expect(await golemHere(["build", folder])).toMatchObject({ exitCode: 0 });
  rmSync(join(folder, "index.ts"));
  expect(await probe(folder)).toBe("dep s");
});

test("emitDecoratorMetadata gets a warning where there is a decorator", async () => {
  const files = { "tsconfig.json": { compilerOptions: { experimentalDecorators: true, emitDecoratorMetadata: true } } };
  const tools = "export const tools = { probe: () => 1 };";
  const list = async (source) => (await listHere(extension(source, { files }))).output;
  expect(await list(`${tools}\n@((_: unknown) => {}) class A {}`)).toMatch(
    /index\.ts:2: "emitDecoratorMetadata" is ignored/,
  );
  expect(await list(tools)).toBe("");
});

test("a pnpm workspace: each package has its own dependencies and its own paths", async () => {
  const store = (name, value) => ({
    [`vendor/${name}/package.json`]: { name: "dep", version: `${value}.0.0` },
    [`vendor/${name}/index.js`]: `module.exports = ${value};`,
    [`vendor/${name}/index.d.ts`]: "declare const n: number;\nexport = n;",
  });
  const tsconfig = { compilerOptions: { module: "preserve", paths: { "@/*": ["./src/*"] } } };
  const root = write(temporaryFolder(), {
    "package.json": { private: true },
    "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
    ...{ ...store("one", 1), ...store("two", 2) },
    "packages/kit/package.json": {
      name: "kit",
      type: "module",
      exports: "./src/index.ts",
      dependencies: { dep: "file:../../vendor/one" },
    },
    "packages/kit/tsconfig.json": tsconfig,
    "packages/kit/src/size.ts": 'export type Size = "small" | "large";',
    "packages/kit/src/index.ts":
      'import dep from "dep";\nimport type { Size } from "@/size";\nexport const ofKit = (size: Size) => size + dep;',
    "packages/app/package.json": {
      ...{ name: "app", type: "module", golem: { tools: "./src/index.ts:tools" } },
      dependencies: { kit: "workspace:*", dep: "file:../../vendor/two" },
    },
    "packages/app/tsconfig.json": tsconfig,
    "packages/app/src/size.ts": "export type Size = number;",
    "packages/app/src/index.ts":
      'import dep from "dep";\nimport { ofKit } from "kit";\nexport const tools = { ofKit, probe: () => dep };',
  });
  const pnpm = [
    join(ROOT, "node_modules/pnpm/bin/pnpm.cjs"),
    "install",
    "--offline",
    "--store-dir",
    join(root, ".store"),
  ];
  await execa(process.execPath, pnpm, { cwd: root, env: { npm_config_update_notifier: "false" } });
  const cwd = join(root, "packages/app");
  const results = async () => [await probe(cwd), await answerOf(cwd, "ofKit", { size: "Small" })];
  expect(await results()).toEqual(["2", "small1"]);
  expect(await golemHere(["build"], { cwd })).toMatchObject({ exitCode: 0 });
  rmSync(join(cwd, "node_modules/.cache"), { recursive: true });
  rmSync(join(cwd, "src"), { recursive: true });
  expect(await results()).toEqual(["2", "small1"]);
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
  expect(await answerOf(folder, "where")).toBe(`dep:${join(folder, "lib")}`);
});

test("a linked package is imported, and its TypeScript compiled", async () => {
  const linked = write(temporaryFolder(), {
    "package.json": { name: "kit", exports: "./kit.ts" },
    "kit.ts": "export const hi = (n = 1) => n;",
  });
  const folder = extension('import { hi } from "kit";\nexport const tools = [hi];');
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(linked, join(folder, "node_modules/kit"));
  expect(await answerOf(folder, "hi")).toBe("1");
});

test("the types of each entry point are read from this copy when the project has none installed", async () => {
  const folder = extension(`import type { HostOptions } from "golem-agent-sdk/testing";
import type { Integer } from "golem-agent-sdk";
const plan = (host: Pick<HostOptions, "extensions" | "model">, turns: Integer) => [host, turns];
export const tools = [plan];`);
  expect((await toolsHere(folder)).plan.parameters.properties).toMatchObject({
    host: { properties: { extensions: { type: "array", items: { type: "string" } }, model: { type: "string" } } },
    turns: { type: "integer" },
  });
});
