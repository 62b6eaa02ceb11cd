import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Compiler } from "../../src/toolchain/compile/compiler.js";
import { extension, write } from "../support/project.js";

const INDEX = `import { tool } from "golem-agent-sdk";
import { find } from "./find.js";
import { plain } from "./plain.js";
import { wrap } from "./wrap.js";
import limits from "./limits.json";
export { Shape } from "./shapes.js";
export const tools = { find, plain, wrapped: wrap(find), limit: tool({ run: (given: typeof limits) => given }) };`;

const FILES = {
  "find.ts": 'import type { Query } from "./query.js";\nexport const find = (query: Query, mood?: Mood) => query;',
  "query.ts": 'import type { Size } from "./size.js";\nexport interface Query { size: Size }',
  "size.ts": 'export type Size = "s" | "m";',
  "plain.js": "/** @param {string} word */\nexport function plain(word) { return word; }",
  "wrap.ts": "export const wrap = <A extends unknown[], R>(fn: (...args: A) => R) => (...args: A) => fn(...args);",
  "shapes.ts": "export interface Shape { sides: number }",
  "moods.d.ts": 'type Mood = "glad";',
  "limits.json": { most: 1 },
  "tsconfig.json": { compilerOptions: { strict: true, lib: ["es2023"], resolveJsonModule: true } },
};

/** Each changes what is compiled. `null` removes a file. */
const EDITS = [
  ["a type two imports away", { "size.ts": 'export type Size = "s" | "m" | "l";' }],
  ["a global type", { "moods.d.ts": 'type Mood = "glad" | "sad";' }],
  ["JSON whose type is used", { "limits.json": { most: 1, least: 0 } }],
  ["a type that becomes a value", { "shapes.ts": "export class Shape {}" }],
  [
    "a syntax error, beside a change of type",
    { "wrap.ts": "export const = ;", "size.ts": "export type Size = 1 | 2;" },
  ],
  ["its mend", { "wrap.ts": FILES["wrap.ts"] }],
  [
    "an import of types that are not there",
    { "query.ts": 'import type { Tag } from "./tag.js";\nexport interface Query { tag: Tag }' },
  ],
  ["their arrival", { "tag.ts": 'export type Tag = "red";' }],
  ["a change to them", { "tag.ts": 'export type Tag = "red" | "blue";' }],
  [
    "a new global file that adds to a module",
    { "more.d.ts": 'export {};\ndeclare module "./query.js" { interface Query { page: number } }' },
  ],
  [
    "a change to what it adds",
    { "more.d.ts": 'export {};\ndeclare module "./query.js" { interface Query { page: string } }' },
  ],
  ["a declaration beside a script", { "plain.d.ts": "/** Say it. */\nexport function plain(word: 1 | 2): number;" }],
  [
    "a source that shadows a script",
    { "plain.d.ts": null, "plain.ts": "export const plain = (flag: boolean) => flag;" },
  ],
  ["an import of code that is not there", { "wrap.ts": `import "./setup.js";\n${FILES["wrap.ts"]}` }],
  ["its arrival", { "setup.ts": "declare global { type Extra = 1 }\nexport const at = import.meta.url;" }],
  ["broken JSON", { "limits.json": "{", "tag.ts": 'export type Tag = "green";' }],
  ["its mend", { "limits.json": { most: "many" } }],
  ["the module format", { "package.json": { name: "renamed" } }],
  [
    "a setting",
    { "tsconfig.json": { compilerOptions: { lib: ["es2023"], useDefineForClassFields: false }, files: [] } },
  ],
];

async function outcomeOf(compiler, request) {
  try {
    const { record, files } = await compiler.compile(request);
    return { record, files };
  } catch (error) {
    return { problem: error.message };
  }
}

test.for([false, true])("a compiler that is kept gives what a new one does (for Vite: %s)", async (isForVite) => {
  const root = extension(INDEX, { files: FILES });
  const tools = { entry: "index.ts", exportName: "tools" };
  const request = { root, entries: ["index.ts"], tools, target: "cache", isForVite };
  const kept = new Compiler();
  onTestFinished(() => kept.close());
  let before = await outcomeOf(kept, request);
  expect(before.problem).toBeUndefined();

  for (const [what, files] of EDITS) {
    for (const [name, content] of Object.entries(files))
      if (content === null) rmSync(join(root, name));
      else write(root, { [name]: content });
    const fresh = new Compiler();
    const expected = await outcomeOf(fresh, request).finally(() => fresh.close());
    expect(expected, `${what} changes nothing`).not.toEqual(before);
    expect(await outcomeOf(kept, request), what).toEqual(expected);
    before = expected;
  }
});
