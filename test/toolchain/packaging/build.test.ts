import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { golemHere } from "../../support/cli-here.js";
import { answerOf, toolsHere } from "../../support/compiling.js";
import { buildHere } from "../../support/in-process.js";
import { fails, GREET, project, snapshot, succeeds } from "../../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../../support/project.js";

const built = (options) => buildHere(project(options));
const greeting = (folder) => answerOf(folder, "greet", { name: "Ada" }, { cached: true });

test("an export whose type cannot be named costs the declarations, and not the build", async () => {
  const files = { "src/store.ts": "interface Store { size: number }\nexport const open = (): Store => ({ size: 0 });" };
  const folder = project({
    source: `import { open } from "./store.js";\nexport const stores = [open()];\n${GREET}`,
    files,
  });
  expect((await succeeds(golemHere(["build", folder]))).stderr).toMatch(
    /warning: the build has no declarations.*TS4023/s,
  );
  expect(readdirSync(join(folder, "dist")).filter((file) => file.endsWith(".d.ts"))).toEqual([]);
  expect(await greeting(folder)).toBe("Hello, Ada");
});

test("writes JavaScript, declarations and schemas, and names no path of this machine", async () => {
  const folder = await built({
    folder: join(temporaryFolder(), "my tools #2"),
    source: `\ufeff${GREET.replaceAll("\n", "\r\n")}`,
  });
  const dist = snapshot(join(folder, "dist"));
  expect(Object.keys(dist).sort()).toEqual(["golem.json", "index.d.ts", "index.js", "index.js.map"]);
  expect(dist["index.d.ts"]).toContain("export declare function greet(name: string): string;");
  const record = JSON.parse(dist["golem.json"]);
  expect(record.format).toBe(2);
  expect(Object.values(record.signatures)).toMatchObject([
    { name: "greet", description: "Greets someone.", input: { required: ["name"] } },
  ]);
  expect(JSON.stringify(dist)).not.toContain("my tools");
  const script = `console.log((await import(${JSON.stringify(pathToFileURL(join(folder, "dist/index.js")))})).greet("Bo"))`;
  expect((await execa(process.execPath, ["--input-type=module", "-e", script])).stdout).toBe("Hello, Bo");
});

test("a type error names its place, and leaves the earlier build", async () => {
  const folder = await built();
  const before = snapshot(join(folder, "dist"));
  write(folder, { "src/index.ts": `${GREET}export const count: number = "three";\n` });
  expect(await fails(golemHere(["build", folder]))).toMatch(/src\/index\.ts.6.*not assignable to type 'number'/);
  expect(snapshot(join(folder, "dist"))).toEqual(before);
});

test("a stale build is never served: not after an edit, an edit of a type, or damage to dist", async () => {
  const source = `import type { Name } from "./name.js";\n${GREET.replace("name: string", "name: Name")}`;
  const folder = await built({ source, files: { "src/name.ts": 'export type Name = "Ada";' } });
  write(folder, { "src/name.ts": 'export type Name = "Ada" | "Bo";' });
  expect((await toolsHere(folder, { cached: true })).greet.parameters.properties.name.enum).toEqual(["Ada", "Bo"]);
  await succeeds(golemHere(["build", folder]));
  write(folder, { "dist/index.js": readFileSync(join(folder, "dist/index.js"), "utf8").replace("Hello", "Damaged") });
  expect(await greeting(folder)).toBe("Hello, Ada");
  await succeeds(golemHere(["build", folder]));
  write(folder, { "src/index.ts": source.replace("Hello", "Howdy") });
  expect(await greeting(folder)).toBe("Howdy, Ada");
});

test("removes what an earlier build wrote or a killed one left, and keeps the author's files", async () => {
  const files = { "src/old.ts": "export const old = 1;", "dist/mine.txt": "mine" };
  const folder = await built({ source: `${GREET}export * from "./old.js";`, files });
  expect(existsSync(join(folder, "dist/old.d.ts"))).toBe(true);
  const ended = execa(process.execPath, ["--version"]);
  await ended;
  write(folder, { "src/index.ts": GREET, [`dist/.golem-${ended.pid}-left/index.js`]: "" });
  await succeeds(golemHere(["build", folder]));
  expect(readdirSync(join(folder, "dist")).sort()).toEqual([
    "golem.json",
    "index.d.ts",
    "index.js",
    "index.js.map",
    "mine.txt",
  ]);
});

test("an entrypoint that the author's own tools wrote into dist is not overwritten", async () => {
  const code = '/** Greets someone.\n * @param {string} name */\nexport const greet = (name) => "Hi, " + name;\n';
  const folder = await built({ golem: { tools: "./dist/index.js:greet" }, files: { "dist/index.js": code } });
  await succeeds(golemHere(["build", folder]));
  expect(readFileSync(join(folder, "dist/index.js"), "utf8")).toBe(code);
  expect(await greeting(folder)).toBe("Hi, Ada");
});

test.each([
  ["a type from above the entrypoint's folder", { type: "module" }, "index.js"],
  ["a package that is not of type module", { type: undefined }, "index.mjs"],
])("an importer gets the types, with %s", async (_, fields, file) => {
  const source = `import type { Name } from "../name.js";\n${GREET.replace("name: string", "name: Name")}`;
  const folder = await built({ ...fields, source, files: { "name.ts": 'export type Name = "Ada";' } });
  write(folder, { "use.mts": `import { greet } from "./dist/${file}";\ngreet("Ada");\ngreet("Bo");\n` });
  const tsc = [
    join(ROOT, "node_modules/typescript/bin/tsc"),
    "--strict",
    "--noEmit",
    "--module",
    "nodenext",
    "use.mts",
  ];
  const { stdout } = await execa(process.execPath, tsc, { cwd: folder, reject: false });
  expect(stdout).toMatch(/^use\.mts\(3,7\): error TS2345[^\n]*$/);
});

test("an extension with no code has nothing to build", async () => {
  const folder = project({ golem: { tools: undefined, mcpServers: { files: { command: "files" } } } });
  expect((await succeeds(golemHere(["build", folder]))).stderr).toBe("greeter has no code to build.");
});
