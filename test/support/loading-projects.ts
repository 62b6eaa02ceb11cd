// Each project's src/index.ts exports `probe`, unless `entry` names another file. `gives` is its result.
// `links` are symbolic links, and `packages` are real ones from this repository.
// One that `needsProcess` sets globals, installs module hooks, or reads a stack, which Vitest would write its own way.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are source code

import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { temporaryFolder, withPackages, write } from "./project.js";

const ESM = { type: "module" };
const CJS = { type: "commonjs" };
const HERE = 'import { relative } from "node:path";\nconst here = (path) => relative(process.cwd(), path);\n';
const WORK = `const work = (worker) => new Promise((resolve, reject) => worker.once("message", resolve).once("error", reject));\n`;

const ORDER = {
  "a module that sets the environment runs before the package that reads it": {
    needsProcess: true,
    manifest: ESM,
    packages: ["debug"],
    files: {
      "src/env.ts": 'process.env.DEBUG = "app";\nexport {};',
      "src/index.ts":
        'import "./env.ts";\nimport debug from "debug";\nexport const probe = () => debug("app").enabled;',
    },
    gives: true,
  },
  "modules and packages run in the order of their imports": {
    needsProcess: true,
    manifest: ESM,
    files: {
      "node_modules/dep/index.js": '(globalThis.order ??= []).push("dep");',
      "src/a.ts": '(globalThis.order ??= []).push("a");',
      "src/b.ts": '(globalThis.order ??= []).push("b");',
      "src/index.ts": 'import "./a";\nimport "dep";\nimport "./b";\nexport const probe = () => globalThis.order;',
    },
    gives: ["a", "dep", "b"],
  },
  "a cycle of ES modules sees hoisted functions, and not constants": {
    manifest: ESM,
    files: {
      "src/b.ts": `import { early, late } from "./index.js";
export const seen = [early()];
try { seen.push(late); } catch (error) { seen.push(error.name); }`,
      "src/index.ts": `import { seen } from "./b.js";
export function early() { return import.meta.url.split("/").at(-1); }
export const late = 1;
export const probe = () => seen;`,
    },
    gives: ["index.ts", "ReferenceError"],
  },
  "a cycle in CommonJS sees half of the exports": {
    manifest: CJS,
    entry: "src/index.js",
    files: {
      "src/b.js": 'exports.seen = Object.keys(require("./index"));',
      "src/index.js": 'exports.first = 1;\nconst { seen } = require("./b");\nexports.probe = () => seen;',
    },
    gives: ["first"],
  },
  "a sibling runs while a module awaits at its top level": {
    manifest: ESM,
    files: {
      "src/log.ts": "export const log: string[] = [];",
      "src/slow.ts":
        'import { log } from "./log";\nlog.push("slow began");\nawait new Promise(setImmediate);\nlog.push("slow ended");',
      "src/quick.ts": 'import { log } from "./log";\nlog.push("quick");',
      "src/index.ts":
        'import "./slow";\nimport "./quick";\nimport { log } from "./log";\nexport const probe = () => log;',
    },
    gives: ["slow began", "quick", "slow ended"],
  },
  "a binding is live, and a namespace is Node's own": {
    manifest: ESM,
    files: {
      "src/count.ts": "export let count = 0;\nexport const bump = () => count++;",
      "src/index.ts": `import * as counter from "./count.js";
export const probe = () => [counter.bump(), counter.count, String(counter[Symbol.toStringTag]), Object.keys(counter)];`,
    },
    gives: [0, 1, "Module", ["bump", "count"]],
  },
  "a lazy module runs when it is imported, and fails then": {
    manifest: ESM,
    files: {
      "src/lazy.ts": 'throw new RangeError("late");',
      "src/index.ts": `export const probe = async () => [await import("./lazy.js").catch(String), await import("absent").catch(() => "none")];`,
    },
    gives: ["RangeError: late", "none"],
  },
};

const FORMATS = {
  "a CommonJS project imports names from lodash": {
    manifest: CJS,
    packages: ["lodash"],
    files: { "src/index.ts": 'import { chunk } from "lodash";\nexport const probe = () => chunk([1, 2, 3], 2);' },
    gives: [[1, 2], [3]],
  },
  "so does one with no type, beside this package and one that has only ES modules": {
    packages: ["lodash", "golem-agent-sdk", "p-limit"],
    files: {
      "src/index.ts": `import { chunk } from "lodash";
import { ToolError } from "golem-agent-sdk";
import pLimit from "p-limit";
export const probe = () => pLimit(1)(() => [chunk([1], 1), new ToolError("x").kind]);`,
    },
    gives: [[[1]], "failed"],
  },
  "a module that is imported is not the main one": {
    manifest: CJS,
    files: {
      "src/index.ts":
        'if (require.main === module) throw new Error("main");\nexport const probe = () => typeof module.exports;',
    },
    gives: "object",
  },
  "sloppy CommonJS stays sloppy, and strict stays strict": {
    needsProcess: true,
    entry: "src/index.cjs",
    files: {
      "src/strict.cjs":
        '// A comment.\n"use strict";\nmodule.exports = [__dirname.length > 0, (function () { return this === undefined; })()];',
      "src/index.cjs": 'leaked = 8;\nthis.probe = () => [leaked, require("./strict.cjs")];',
    },
    gives: [8, [true, true]],
  },
  "an ES module imports CommonJS": {
    manifest: ESM,
    files: {
      "src/plain.cjs": "exports.a = 1;",
      "src/typed.cts": "export const b: number = 2;\nexport default 3;",
      "src/index.ts": `import plain, { a } from "./plain.cjs";
import typed, { b } from "./typed.cjs";
export const probe = () => [plain, a, b, typed.default];`,
    },
    gives: [{ a: 1 }, 1, 2, 3],
  },
  "CommonJS imports an ES module, at once and later": {
    manifest: CJS,
    files: {
      "src/now.mts": "export default 1 as number;",
      "src/later.mts": "export const two = await Promise.resolve(2);",
      "src/own.ts": "export default 3;\nexport const four = 4;",
      "src/index.ts": `import now from "./now.mjs";
export const probe = async () => [now, (await import("./later.mjs")).two, (await import("./own.js")).four];`,
    },
    gives: [1, 2, 4],
  },
  "export = and import = require": {
    manifest: CJS,
    files: {
      "src/twice.ts": "export = (n: number) => n * 2;",
      "src/index.ts": 'import twice = require("./twice");\nexport = { probe: () => twice(2) };',
    },
    gives: 4,
  },
  "the default of a package that was compiled to CommonJS": {
    manifest: CJS,
    files: {
      "node_modules/dep/index.js": 'exports.__esModule = true;\nexports.default = "inner";',
      "src/index.ts": 'import dep from "dep";\nexport const probe = () => dep;',
    },
    gives: "inner",
  },
  "each format gets its own half of a dual package": {
    manifest: ESM,
    files: {
      "node_modules/dep/package.json": { exports: { import: "./a.mjs", require: "./b.cjs" } },
      "node_modules/dep/a.mjs": 'export const half = "import";',
      "node_modules/dep/b.cjs": 'exports.half = "require";',
      "src/old.cts": 'export { half } from "dep";',
      "src/index.ts":
        'import { half } from "dep";\nimport old from "./old.cjs";\nexport const probe = () => [half, old.half];',
    },
    gives: ["import", "require"],
  },
  "an ES module that asks finds no require": {
    manifest: ESM,
    files: { "src/index.ts": "export const probe = () => [typeof require, typeof __dirname, typeof module];" },
    gives: ["undefined", "undefined", "undefined"],
  },
};

const LANGUAGE = {
  "classes and functions keep their names": {
    manifest: ESM,
    files: {
      "src/other.ts": "export class Repo {}\nexport default function () {}",
      "src/index.ts": `import unnamed, { Repo as Other } from "./other";
class Repo { static make() { return new Repo(); } }
function load() { function load() {} return load.name; }
export const probe = () => [Repo.make().constructor.name, Other.name, load(), unnamed.name];`,
    },
    gives: ["Repo", "Repo", "load", "default"],
  },
  "await using at the top of a tool": {
    manifest: ESM,
    files: {
      "src/index.ts": `export async function probe(log: string[] = []) {
  await using resource = { async [Symbol.asyncDispose]() { log.push("closed"); } };
  log.push("used");
  return log;
}`,
    },
    gives: ["used", "closed"],
  },
  "enums, namespaces and parameter properties": {
    manifest: ESM,
    files: {
      "src/kinds.ts": "export const enum Size { Small = 2 }\nexport namespace Box { export const side = 3; }",
      "src/index.ts": `import { Box, Size } from "./kinds.js";
class Item { constructor(public size = Size.Small * Box.side) {} }
export const probe = () => new Item();`,
    },
    gives: { size: 6 },
  },
  "old decorators, and fields by an old target": {
    files: {
      "tsconfig.json": { compilerOptions: { experimentalDecorators: true, target: "es2020" } },
      "src/index.ts": `const keys: string[] = [];
class Row { @((_: object, key: string) => void keys.push(key)) id?: number; static self = Row; }
export const probe = () => [keys, Object.keys(new Row()), Row.name];`,
    },
    gives: [["id"], [], "Row"],
  },
  "JSX with a runtime from a package": {
    manifest: ESM,
    entry: "src/index.tsx",
    files: {
      "tsconfig.json": { compilerOptions: { jsx: "react-jsx", jsxImportSource: "tiny" } },
      "node_modules/tiny/package.json": { type: "module", exports: { "./jsx-runtime": "./runtime.js" } },
      "node_modules/tiny/runtime.js": "export const jsx = (tag, props) => [tag, props];",
      "src/index.tsx": "export const probe = () => <b id={1} />;",
    },
    gives: ["b", { id: 1 }],
  },
  "text that looks like an import stays text": {
    manifest: CJS,
    files: {
      "src/a.ts": "export const a = 1;",
      "src/index.ts": `import { a } from "./a";\nexport const probe = () => [a, 'require("./a")', \`import.meta.url\`];`,
    },
    gives: [1, 'require("./a")', "import.meta.url"],
  },
  "a stack names the source": {
    needsProcess: true,
    manifest: ESM,
    files: {
      "src/deep/fail.ts": "type A = 1;\n\nexport const stack = () => import.meta.url && new Error().stack;",
      "src/index.ts":
        'import { stack } from "./deep/fail";\nexport const probe = () => /src.deep.*ts:\\d+/.exec(stack())[0];',
    },
    gives: "src/deep/fail.ts:4",
  },
};

const RESOLVING = {
  "folders, no extensions, and TypeScript before JavaScript": {
    manifest: ESM,
    packages: ["lodash"],
    files: {
      "src/lib.ts": 'export default "file";',
      "src/lib/index.ts": 'export default "folder";',
      "src/both.ts": 'export default "ts";',
      "src/both.js": 'export default "js";',
      "src/index.ts": `import file from "./lib";
import folder from "./lib/index";
import both from "./both.js";
import head from "lodash/head";
export const probe = () => [file, folder, both, head([1])];`,
    },
    gives: ["file", "folder", "ts", 1],
  },
  "paths, baseUrl and #imports": {
    manifest: { ...ESM, imports: { "#lib/*": "./src/lib/*.ts" } },
    files: {
      "tsconfig.json": { compilerOptions: { baseUrl: "src", paths: { "@/*": ["lib/*"] } } },
      "src/lib/state.ts": "export const state = {};",
      "src/index.ts": `import { state as a } from "@/state";
import { state as b } from "lib/state";
import { state as c } from "#lib/state";
export const probe = () => a === b && b === c;`,
    },
    gives: true,
  },
  "paths in a referenced tsconfig": {
    manifest: ESM,
    tsconfig: "tsconfig.app.json",
    files: {
      "tsconfig.json": { files: [], references: [{ path: "./tsconfig.app.json" }] },
      "tsconfig.app.json": { compilerOptions: { paths: { "@/*": ["./src/*"] } }, include: ["src"] },
      "src/word.ts": 'export const word = "found";\nexport type Loud = boolean;',
      "src/index.ts": 'import { type Loud, word } from "@/word";\nexport const probe = (_loud?: Loud) => word;',
    },
    gives: "found",
  },
  "an empty tsconfig": {
    manifest: ESM,
    files: { "tsconfig.json": "", "src/index.ts": "export const probe = (): number => 1;" },
    gives: 1,
  },
  "a project with the name of a package that it imports": {
    manifest: { ...ESM, name: "dep" },
    files: {
      "node_modules/dep/package.json": { name: "dep", type: "module", exports: "./main.js" },
      "node_modules/dep/main.js": 'export const who = "the package";',
      "src/index.ts": 'import { who } from "dep";\nexport const probe = () => who;',
    },
    gives: "the package",
  },
  "odd characters in file names, and a module above the entry": {
    manifest: ESM,
    files: {
      "src/é 1.ts": "export default 1;",
      "src/è 1.ts": "export default 2;",
      ".hidden/up.ts": "export default 3;",
      "src/index.ts":
        'import a from "./é 1";\nimport b from "./è 1";\nimport c from "../.hidden/up";\nexport const probe = () => [a, b, c];',
    },
    gives: [1, 2, 3],
  },
  "a workspace package in TypeScript, with a dependency of its own": {
    manifest: ESM,
    links: { "node_modules/@acme/kit": "../../../kit" },
    files: {
      "../kit/package.json": { name: "@acme/kit", type: "module", exports: "./src/index.ts" },
      "../kit/node_modules/dep/index.js": 'module.exports = "the kit\'s";',
      "../kit/src/index.ts":
        'import dep from "dep";\nexport const kit = [dep as string, import.meta.filename.slice(-16)];',
      "node_modules/dep/index.js": 'module.exports = "the app\'s";',
      "src/index.ts":
        'import dep from "dep";\nimport { kit } from "@acme/kit";\nexport const probe = () => [dep, ...kit];',
    },
    gives: ["the app's", "the kit's", "kit/src/index.ts"],
  },
  "a workspace package in CommonJS": {
    manifest: ESM,
    links: { "node_modules/kit": "../../kit" },
    files: {
      "../kit/package.json": { name: "kit", main: "index.ts" },
      "../kit/index.ts": 'export { more } from "./more";\nexport const format = typeof require;',
      "../kit/more.ts": "export const more = 1;",
      "src/index.ts": 'import { format, more } from "kit";\nexport const probe = () => [format, more];',
    },
    gives: ["function", 1],
  },
};

const FILES = {
  "JSON, in every spelling": {
    manifest: ESM,
    files: {
      "src/a.json": { n: 1, "odd key": 2 },
      "src/b.json": [3],
      "src/index.ts": `import a, { n } from "./a.json";
import b from "./b.json" with { type: "json" };
export const probe = async () => [a, n, b, (await import("./b.json", { with: { type: "json" } })).default];`,
    },
    gives: [{ n: 1, "odd key": 2 }, 1, [3], [3]],
  },
  "an ES module knows where it is": {
    needsProcess: true,
    manifest: ESM,
    files: {
      "src/note.txt": "note",
      "src/other.ts": "export {};",
      "src/index.ts": `${HERE}import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
const __dirname = import.meta.dirname;
const { filename } = import.meta;
const other = fileURLToPath(import.meta.resolve("./other.js"));
export const probe = () => [readFileSync(new URL("note.txt", import.meta.url), "utf8"), ...[__dirname, filename, other].map(here)];`,
    },
    gives: ["note", "src", "src/index.ts", "src/other.ts"],
  },
  "so does CommonJS": {
    needsProcess: true,
    manifest: CJS,
    files: {
      "src/other.ts": "export {};",
      "src/index.ts": `${HERE}export const probe = () => [__dirname, __filename, import.meta.dirname, require.resolve("./other")].map(here);`,
    },
    gives: ["src", "src/index.ts", "src", "src/other.ts"],
  },
  "createRequire finds what is beside the source": {
    needsProcess: true,
    manifest: { ...ESM, version: "1.2.3" },
    files: {
      "src/old.cts": "export const n: number = 1;",
      "src/index.ts": `import { createRequire } from "node:module";
const require = createRequire(import.meta.url);
export const probe = () => [require("../package.json").version, require("./old.cts").n];`,
    },
    gives: ["1.2.3", 1],
  },
  "a native addon": {
    manifest: CJS,
    addon: "build/answer.node",
    files: { "src/index.ts": 'export const probe = () => require("../build/answer.node");' },
    gives: 42,
  },
};

const AT_RUN_TIME = {
  "an import by a template shares the modules that are loaded": {
    needsProcess: true,
    manifest: ESM,
    files: {
      "src/state.ts": "export const state: string[] = [];",
      "src/plugins/a.ts": 'import { state } from "../state.js";\nstate.push("a" as string);',
      "src/plugins/broken.ts": "not a program",
      "src/plugins/README.md": "Plugins.",
      "src/index.ts":
        'import { state } from "./state.js";\nexport const probe = (name = "a") => import(`./plugins/${name}.js`).then(() => state);',
    },
    gives: ["a"],
  },
  "an import by a full address, an alias, a package's name and a JSON file's": {
    needsProcess: true,
    manifest: ESM,
    packages: ["lodash"],
    files: {
      "tsconfig.json": { compilerOptions: { paths: { "@/*": ["./src/*"] } } },
      "src/jobs/a.ts": "export default 1 as number;",
      "src/data/b.json": "2",
      "src/index.ts": `import { join } from "node:path";
export async function probe(a = "a", b = "b", name = "lodash") {
  const all = [import(join(import.meta.dirname, "jobs", a + ".ts")), import(\`@/jobs/\${a}\`), import("./data/" + b + ".json")];
  return [...(await Promise.all(all)).map((one) => one.default), (await import(name)).default.head([3])];
}`,
    },
    gives: [1, 1, 2, 3],
  },
  "a computed require, and one after the cache is cleared": {
    needsProcess: true,
    manifest: CJS,
    packages: ["golem-agent-sdk"],
    files: {
      "src/parts/count.ts": "export const run: number = (globalThis.runs = (globalThis.runs ?? 0) + 1);",
      "src/index.ts": `import "golem-agent-sdk";
import { run } from "./parts/count";
export function probe(name = "count") {
  const again = require(\`./parts/\${name}\`).run;
  delete require.cache[require.resolve("./parts/count")];
  return [run, again, require("./parts/count").run];
}`,
    },
    gives: [1, 1, 2],
  },
  "a library imports the author's file": {
    needsProcess: true,
    manifest: ESM,
    files: {
      "node_modules/migrate/package.json": { type: "module", exports: "./index.js" },
      "node_modules/migrate/index.js":
        "export const migrate = async (folder) => (await import(`${folder}001.ts`)).up();",
      "migrations/001.ts": "enum Step { Up = 7 }\nexport const up = () => Step.Up;",
      "src/index.ts":
        'import { migrate } from "migrate";\nexport const probe = () => migrate(new URL("../migrations/", import.meta.url));',
    },
    gives: 7,
  },
  "a file that is written while the code runs": {
    needsProcess: true,
    manifest: ESM,
    files: {
      "src/index.ts": `import { writeFileSync } from "node:fs";
export async function probe() {
  const file = process.cwd() + "/made" + ".ts";
  writeFileSync(file, "enum Made { Now = 5 }; export default Made.Now;");
  return (await import(file)).default;
}`,
    },
    gives: 5,
  },
  "a worker in TypeScript": {
    needsProcess: true,
    manifest: ESM,
    needsWorkerHooks: true,
    files: {
      "src/twice.ts": "export const twice = (n: number) => n * 2;",
      "src/worker.ts": `import { parentPort, workerData } from "node:worker_threads";
import { twice } from "./twice.js";
parentPort.postMessage(twice(workerData));`,
      "src/index.ts": `import { Worker } from "node:worker_threads";
${WORK}export const probe = () => work(new Worker(new URL("./worker.ts", import.meta.url), { workerData: 4 }));`,
    },
    gives: 8,
  },
  "a worker that is its own module": {
    needsProcess: true,
    manifest: CJS,
    needsWorkerHooks: true,
    files: {
      "src/index.ts": `import { isMainThread, parentPort, Worker } from "node:worker_threads";
${WORK}if (!isMainThread) parentPort.postMessage("from the worker" as string);
export const probe = () => work(new Worker(__filename));`,
    },
    gives: "from the worker",
  },
  "a forked process": {
    needsProcess: true,
    manifest: CJS,
    files: {
      "src/child.ts": "process.send([require.main === module, process.argv[2] as string], () => process.exit());",
      "src/index.ts": `import { fork } from "node:child_process";
import { join } from "node:path";
${WORK}export const probe = () => work(fork(join(__dirname, "child.ts"), ["given"]));`,
    },
    gives: [true, "given"],
  },
};

export const PROJECTS = { ...ORDER, ...FORMATS, ...LANGUAGE, ...RESOLVING, ...FILES, ...AT_RUN_TIME };

export function createProject({ manifest, entry = "src/index.ts", files, links = {}, packages = [] }) {
  const folder = join(temporaryFolder(), "app");
  // These projects are about what runs, so they do without the types that `golem build` would check.
  const unchecked = Object.entries(files).map(([name, text]) => [
    name,
    /\.[cm]?tsx?$/.test(name) ? `// @ts-nocheck\n${text}` : text,
  ]);
  const packageJson = { name: "sample", version: "1.0.0", golem: { tools: `./${entry}:probe` }, ...manifest };
  withPackages(write(folder, { "package.json": packageJson, ...Object.fromEntries(unchecked) }), packages);
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(target, join(folder, name));
  }
  return folder;
}

export const expectedOf = ({ gives }) => (typeof gives === "string" ? gives : JSON.stringify(gives));
