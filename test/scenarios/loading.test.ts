import { expect, test } from "vitest";
import { printedAnswerOf } from "../support/compiling.js";
import { createProject, expectedOf, PROJECTS } from "../support/loading-projects.js";
import { extension, golem, write } from "../support/project.js";
import { dev } from "../support/running.js";

test("the projects that need a process of their own run from source", async () => {
  const projects = Object.entries(PROJECTS).filter(([, { needsProcess }]) => needsProcess);
  expect(projects.length).toBeGreaterThan(0);
  for (const [title, project] of projects)
    expect.soft(await printedAnswerOf(createProject(project), "probe"), title).toBe(expectedOf(project));
});

test("an import by a template finds the files that it could name", async () => {
  const source = `export const tools = { load: async (name = "a") => (await import(\`./plugins/\${name}.ts\`)).value };`;
  const folder = extension(source, { files: { "plugins/a.ts": 'export const value: string = "from a";' } });
  expect(await printedAnswerOf(folder, "load")).toBe("from a");
});

test("an optional file that turns up is loaded", async () => {
  const folder = extension('export const tools = { probe: () => import("./local.js").then(({ n }) => n, () => 0) };');
  const probe = async () => (await golem(["call", "probe"], { cwd: folder })).stdout;
  expect(await probe()).toBe("0");
  write(folder, { "local.ts": "export const n: number = 1;" });
  expect(await probe()).toBe("1");
});

test("a plugin that is added to a folder becomes a tool, under dev too", async () => {
  const source = `import { readdirSync } from "node:fs";
const names = readdirSync(new URL("./plugins", import.meta.url));
export const tools = await Promise.all(names.map(async (name) => (await import(\`./plugins/\${name}\`)).default));`;
  const folder = extension(source, { files: { "plugins/a.ts": "export default function first(n: number) {}" } });
  const { shows } = await dev(folder);
  write(folder, { "plugins/b.ts": "export default function second(n: number) {}" });
  await shows("added second");
});
