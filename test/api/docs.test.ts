import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findModelProblems } from "../../src/toolchain/packaging/check/model-fit.js";
import { golemHere } from "../support/cli-here.js";
import { listHere } from "../support/in-process.js";
import { ROOT, write } from "../support/project.js";
import { strictProject } from "../support/type-check.js";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const filesIn = (folder, pattern) =>
  readdirSync(join(ROOT, folder), { recursive: true }).flatMap((path) =>
    pattern.test(path) && !path.includes("node_modules") ? [join(folder, path)] : [],
  );

const PAGES = [
  ...["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "bench/README.md", "test/README.md"],
  ...filesIn("docs", /\.md$/),
  ...filesIn("templates", /README\.md$/),
];
const ENTRY_POINTS = Object.entries(JSON.parse(read("package.json")).exports).flatMap(([subpath, { types }]) =>
  types ? [[join("golem-agent-sdk", subpath), types]] : [],
);

/** Each name that an entry point exports, with the file that declares it. */
const EXPORTS = ENTRY_POINTS.flatMap(([from, types]) => [
  ...[...read(types).matchAll(/^export declare function (\w+)/gm)].map(([, name]) => ({ from, name, file: types })),
  ...[...read(types).matchAll(/export (type )?\{(.*?)\} from "(.*?)\.js"/gs)].flatMap(([, allTypes, list, path]) =>
    [...list.matchAll(/(type )?(\w+)/g)].map(([, isType, name]) => ({
      ...{ from, name, isType: Boolean(allTypes ?? isType) },
      file: join(dirname(types), `${path}.d.ts`),
    })),
  ),
]);

const DOC_EXAMPLES = PAGES.flatMap((page) =>
  [...read(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => [`${page}.${index + 1}`, code]),
);

/** What an example on a method is called on. On hover, the editor shows which object that is. */
const RECEIVERS = { host: "TestHost", client: "Client", context: "ToolContext", set: "Toolset" };

const HOVER_EXAMPLES = filesIn("dist/types", /\.d\.ts$/).flatMap((file) =>
  [...read(file).matchAll(/\* @example\n(.*?)\n *\*(?:\/| @)/gs)].map(([, lines], index) => {
    const code = lines.replace(/^ *\* ?/gm, "");
    return [`${file}.${index + 1}`, withImports(code)];
  }),
);

function withImports(code) {
  const isFree = (name) =>
    new RegExp(`(?<![\\w.])${name}\\b`).test(code) &&
    !new RegExp(`(import|const|using|function|class) (\\{[^}]*)?\\b${name}\\b`).test(code);
  const receivers = Object.entries(RECEIVERS).filter(([name]) => isFree(name));
  const used = EXPORTS.filter(({ name }) => isFree(name) || receivers.some(([, type]) => type === name));
  return [
    ...used.map(({ name, isType, from }) => `import ${isType ? "type " : ""}{ ${name} } from "${from}";`),
    ...receivers.map(([name, type]) => `declare const ${name}: ${type};`),
    `${code}\nexport {};`,
  ].join("\n");
}

/** An extension whose entry imports every example. */
function extensionOf(examples, entry) {
  const files = examples.map(([name, code]) => [`${name.replace(/\W+/g, "-")}.ts`, code]);
  const imports = files.map(([file], index) => `import * as example${index} from "./${file.replace(/ts$/, "js")}";`);
  const folder = strictProject({ ...Object.fromEntries(files), "index.ts": [...imports, entry].join("\n") });
  const packageJson = { name: "examples", version: "1.0.0", type: "module", golem: { tools: "./index.ts:tools" } };
  return write(folder, { "package.json": packageJson });
}

test.each([
  ["the docs", DOC_EXAMPLES],
  ["JSDoc", HOVER_EXAMPLES],
])("every example in %s builds, with its declarations", async (_where, examples) => {
  expect(examples.length).toBeGreaterThan(40);
  const all = examples.map((_, index) => `example${index}`).join(", ");
  const folder = extensionOf(examples, `export const all: object[] = [${all}];\nexport const tools = [];`);
  const { exitCode, stderr } = await golemHere(["build", folder]);
  expect([exitCode, stderr]).toEqual([0, expect.not.stringContaining("warning")]);
});

test("the tools of every example can be offered to a model, with no warning", async () => {
  // A source of tools needs its server or its document, and one tool set cannot be in another.
  const standsAlone = /\b(mcp|openapi|toolset)\(/;
  const examples = [...DOC_EXAMPLES, ...HOVER_EXAMPLES].filter(
    ([, code]) => /^export const tools\b/m.test(code) && !standsAlone.test(code),
  );
  const groups = examples.map((_, index) => `e${index}: example${index}.tools`);
  const folder = extensionOf(examples, `export const tools = { ${groups.join(", ")} };`);
  const { tools, output } = await listHere(folder);
  const offered = new Set(Object.keys(tools).map((name) => name.split("_")[0]));
  expect(offered.size).toBe(examples.length);
  expect(output).not.toContain("warning");
  expect(findModelProblems({ tools: Object.values(tools) }).filter(({ level }) => level !== "note")).toEqual([]);
});

test("every public name has JSDoc, and every function, class and object an example", () => {
  const lacking = EXPORTS.filter(({ name, isType, file }) => {
    const declaration = `export (?:declare )?(?:abstract )?(?:function|class|const|interface|type) ${name}\\b`;
    const comment = new RegExp(`/\\*\\*((?:(?!\\*/).)*)\\*/\\n${declaration}`, "s").exec(read(file))?.[1];
    return !comment || !(isType || comment.includes("@example"));
  });
  expect(EXPORTS.length).toBeGreaterThan(60);
  expect(lacking.map(({ name }) => name)).toEqual([]);
});

test("every link leads to a file, and to a heading that it has", () => {
  const prose = (page) => read(page).replace(/^```.*?^```/gms, "");
  const anchorsOf = (page) =>
    [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w\- ]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const isWhole = existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return isWhole ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});
